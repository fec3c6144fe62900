package archive

import (
	"archive/tar"
	"io"
	"time"
)

// Member is a regular file to pack.
type Member struct {
	Name       string
	Size       int64
	Executable bool
}

// Pack writes a plain tar archive. The same members, content and time give the same bytes.
func Pack(to io.Writer, members []Member, modified time.Time, open func(Member) (io.ReadCloser, error)) error {
	entries, buffer := tar.NewWriter(to), make([]byte, 64<<10)
	for _, m := range members {
		content, err := open(m)
		if err != nil {
			return err
		}
		err = entries.WriteHeader(&tar.Header{
			Typeflag: tar.TypeReg, Name: m.Name, Size: m.Size, Mode: int64(Mode(m.Executable)), ModTime: modified.Truncate(time.Second),
		})
		if err == nil {
			// If the file has shrunk, the next header fails.
			_, err = io.CopyBuffer(entries, io.LimitReader(content, m.Size), buffer)
		}
		if content.Close(); err != nil {
			return err
		}
	}
	return entries.Close()
}
