package conversation

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
)

const (
	// openedForHandle is the value of Label on the only sessions that a handle can name.
	openedForHandle = "handle"
	// toolUIDAnnotation tells a session's Tool from a later one of the same name.
	toolUIDAnnotation = "toolcell.dev/tool-uid"
)

// ErrUnknownHandle is the same for every handle that names no session of this Tool, so that it tells nothing of other sessions.
var ErrUnknownHandle = errors.New(`this tool has no session with that handle, so the call did not run. Copy the handle exactly from ` +
	`this tool's latest answer. If you did, the session has ended and its state is lost: leave out "` + HandleArgument + `" to start a new one`)

// handleOf is the session's name, and a digest of its UID that keeps a namesake out. It is short, since a model copies it.
// It is no secret: the API server judges each use by the caller's token.
func handleOf(session *v1alpha1.ToolSession) string {
	digest := sha256.Sum256([]byte(session.UID))
	return fmt.Sprintf("%s_%x", session.Name, digest[:4])
}

// sessionName is empty for a text that is no handle.
func sessionName(handle string) string {
	name, _, found := strings.Cut(handle, "_")
	if !found || len(validation.IsDNS1123Subdomain(name)) > 0 {
		return ""
	}
	return name
}

// findSession returns the session that a handle names, ended or not.
func findSession(ctx context.Context, c *client.Client, tool, handle string) (*v1alpha1.ToolSession, error) {
	name := sessionName(handle)
	if name == "" {
		return nil, ErrUnknownHandle
	}
	found, err := c.GetSession(ctx, name)
	switch {
	case apierrors.IsNotFound(err):
		return nil, ErrUnknownHandle
	case err != nil:
		return nil, err
	case handleOf(found) != handle || found.Labels[Label] != openedForHandle || found.Spec.ToolRef.Name != tool:
		return nil, ErrUnknownHandle
	}
	return found, nil
}
