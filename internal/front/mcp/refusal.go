package mcp

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
)

// reasonNoResult is for a call that left no finished execution to take a reason from.
const reasonNoResult v1alpha1.Reason = "NoResult"

// reasonForbidden is for a Tool that is still listed after the right to use it was taken away.
const reasonForbidden v1alpha1.Reason = "Forbidden"

var errNotYours = errors.New(`you may not use this tool, so the call did not run; tell the user that an administrator must grant the verb "use" on it`)

// refusal is a tool error in the shape of any other. A model never sees an error of the protocol.
func refusal(reason v1alpha1.Reason, err error) *sdk.CallToolResult {
	view := client.View{Reason: reason, Message: withoutAddresses(err, "the call may or may not have run")}
	if errors.Is(err, client.ErrStoreUnreachable) {
		view.Message = "the call's files could not be uploaded, so it was cancelled; try again later, or keep the script and files within 192 KiB"
	}
	return &sdk.CallToolResult{IsError: true, Content: []sdk.Content{text(view.String())}}
}

// withoutAddresses words an error for a caller outside the cluster. ifUnreachable says what an outage means for the request.
func withoutAddresses(err error, ifUnreachable string) string {
	var status apierrors.APIStatus
	switch {
	case apierrors.IsUnauthorized(err):
		return "the cluster no longer accepts the token, which may have expired; the user must renew it"
	// The API server's own failures name what it could not reach, such as etcd or a webhook.
	case errors.As(err, &status) && status.Status().Code >= http.StatusInternalServerError,
		errors.Is(err, client.ErrStoreUnreachable), errors.As(err, new(*url.Error)), errors.As(err, new(*net.OpError)):
		return "the cluster could not be reached, and " + ifUnreachable
	}
	// The API server quotes each value that it refuses, however long.
	return fmt.Sprintf("%.2000s", err)
}
