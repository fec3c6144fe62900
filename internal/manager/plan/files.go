package plan

import (
	"encoding/base64"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// maxInheritedBytes bounds what filesFrom brings, since the manager and the runner each hold it in memory.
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
		files = append(files, wire.File{Name: f.Name, Data: data})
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
		case source.Status.FilesOmitted > 0:
			return nil, "", invalid("spec.call.filesFrom[%d]: %q left %d files out of its list; narrow its outputs, or pack them into one",
				i, name, source.Status.FilesOmitted)
		}
		for _, f := range source.Status.Files {
			if !f.Kept() {
				return nil, "", invalid("spec.call.filesFrom[%d]: %q did not keep the content of %q (%d bytes); %s",
					i, name, f.Name, f.Size, adviceToKeep(source, f))
			}
			if !validPath(f.Name) {
				return nil, "", invalid("spec.call.filesFrom[%d]: %q lists a file named %q, which is not a relative path", i, name, f.Name)
			}
			files = append(files, wire.File{Name: f.Name, Data: f.Base64, Executable: f.Executable})
		}
	}
	if total := totalBytes(files); total > maxInheritedBytes {
		return nil, "", invalid("spec.call.filesFrom: the files total %d bytes, and the limit is 4 MiB", total)
	}
	return files, awaited, nil
}

// adviceToKeep asks for a higher limit only where there is one that the file would fit.
func adviceToKeep(source *v1alpha1.ToolExecution, f v1alpha1.OutputFile) string {
	limit, _ := ptr.Deref(source.Status.Receipt, v1alpha1.Receipt{}).Limits.Output.Bytes() // One that is unknown can be raised.
	if f.Size > v1alpha1.MaxOutputBytes || limit >= v1alpha1.MaxOutputBytes {
		return "an execution keeps at most 1 MiB, so have it write less, or leave that file out of its outputs"
	}
	return "raise its limits.output, or leave that file out of its outputs"
}

// layOut lets later files replace earlier ones of the same name, and checks that the rest can exist together.
func layOut(files []wire.File, scratch int64) ([]wire.File, *Failure) {
	byName := map[string]wire.File{}
	for _, f := range files {
		byName[f.Name] = f
	}
	var laidOut []wire.File
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if _, isFile := byName[dir]; isFile {
				return nil, invalid("spec.call.files: %q is a file, and also the directory of %q", dir, name)
			}
		}
		laidOut = append(laidOut, byName[name])
	}
	if total := totalBytes(laidOut); int64(total) > scratch {
		return nil, invalid("spec.call.filesFrom: the files total %d bytes; raise limits.scratch above that", total)
	}
	return laidOut, nil
}

func totalBytes(files []wire.File) (total int) {
	for _, f := range files {
		total += len(f.Data)
	}
	return total
}
