package v1alpha1

// Kernel is an interpreter that is started, and has imported its modules, before a call arrives.
type Kernel struct {
	// Language is Python. The sandbox's command must start Python 3.9 or later.
	// +kubebuilder:validation:Enum=Python
	// +kubebuilder:default=Python
	// +optional
	Language KernelLanguage `json:"language,omitempty"`

	// Preload lists the modules to import ahead of the call, such as numpy or matplotlib.pyplot. A cell still needs
	// its own import statements, which then take no time.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=255
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z_][A-Za-z0-9_]*(\.[A-Za-z0-9_]+)*$`
	// +listType=atomic
	// +optional
	Preload []string `json:"preload,omitempty"`
}

// KernelLanguage is the language of a kernel's cells.
type KernelLanguage string

// KernelLanguagePython is the one language that there is a kernel for.
const KernelLanguagePython KernelLanguage = "Python"

// Display is something that a cell showed: an argument of display, a figure, or the value of its last expression.
type Display struct {
	// Text is the value as plain text.
	// +optional
	Text string `json:"text,omitempty"`
	// Truncated says that the middle of the text was left out. A line in its place says so.
	// +optional
	Truncated bool `json:"truncated,omitempty"`
	// Result says that this is the value of the cell's last expression.
	// +optional
	Result bool `json:"result,omitempty"`
	// MediaType is that of the value's richer form, if it has one: image/png, image/jpeg, image/gif, image/svg+xml,
	// text/html, text/markdown, text/latex, application/json or application/pdf.
	// +optional
	MediaType string `json:"mediaType,omitempty"`
	// Size is the length of that form in bytes.
	// +optional
	Size int64 `json:"size,omitempty"`
	// Base64 is that form. It is absent when it did not fit in limits.output. Go clients hold it decoded.
	// +optional
	Base64 []byte `json:"base64,omitempty"`
}

// Kept is false if the display has a richer form that the status does not hold.
func (d Display) Kept() bool { return int64(len(d.Base64)) >= d.Size }

// CellError is the exception that ended a cell.
type CellError struct {
	// Name is the exception's class, such as KeyError.
	Name string `json:"name"`
	// Value is its message.
	// +optional
	Value string `json:"value,omitempty"`
	// Traceback is what Python prints for it, which is on stderr too. The middle of a long one is left out.
	// +optional
	Traceback string `json:"traceback,omitempty"`
}
