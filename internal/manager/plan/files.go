package plan

import (
	"encoding/base64"
	"io/fs"
	"path"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/protocol/permit"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// maxInheritedBytes bounds what filesFrom brings from statuses, since the manager and the runner each hold it in memory.
const maxInheritedBytes = 4 << 20

func callFiles(given []v1alpha1.InputFile) ([]wire.File, *Failure) {
	var files []wire.File
	for i, f := range given {
		if !validPath(f.Name) {
			return nil, invalid("spec.call.files[%d].name: %q must be a relative path of at most 255 bytes, such as in/a.png", i, f.Name)
		}
		data := []byte(ptr.Deref(f.Text, ""))
		if f.Base64 != nil {
			var err error
			if data, err = base64.StdEncoding.DecodeString(*f.Base64); err != nil {
				return nil, invalid("spec.call.files[%d].base64: %v; use standard base64 with padding", i, err)
			}
		}
		file := wire.File{Name: f.Name, Data: data, Executable: f.Executable, Archive: string(f.Archive)}
		if f.IsUpload() {
			file.Size, file.SHA256, file.Stored = *f.Size, f.SHA256, &wire.Stored{Object: permit.Input(i)}
		}
		files = append(files, file)
	}
	return files, nil
}

func validPath(name string) bool {
	return fs.ValidPath(name) && name != "." && len(name) <= 255 && !strings.Contains(name, "\x00")
}

// Inherit gathers the files of the executions in filesFrom. Each of sources is nil if it does not exist.
// If one has not finished, awaited names it.
func Inherit(execution *v1alpha1.ToolExecution, sources []*v1alpha1.ToolExecution) (files []wire.File, awaited string, _ *Failure) {
	for i, source := range sources {
		name := execution.Spec.Call.FilesFrom[i].Execution
		switch {
		case name == execution.Name:
			return nil, "", invalid("spec.call.filesFrom[%d]: an execution cannot take files from itself", i)
		case source == nil:
			return nil, "", invalid("spec.call.filesFrom[%d]: there is no execution %q in namespace %s; "+
				"create it first, and check its ttlSecondsAfterFinished", i, name, execution.Namespace)
		case !source.Status.Finished():
			awaited = name
		case source.Status.FilesOmitted > ptr.Deref(source.Status.UnlistedFiles, v1alpha1.OutputArchive{}).Count:
			return nil, "", invalid("spec.call.filesFrom[%d]: %q left %d files out of its list; narrow its outputs, or pack them into one",
				i, name, source.Status.FilesOmitted)
		}
		// The object is found by the source's UID, and never by a URL.
		stored := func(object string) *wire.Stored { return &wire.Stored{Execution: string(source.UID), Object: object} }
		if packed := source.Status.UnlistedFiles; packed != nil {
			files = append(files, wire.File{Name: ".", Archive: wire.Tar, Size: packed.Size, SHA256: packed.SHA256, Stored: stored(permit.UnlistedFiles)})
		}
		for _, f := range source.Status.Files {
			if !f.Available() {
				return nil, "", invalid("spec.call.filesFrom[%d]: %q did not keep the content of %q (%d bytes); %s",
					i, name, f.Name, f.Size, adviceToKeep(source, f))
			}
			if !validPath(f.Name) {
				return nil, "", invalid("spec.call.filesFrom[%d]: %q lists a file named %q, which is not a relative path", i, name, f.Name)
			}
			file := wire.File{Name: f.Name, Data: f.Base64, Executable: f.Executable}
			if !f.Kept() {
				file.Size, file.SHA256, file.Stored = f.Size, f.SHA256, stored(permit.Output(f.Name))
			}
			files = append(files, file)
		}
	}
	if total := totalBytes(files); total > maxInheritedBytes {
		return nil, "", invalid("spec.call.filesFrom: the files that the statuses hold total %d bytes, and the limit is 4 MiB; name fewer executions", total)
	}
	return files, awaited, nil
}

// adviceToKeep asks for a higher limit only where there is one that the file would fit.
func adviceToKeep(source *v1alpha1.ToolExecution, f v1alpha1.OutputFile) string {
	if f.NotStored != "" && f.NotStored != v1alpha1.NotStoredUnavailable {
		return "it was not stored (" + string(f.NotStored) + "), and that execution's message says why"
	}
	limit, _ := ptr.Deref(source.Status.Receipt, v1alpha1.Receipt{}).Limits.Output.Bytes() // One that is unknown can be raised.
	if f.Size > v1alpha1.MaxOutputBytes || limit >= v1alpha1.MaxOutputBytes {
		return "without the store an execution keeps at most 1 MiB, so have it write less, or leave that file out of its outputs"
	}
	return "raise its limits.output, or leave that file out of its outputs"
}

// layOut lets later files replace earlier ones of the same name, and checks that the rest can exist together. What an
// archive holds is not known here, so beside one the files keep their order, and the runner lets the later win.
func layOut(files []wire.File) ([]wire.File, *Failure) {
	last := map[string]int{}
	for i, f := range files {
		if f.Archive == "" {
			last[f.Name] = i
		}
	}
	var laidOut []wire.File
	for i, f := range files {
		if f.Archive == "" && last[f.Name] != i {
			continue
		}
		for dir := path.Dir(f.Name); dir != "."; dir = path.Dir(dir) {
			if _, isFile := last[dir]; isFile {
				return nil, invalid("spec.call.files: %q is a file, and also the directory of %q", dir, f.Name)
			}
		}
		laidOut = append(laidOut, f)
	}
	if !slices.ContainsFunc(laidOut, func(f wire.File) bool { return f.Archive != "" }) {
		slices.SortFunc(laidOut, func(a, b wire.File) int { return strings.Compare(a.Name, b.Name) })
	}
	return laidOut, nil
}

// checkRoom refuses files that cannot fit their folder, before any is uploaded. An archive counts once it is unpacked.
func checkRoom(job *wire.Job) *Failure {
	var total int64
	for _, f := range job.Files {
		if f.Archive == "" {
			total += f.Size + int64(len(f.Data))
		}
	}
	switch limits := job.Limits; {
	case limits.DiskBytes > 0 && total > limits.DiskBytes:
		return invalid("the files of spec.call.files and filesFrom total %d bytes; raise limits.disk above that", total)
	case limits.DiskBytes > 0:
	case total > limits.ScratchBytes || total > limits.MemoryBytes:
		return invalid("the files of spec.call.files and filesFrom total %d bytes, and /work holds %s, in memory; give a Tool limits.disk, "+
			"or raise limits.scratch above that and limits.memory further", total, v1alpha1.SizeOf(min(limits.ScratchBytes, limits.MemoryBytes)))
	}
	return nil
}

// totalBytes counts the content that files hold themselves.
func totalBytes(files []wire.File) (total int) {
	for _, f := range files {
		total += len(f.Data)
	}
	return total
}
