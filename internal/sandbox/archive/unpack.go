package archive

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

const (
	// headerBytes is the most that an entry's headers may take on average. It bounds an archive of nothing but headers.
	headerBytes = 4 << 10
	// maxPathBytes leaves room, within Linux's limit, for the path of the folder itself.
	maxPathBytes = 2 << 10
)

// Unpack fills an empty folder with at most room bytes of regular files, and returns how many. It reads content to its end.
func Unpack(into *os.Root, content io.Reader, format string, room int64) (size int64, err error) {
	buffered := bufio.NewReaderSize(content, 64<<10)
	plain := io.Reader(buffered)
	if format == wire.TarGzip {
		if plain, err = gzip.NewReader(buffered); err != nil {
			return 0, fmt.Errorf("it is not a tar.gz archive: %w", err)
		}
	}
	plain = &bounded{plain, room + wire.MaxArchiveEntries*headerBytes}
	u := unpacker{into: into, room: room, folders: map[string]bool{".": true}, buffer: make([]byte, 64<<10)}
	for entries := tar.NewReader(unfinished{plain}); ; {
		header, err := entries.Next()
		if err == io.EOF {
			break
		} else if err != nil {
			return 0, fmt.Errorf("it is not a whole %s archive: %w", format, err)
		}
		if err := u.add(header, entries); err != nil {
			return 0, fmt.Errorf("its entry %.200q %w", header.Name, err)
		}
	}
	// The first of these reaches gzip's checksum, and the second the end of whatever follows.
	if _, err := io.Copy(io.Discard, io.MultiReader(plain, buffered)); err != nil {
		return 0, fmt.Errorf("it is not a whole %s archive: %w", format, err)
	}
	return room - u.room, nil
}

// bounded fails past its limit. An io.LimitReader would end there, and the rest of the archive would be dropped unnoticed.
type bounded struct {
	content io.Reader
	left    int64
}

func (b *bounded) Read(p []byte) (int, error) {
	n, err := b.content.Read(p)
	if b.left -= int64(n); b.left < 0 {
		return 0, errors.New("it has too many bytes that are no file's content")
	}
	return n, err
}

// unfinished is content that must not end yet. Without it, package tar takes an archive that is cut between two entries for whole.
type unfinished struct{ content io.Reader }

func (u unfinished) Read(p []byte) (int, error) {
	n, err := u.content.Read(p)
	switch {
	case err != io.EOF:
		return n, err
	case n > 0:
		return n, nil
	}
	return 0, io.ErrUnexpectedEOF
}

type unpacker struct {
	into    *os.Root
	room    int64
	entries int
	// folders are those that have been made.
	folders map[string]bool
	buffer  []byte
}

// add's errors follow the entry's name.
func (u *unpacker) add(header *tar.Header, content io.Reader) error {
	name := path.Clean(header.Name)
	switch kind := header.Typeflag; {
	case kind == tar.TypeXGlobalHeader: // git archive begins with one.
		return nil
	case kind == tar.TypeSymlink || kind == tar.TypeLink:
		return errors.New("is a link; pack what it leads to, as tar --dereference --hard-dereference does")
	case !fs.ValidPath(name) || strings.Contains("/"+header.Name+"/", "/../"):
		return errors.New("must be a relative path without .. in it")
	case len(name) > maxPathBytes:
		return fmt.Errorf("has a path of more than %d bytes", maxPathBytes)
	case kind == tar.TypeDir:
		return u.makeFolder(name)
	case kind != tar.TypeReg && kind != tar.TypeGNUSparse:
		return errors.New("is neither a regular file nor a folder")
	case header.Size > u.room:
		return fmt.Errorf("has %d bytes, and there is room for only %d more", header.Size, u.room)
	}
	u.room -= header.Size
	if err := errors.Join(u.makeFolder(path.Dir(name)), u.countEntry()); err != nil {
		return err
	}
	if err := u.write(name, header, content); err != nil {
		return fmt.Errorf("cannot be written: %w", err)
	}
	return nil
}

func (u *unpacker) countEntry() error {
	if u.entries++; u.entries > wire.MaxArchiveEntries {
		return fmt.Errorf("is past the limit of %d files and folders", wire.MaxArchiveEntries)
	}
	return nil
}

// makeFolder counts the folders that a path only implies too.
func (u *unpacker) makeFolder(name string) error {
	if u.folders[name] {
		return nil
	}
	if err := u.makeFolder(path.Dir(name)); err != nil {
		return err
	}
	if err := u.countEntry(); err != nil {
		return err
	}
	if err := u.into.Mkdir(name, 0o755); err != nil {
		return fmt.Errorf("cannot be written: %w", err)
	}
	u.folders[name] = true
	return nil
}

// write lets a later entry replace an earlier one of its name, as tar does.
func (u *unpacker) write(name string, header *tar.Header, content io.Reader) error {
	file, err := u.into.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
	if err != nil {
		return err
	}
	_, err = io.CopyBuffer(struct{ io.Writer }{file}, content, u.buffer)
	return errors.Join(err, file.Chmod(Mode(header.Mode&0o100 != 0)), file.Close(), u.into.Chtimes(name, time.Time{}, header.ModTime))
}

// Mode is that of a file which a call brings.
func Mode(executable bool) fs.FileMode {
	if executable {
		return 0o755
	}
	return 0o644
}
