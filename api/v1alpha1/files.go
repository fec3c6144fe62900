package v1alpha1

// InputFile is a file or a folder for the working directory. Its content is in text or base64, or else is uploaded.
//
// +kubebuilder:validation:XValidation:rule="(has(self.text) ? 1 : 0) + (has(self.base64) ? 1 : 0) + (has(self.size) ? 1 : 0) == 1",message="set exactly one of text and base64, or for an upload size and sha256"
// +kubebuilder:validation:XValidation:rule="has(self.size) == has(self.sha256)",message="an upload needs both size and sha256"
type InputFile struct {
	// Name is a path below the working directory, such as data.csv or in/a.png.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:XValidation:rule="!self.matches('(^|/)[.]{0,2}(/|$)')",message="must be a relative path such as in/a.png, with no empty, . or .. part"
	Name string `json:"name"`

	// Text is the content, as text.
	// +kubebuilder:validation:MaxLength=196608
	// +optional
	Text *string `json:"text,omitempty"`

	// Base64 is the content, as standard base64.
	// +kubebuilder:validation:MaxLength=270000
	// +optional
	Base64 *string `json:"base64,omitempty"`

	// Size is the length in bytes of content that will be uploaded. The execution waits, without a Pod, until each URL in
	// status.uploads has had its PUT.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1125899906842624
	// +optional
	Size *int64 `json:"size,omitempty"`

	// SHA256 is the hash of the content that will be uploaded, in lower-case hex.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^[0-9a-f]{64}$`
	// +optional
	SHA256 string `json:"sha256,omitempty"`

	// Executable says whether the file can be executed. Default: true. The files of an archive have their own modes.
	// +optional
	Executable *bool `json:"executable,omitempty"`

	// Archive says that the content is an archive, to be unpacked into a folder of this name. It may hold 50,000 files
	// and folders, and no links.
	// +kubebuilder:validation:Enum=tar;tar.gz
	// +optional
	Archive ArchiveFormat `json:"archive,omitempty"`
}

// IsUpload says that the content goes through the store.
func (f InputFile) IsUpload() bool { return f.Size != nil }

// ArchiveFormat is how a folder is packed.
type ArchiveFormat string

// The formats.
const (
	ArchiveTar     ArchiveFormat = "tar"
	ArchiveTarGzip ArchiveFormat = "tar.gz"
)

// MaxFiles is how many entries a call's files can have, and the most that a status lists.
const MaxFiles = 1000

// MaxArchiveEntries is how many files and folders an archive may hold.
const MaxArchiveEntries = 50_000

// EmptyCommand returns a command that does nothing, in any image. With it, a call in a session only moves files.
func EmptyCommand() []string { return []string{"/.toolcell/runner", "true"} }

// Upload is where to send the content of one of the call's files.
type Upload struct {
	// Name is the file's.
	Name string `json:"name"`
	// URL is a path on the API server that takes a PUT of exactly that content, until queueTimeoutSeconds have passed.
	URL string `json:"url"`
}

// OutputFile is a file that the tool left in its working directory.
type OutputFile struct {
	// Name is the path below the working directory.
	Name string `json:"name"`
	// Size is the file's length in bytes.
	Size int64 `json:"size"`
	// SHA256 is the hash of the content, in hex.
	SHA256 string `json:"sha256"`
	// MediaType is guessed from the content and the name.
	// +optional
	MediaType string `json:"mediaType,omitempty"`
	// Executable says whether the file's owner could execute it. filesFrom keeps that, and takes a file without
	// this field for executable.
	// +optional
	Executable *bool `json:"executable,omitempty"`
	// Base64 is the content. It is absent when the file is empty, or did not fit in limits.output.
	// Go clients hold it decoded.
	// +optional
	Base64 []byte `json:"base64,omitempty"`
	// URL is a path on the API server that serves content which did not fit, for as long as the execution exists.
	// Whoever has it, and any identity in the cluster, can read the file.
	// +optional
	URL string `json:"url,omitempty"`
	// NotStored says why content that did not fit has no URL either: TooLarge, StoreUnavailable, StoreFull, Changed or
	// Lost. The status's message has the particulars.
	// +optional
	NotStored NotStored `json:"notStored,omitempty"`
}

// Kept says whether the status holds the file's content.
func (f OutputFile) Kept() bool { return int64(len(f.Base64)) == f.Size }

// Available says whether the file's content can be had, from the status or from its URL.
func (f OutputFile) Available() bool { return f.Kept() || f.URL != "" }

// OutputArchive is a tar archive of output files. It holds regular files only, under their paths below the working directory.
type OutputArchive struct {
	// Count is how many files it holds.
	Count int64 `json:"count"`
	// Size is the archive's length in bytes.
	Size int64 `json:"size"`
	// SHA256 is the hash of the archive, in hex.
	SHA256 string `json:"sha256"`
	// URL is as a file's.
	URL string `json:"url"`
}

// NotStored is why output is not in the store. The set is open.
type NotStored string

// The causes.
const (
	// NotStoredTooLarge means that it is past the limit for a file, or for a call.
	NotStoredTooLarge NotStored = "TooLarge"
	// NotStoredUnavailable means that no store is installed, or that it did not answer.
	NotStoredUnavailable NotStored = "StoreUnavailable"
	// NotStoredFull means that the store, or the namespace's quota there, had no room.
	NotStoredFull NotStored = "StoreFull"
	// NotStoredChanged means that a process changed, replaced or removed it while it was collected.
	NotStoredChanged NotStored = "Changed"
	// NotStoredLost means that its Pod went, or stopped answering, before it was collected.
	NotStoredLost NotStored = "Lost"
)

// FileLimits bound what goes through the store. Each may be above or below its default. Of several policies that set
// one, the lowest holds.
type FileLimits struct {
	// MaxFileSize bounds one file, and one stream. Default: 1Gi.
	// +optional
	MaxFileSize Size `json:"maxFileSize,omitempty"`

	// MaxCallSize bounds all that one call brings, and likewise all that it returns. Default: 2Gi.
	// +optional
	MaxCallSize Size `json:"maxCallSize,omitempty"`

	// MaxCount bounds the uploads of one call, and the output files that it stores one by one. An archive counts once.
	// Default: 1000.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	// +optional
	MaxCount *int32 `json:"maxCount,omitempty"`

	// NamespaceQuota bounds what each namespace has in the store at once. Default: 8Gi.
	// +optional
	NamespaceQuota Size `json:"namespaceQuota,omitempty"`
}
