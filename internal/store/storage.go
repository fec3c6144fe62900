package store

import (
	"context"
	"errors"
	"io"
	"regexp"

	"gocloud.dev/blob"

	"github.com/toolcell/toolcell/internal/protocol/permit"
)

// Storage is where the objects are: a volume or a bucket.
type Storage interface {
	// write makes the object appear, whole, only once content has returned io.EOF.
	write(ctx context.Context, k key, size int64, content io.Reader) error
	// open returns errMissing if there is no such object.
	open(ctx context.Context, k key) (*blob.Reader, error)
	// list returns the sizes of the whole objects.
	list(ctx context.Context, s scope) (map[key]int64, error)
	// remove does nothing to an object that is missing.
	remove(ctx context.Context, k key) error
	// removeParts removes what unfinished writes have left of an execution.
	removeParts(ctx context.Context, execution permit.Execution) error
	// removeAbandoned removes what other processes left unfinished when they died.
	removeAbandoned(ctx context.Context) error
	// shared says whether other replicas may write to it.
	shared() bool
}

const contentType = "application/octet-stream"

var errMissing = errors.New("no such object")

// key names an object.
type key struct {
	permit.Execution
	name string
}

func keyOf(p permit.Permit) key {
	return key{permit.Execution{Namespace: p.Namespace, UID: p.Execution}, p.Object}
}

func (k key) String() string { return scope(k.Execution).prefix() + k.name }

var keyPattern = regexp.MustCompile(`^([a-z0-9-]+)/([a-z0-9-]+)/([a-z0-9-]+)$`)

// parseKey refuses what no permit can name, such as a temporary file, whose name has a dot.
func parseKey(path string) (key, bool) {
	parts := keyPattern.FindStringSubmatch(path)
	if parts == nil {
		return key{}, false
	}
	return key{permit.Execution{Namespace: parts[1], UID: parts[2]}, parts[3]}, true
}

// scope is an execution. Without a UID it is a namespace, and without either the whole store.
type scope permit.Execution

func (s scope) prefix() string {
	switch {
	case s.Namespace == "":
		return ""
	case s.UID == "":
		return s.Namespace + "/"
	}
	return s.Namespace + "/" + s.UID + "/"
}

func (s scope) has(e permit.Execution) bool {
	return s.Namespace == "" || s.Namespace == e.Namespace && (s.UID == "" || s.UID == e.UID)
}
