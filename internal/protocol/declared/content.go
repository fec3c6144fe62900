package declared

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
)

// Mismatch says how content differs from what was declared.
type Mismatch string

func (m Mismatch) Error() string { return string(m) }

// WrongSize describes content whose size is known.
func WrongSize(size, declared int64) Mismatch {
	return Mismatch(fmt.Sprintf("the content has %d bytes, and %d were declared", size, declared))
}

// Content is a reader that ends with io.EOF only if it was exactly what was declared.
type Content struct {
	read       func([]byte) (int, error)
	wantedSize int64
	wantedSum  string

	hash    hash.Hash
	size    int64
	failure error
}

// NewContent takes a SHA-256 in hexadecimal, and a function that reads as an io.Reader does.
func NewContent(size int64, sum string, read func([]byte) (int, error)) *Content {
	return &Content{read: read, wantedSize: size, wantedSum: sum, hash: sha256.New()}
}

// Failure is the Mismatch, or the source's own error, that Read has ended with. A caller whose copy failed can tell by it
// whether the content was at fault.
func (c *Content) Failure() error { return c.failure }

func (c *Content) Read(buffer []byte) (int, error) {
	if c.failure != nil {
		return 0, c.failure
	}
	n, err := c.read(buffer)
	c.hash.Write(buffer[:n])
	c.size += int64(n)
	if c.failure = c.check(err); c.failure != nil {
		return 0, c.failure
	}
	return n, err
}

func (c *Content) check(readErr error) error {
	switch {
	case c.size > c.wantedSize:
		return Mismatch(fmt.Sprintf("the content is longer than the %d bytes that were declared", c.wantedSize))
	case readErr != io.EOF: //nolint:errorlint // A broken connection may wrap it.
		return readErr
	case c.size < c.wantedSize:
		return WrongSize(c.size, c.wantedSize)
	}
	if sum := hex.EncodeToString(c.hash.Sum(nil)); sum != c.wantedSum {
		return Mismatch(fmt.Sprintf("the content's sha256 is %s, and %s was declared", sum, c.wantedSum))
	}
	return nil
}
