package mcp

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Before MCP 2026-07-28, a client cancels by a notification that may reach any replica, and names only the request's ID.
// So each client gets a random connection ID, which is stored nowhere, and a call is labelled with a digest of the two.
const (
	connectionHeader = "Mcp-Session-Id"
	requestLabel     = "toolcell.dev/mcp-request"
)

// A notification can overtake its call, so the search for that call is repeated for a while.
const cancelSearchInterval, cancelSearchTime = 250 * time.Millisecond, 2 * time.Second

func requestDigest(connection string, id any) string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %#v", connection, id))
	return fmt.Sprintf("%x", digest[:16])
}

// cancel ends the execution of a request. If it has none yet, it closes the session that the request waits for.
func (s *requestServer) cancel(ctx context.Context, requestID any) error {
	if s.connection == "" || requestID == nil {
		return nil
	}
	label := map[string]string{requestLabel: requestDigest(s.connection, requestID)}
	deadline := time.Now().Add(cancelSearchTime)
	return wait.PollUntilContextCancel(ctx, cancelSearchInterval, true, func(ctx context.Context) (done bool, _ error) {
		executions, err := s.client.ExecutionsLabelled(ctx, label)
		if err != nil {
			return false, err
		}
		for _, execution := range executions {
			if !execution.Status.Finished() {
				err = errors.Join(err, s.client.Cancel(ctx, execution.Name))
			}
		}
		if len(executions) > 0 {
			return true, err
		}
		// A role without sessions has opened none.
		sessions, _ := s.client.SessionsLabelled(ctx, label)
		for i := range sessions {
			if !sessions[i].Status.Finished() {
				done, err = true, errors.Join(err, s.client.SessionOf(&sessions[i]).Close(ctx))
			}
		}
		return done || time.Now().After(deadline), err
	})
}
