package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"k8s.io/utils/ptr"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

var errChanged = errors.New("it changed while it was being sent")

// input is one entry of a call's files, before it is known to go inline or as an upload.
type input struct {
	name   string
	size   int64
	sha256 string
	// executable is nil for the default, which is true.
	executable *bool
	archive    v1alpha1.ArchiveFormat
	// The content is in the local file at path, or else in content.
	path    string
	content io.ReaderAt
}

func (in input) open() (_ io.ReaderAt, release func(), _ error) {
	if in.path == "" {
		return in.content, func() {}, nil
	}
	file, err := os.Open(in.path)
	return file, func() { file.Close() }, err
}

// checkFiles finds what is wrong with a call's files without reading them.
func (call Call) checkFiles() error {
	for name, path := range call.Paths {
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		if name == topFolder && !info.IsDir() {
			return fmt.Errorf("only a folder can be sent as %q, so give %s a name", topFolder, path)
		}
	}
	return checkNames(slices.AppendSeq(slices.Collect(maps.Keys(call.Files)), maps.Keys(call.Paths)))
}

func checkNames(names []string) error {
	if len(names) > v1alpha1.MaxFiles {
		return fmt.Errorf("the call has %d files and folders, and may have %d; send them in a folder with a name, which counts as one", len(names), v1alpha1.MaxFiles)
	}
	slices.Sort(names)
	for i, name := range names {
		if !utf8.ValidString(name) {
			return fmt.Errorf("the call's file names must be UTF-8 text, and %q is not", name)
		}
		if i > 0 && name == names[i-1] {
			return fmt.Errorf("two of the call's files are named %q", name)
		}
	}
	return nil
}

// inputs reads the call's files once, and returns them in order of name.
func (call Call) inputs(ctx context.Context, packed *spool) (inputs []input, _ error) {
	for name, content := range call.Files {
		sum := sha256.Sum256(content)
		inputs = append(inputs, input{name: name, size: int64(len(content)), sha256: hex.EncodeToString(sum[:]), content: bytes.NewReader(content)})
	}
	for _, name := range slices.Sorted(maps.Keys(call.Paths)) {
		found, err := localInputs(ctx, name, call.Paths[name], packed)
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, found...)
	}
	slices.SortFunc(inputs, func(a, b input) int { return strings.Compare(a.name, b.name) })
	var names []string
	for _, in := range inputs {
		names = append(names, in.name)
	}
	return inputs, checkNames(names)
}

// attachFiles puts the call's files in its spec. The largest become uploads, until the others fit inline.
func (call Call) attachFiles(ctx context.Context, spec *v1alpha1.Call, packed *spool) (uploads []input, _ error) {
	inputs, err := call.inputs(ctx, packed)
	if err != nil {
		return nil, err
	}
	room, inline := inlineRoom(spec), map[string]bool{}
	for _, in := range slices.SortedStableFunc(slices.Values(inputs), func(a, b input) int { return cmp.Compare(a.size, b.size) }) {
		room -= in.size
		inline[in.name] = room >= 0 || in.size == 0
	}
	for _, in := range inputs {
		file := v1alpha1.InputFile{Name: in.name, Executable: in.executable, Archive: in.archive}
		if inline[in.name] {
			content, err := in.readSmall()
			if err != nil {
				return nil, fmt.Errorf("reading %q: %w", in.name, err)
			}
			file.Base64 = new(base64.StdEncoding.EncodeToString(content))
		} else {
			file.Size, file.SHA256 = &in.size, in.sha256
			uploads = append(uploads, in)
		}
		spec.Files = append(spec.Files, file)
	}
	return uploads, nil
}

// inlineRoom is what a call's other parts leave for its files, counted as the manager does.
func inlineRoom(spec *v1alpha1.Call) int64 {
	used := len(ptr.Deref(spec.Script, "")) + len(ptr.Deref(spec.Stdin, "")) + len(strings.Join(slices.Concat(spec.Command, spec.Args), ""))
	for _, variable := range spec.Env {
		used += len(variable.Name + "=" + *variable.Value)
	}
	return int64(v1alpha1.MaxCallBytes - used)
}

// readSmall takes the content as it is now, since a file such as /proc/uptime differs each time that it is read.
func (in input) readSmall() ([]byte, error) {
	from, release, err := in.open()
	if err != nil {
		return nil, err
	}
	defer release()
	content, err := io.ReadAll(io.NewSectionReader(from, 0, v1alpha1.MaxCallBytes+1))
	if len(content) > v1alpha1.MaxCallBytes {
		return nil, errChanged
	}
	return content, err
}
