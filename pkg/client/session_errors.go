package client

import (
	"errors"
	"fmt"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// SessionEndedError says that a session takes no calls: it could not start, or has ended, and its state is gone.
type SessionEndedError struct {
	Name string
	// Reason and Message are those of its status. For one that was deleted, the reason is SessionNotFound.
	Reason  v1alpha1.Reason
	Message string
}

func (e *SessionEndedError) Error() string {
	if e.Message == "" {
		return fmt.Sprintf("session %s has ended: %s; its state is gone", e.Name, e.Reason)
	}
	return fmt.Sprintf("session %s has ended: %s: %s", e.Name, e.Reason, e.Message)
}

// sessionEnd is nil for a session that has not ended, and has not been asked to.
func sessionEnd(s *v1alpha1.ToolSession) error {
	switch {
	case s.Status.Finished():
		return &SessionEndedError{Name: s.Name, Reason: s.Status.Reason, Message: s.Status.Message}
	case s.Spec.Close:
		return &SessionEndedError{Name: s.Name, Reason: v1alpha1.ReasonClosed}
	}
	return nil
}

func sessionGone(name string) error {
	return &SessionEndedError{Name: name, Reason: v1alpha1.ReasonSessionNotFound, Message: "it was deleted"}
}

// explainForSessions allows for an installation that serves executions, and is too old for sessions.
func explainForSessions(err error) error {
	switch {
	case errors.Is(err, ErrNotInstalled):
		return reworded{err, "the cluster has no ToolSession CRD; install Toolcell or upgrade it, or check kubectl's context"}
	case errors.Is(err, ErrNoManager):
		return reworded{err, "no Toolcell manager took the session up; check that Deployment toolcell-manager in toolcell-system runs, " +
			"serves this namespace, and is of a version with sessions"}
	}
	return err
}

// reworded is its cause to errors.Is, in other words.
type reworded struct {
	cause error
	text  string
}

func (e reworded) Error() string { return e.text }
func (e reworded) Unwrap() error { return e.cause }
