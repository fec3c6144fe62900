package e2b

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/front/identity"
	"github.com/toolcell/toolcell/internal/front/refusal"
	"github.com/toolcell/toolcell/pkg/client"
)

// Label marks the sessions that are sandboxes, and their executions. No other session can be listed, reached or killed.
const Label = "toolcell.dev/e2b"

const recordAnnotation = "toolcell.dev/e2b-sandbox"

// record is what a sandbox has that a session has no field for.
type record struct {
	layout
	Metadata map[string]string `json:"metadata,omitempty"`
	// Request is a hash of the options that it was created with.
	Request string `json:"request"`
}

func recordIn(annotations map[string]string) (kept record) {
	_ = json.Unmarshal([]byte(annotations[recordAnnotation]), &kept) // Only the namespace's own members can have spoilt it.
	return kept
}

func isOver(s *v1alpha1.ToolSession) bool { return s.Status.Finished() || s.Spec.Close }

func isReady(s *v1alpha1.ToolSession) bool { return s.Status.Phase == v1alpha1.SessionReady }

func isOpenSandbox(s *v1alpha1.ToolSession) bool {
	return s.Labels[Label] == "true" && isReady(s) && !isOver(s)
}

// errNoSandbox is the same for one that never was, has ended, or is in another namespace.
var errNoSandbox = refusal.New(http.StatusNotFound, "the sandbox was not found")

// namedSandbox returns the open sandbox that a request's path names.
func namedSandbox(r *http.Request) (*v1alpha1.ToolSession, error) {
	if len(validation.IsDNS1123Subdomain(r.PathValue("id"))) > 0 {
		return nil, errNoSandbox
	}
	found, err := identity.CallerOf(r.Context()).Client.GetSession(r.Context(), r.PathValue("id"))
	if apierrors.IsNotFound(err) || (err == nil && !isOpenSandbox(found)) {
		return nil, errNoSandbox
	}
	return found, err
}

func (a *API) describe(w http.ResponseWriter, r *http.Request) error {
	found, err := namedSandbox(r)
	if err != nil {
		return err
	}
	return a.answerWithAccess(w, r, http.StatusOK, found)
}

func kill(w http.ResponseWriter, r *http.Request) error {
	found, err := namedSandbox(r)
	if err != nil {
		return err
	}
	if err := identity.CallerOf(r.Context()).Client.SessionOf(found).Close(r.Context()); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// readTimeout returns when the timeout of a request's body would end. It is zero if there is none.
func readTimeout(r *http.Request) (end time.Time, _ error) {
	var request struct {
		Seconds *int32 `json:"timeout"`
	}
	if err := readJSON(r, &request); err != nil || request.Seconds == nil {
		return end, err
	}
	if *request.Seconds < 0 {
		return end, badRequest("the timeout must not be negative")
	}
	return time.Now().Add(time.Duration(*request.Seconds) * time.Second), nil
}

// connect never shortens a sandbox's life, and lengthens it only as far as is allowed.
func (a *API) connect(w http.ResponseWriter, r *http.Request) error {
	end, err := readTimeout(r)
	if err != nil {
		return err
	}
	if end.IsZero() {
		end = time.Now().Add(defaultTimeoutSeconds * time.Second)
	}
	found, err := namedSandbox(r)
	if err == nil && end.After(found.Status.ExpiryTime.Time) {
		found, err = moveEnd(r.Context(), found, end)
	}
	if err != nil {
		return err
	}
	return a.answerWithAccess(w, r, http.StatusOK, found)
}

func setTimeout(w http.ResponseWriter, r *http.Request) error {
	end, err := readTimeout(r)
	if err != nil {
		return err
	}
	if end.IsZero() {
		return badRequest("the body must have a timeout, in seconds")
	}
	found, err := namedSandbox(r)
	if err != nil {
		return err
	}
	moved, err := moveEnd(r.Context(), found, end)
	switch {
	case errors.Is(err, errNoSandbox) && end.Before(time.Now()):
		// It has ended, as was asked.
	case err != nil:
		return err
	case isCutShort(moved) || end.After(moved.Status.StartTime.Add(longestSession)):
		return badRequest("the sandbox now ends at %s, which is as late as it may: %s", moved.Status.ExpiryTime.UTC().Format(time.RFC3339), moved.Status.Message)
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// grantPatience outlasts a change of the manager's leader.
const grantPatience = 20 * time.Second

// moveEnd returns the session once its status shows the lifetime that was granted.
func moveEnd(ctx context.Context, found *v1alpha1.ToolSession, end time.Time) (*v1alpha1.ToolSession, error) {
	session := identity.CallerOf(ctx).Client.SessionOf(found)
	ctx, cancel := context.WithTimeout(ctx, grantPatience)
	defer cancel()
	err := session.SetLifetime(ctx, min(max(end.Sub(found.Status.StartTime.Time), time.Second), longestSession))
	if err == nil {
		found, err = session.Await(ctx, func(s *v1alpha1.ToolSession) bool {
			return wantedEnd(s).Equal(s.Status.ExpiryTime.Time) || isCutShort(s)
		})
	}
	if errors.As(err, new(*client.SessionEndedError)) {
		return nil, errNoSandbox
	}
	return found, err
}

func wantedEnd(s *v1alpha1.ToolSession) time.Time {
	return s.Status.StartTime.Add(time.Duration(ptr.Deref(s.Spec.LifetimeSeconds, 0)) * time.Second)
}

// isCutShort says that the Tool or a policy allows less than the session asks for. Only its message tells that from a
// status that has yet to be written.
func isCutShort(s *v1alpha1.ToolSession) bool {
	return s.Status.ExpiryTime.Time.Before(wantedEnd(s)) && strings.Contains(s.Status.Message, "lifetimeSeconds")
}

func health(w http.ResponseWriter, r *http.Request) error {
	if _, err := sandboxOf(r.Context()).session.Await(r.Context(), isReady); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
