package client

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"runtime"
)

// maxPipeBytes keeps a source without an end, such as /dev/zero, from filling the temporary folder.
var maxPipeBytes int64 = 2 << 30

// localInputs reads one entry of Call.Paths.
func localInputs(ctx context.Context, name, path string, packed *spool) ([]input, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	var in input
	switch {
	case info.IsDir():
		return folderInputs(ctx, name, path, packed)
	case info.Mode().IsRegular():
		in, err = fileInput(ctx, name, path)
	default:
		in, err = spooledInput(name, packed, func(to io.Writer) error { return copyPipe(ctx, to, path) })
	}
	return []input{in}, err
}

// fileInput counts the bytes as it hashes them, since the files of /proc and /sys do not have the size that they state.
func fileInput(ctx context.Context, name, path string) (input, error) {
	file, err := os.Open(path)
	if err != nil {
		return input{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return input{}, err
	}
	hash := sha256.New()
	size, err := io.Copy(hash, interruptible{ctx, io.NewSectionReader(file, 0, math.MaxInt64)})
	in := input{name: name, size: size, sha256: hex.EncodeToString(hash.Sum(nil)), path: path}
	if !isExecutable(info) {
		in.executable = new(false)
	}
	return in, err
}

// isExecutable is the API's default on Windows, which has no such bit.
func isExecutable(info fs.FileInfo) bool { return info.Mode()&0o100 != 0 || runtime.GOOS == "windows" }

// spooledInput is an input whose content write produces.
func spooledInput(name string, packed *spool, write func(io.Writer) error) (input, error) {
	start, hash := packed.size, sha256.New()
	err := write(io.MultiWriter(packed, hash))
	size := packed.size - start
	return input{name: name, size: size, sha256: hex.EncodeToString(hash.Sum(nil)), content: io.NewSectionReader(packed, start, size)}, err
}

// copyPipe returns when ctx ends, although opening or reading a pipe can block for good.
func copyPipe(ctx context.Context, to io.Writer, path string) error {
	reader, writer := io.Pipe()
	defer reader.Close()
	defer context.AfterFunc(ctx, func() { writer.CloseWithError(context.Cause(ctx)) })()
	go func() {
		file, err := os.Open(path)
		if err == nil {
			defer file.Close()
			_, err = io.Copy(writer, file)
		}
		writer.CloseWithError(err)
	}()
	size, err := io.Copy(to, io.LimitReader(reader, maxPipeBytes+1))
	if size > maxPipeBytes {
		return fmt.Errorf("%s is no regular file, and gave more than %d MiB; write its content to a file, and send that", path, maxPipeBytes>>20)
	}
	return err
}

// interruptible is a reader that fails once its context has ended.
type interruptible struct {
	ctx  context.Context
	from io.Reader
}

func (r interruptible) Read(into []byte) (int, error) {
	if r.ctx.Err() != nil {
		return 0, context.Cause(r.ctx)
	}
	return r.from.Read(into)
}
