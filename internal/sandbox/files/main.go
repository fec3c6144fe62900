package files

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/toolcell/toolcell/internal/protocol/fileop"
)

// Main answers one request. An operation that fails is an answer, and no error.
func Main(in io.Reader, out io.Writer) error {
	var request fileop.Request
	if err := json.NewDecoder(in).Decode(&request); err != nil {
		return fmt.Errorf("reading the request: %w", err)
	}
	answer, content, err := carryOut(request)
	if err != nil {
		answer = fileop.Answer{Problem: problemOf(err), Message: err.Error()}
	}
	if err := json.NewEncoder(out).Encode(answer); err != nil || content == nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(out, content)
	return err
}

func carryOut(request fileop.Request) (answer fileop.Answer, content *os.File, err error) {
	switch request.Operation {
	case fileop.Stat:
		answer.Entries, err = describe(request.Path)
	case fileop.List:
		answer.Entries, err = list(request.Path, request.Depth)
	case fileop.MakeFolder:
		answer.Entries, err = makeFolder(request.Path)
	case fileop.Move:
		answer.Entries, err = move(request.Path, request.Destination)
	case fileop.Remove:
		err = os.RemoveAll(request.Path)
	case fileop.Read:
		content, answer.CollectFrom, err = openOrLocate(request.Path, request.Collectable)
	case fileop.Place:
		err = placeAll(request.Uploads)
	default:
		err = fmt.Errorf("this sandbox does not know the operation %q; create a new one", request.Operation)
	}
	return answer, content, err
}

func problemOf(err error) fileop.Problem {
	switch {
	case errors.Is(err, errFolderExists):
		return fileop.Exists
	case errors.Is(err, fs.ErrNotExist):
		return fileop.NotFound
	case errors.Is(err, fs.ErrPermission):
		return fileop.Denied
	case errors.Is(err, syscall.EROFS):
		return fileop.ReadOnly
	case errors.Is(err, syscall.ENOSPC):
		return fileop.Full
	}
	return fileop.Invalid
}
