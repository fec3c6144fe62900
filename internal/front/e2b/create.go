package e2b

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/front/identity"
	"github.com/toolcell/toolcell/internal/front/refusal"
	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/pkg/client"
)

const (
	// defaultTimeoutSeconds is E2B's.
	defaultTimeoutSeconds = 300
	// longestSession is the API's bound. As the idle time, it leaves a sandbox's end to its timeout.
	longestSession = 24 * time.Hour
	// queueTimeout lets the refusal reach an SDK, which waits a minute by default.
	queueTimeout     = 30 * time.Second
	maxMetadataBytes = 16 << 10
)

// createRequest has the options that are served, and those that must be refused because ignoring them would mislead.
type createRequest struct {
	Template       string            `json:"templateID"`
	TimeoutSeconds *int32            `json:"timeout"`
	Metadata       map[string]string `json:"metadata"`
	Env            map[string]string `json:"envVars"`

	AllowInternet *bool `json:"allow_internet_access"`
	Network       struct {
		AllowPublicTraffic bool           `json:"allowPublicTraffic"`
		AllowOut           []string       `json:"allowOut"`
		DenyOut            []string       `json:"denyOut"`
		DNSServers         []string       `json:"dnsServers"`
		Rules              map[string]any `json:"rules"`
		EgressProxy        map[string]any `json:"egressProxy"`
	} `json:"network"`
	AutoPause    bool           `json:"autoPause"`
	MCP          map[string]any `json:"mcp"`
	IAM          map[string]any `json:"iam"`
	VolumeMounts []any          `json:"volumeMounts"`
}

func (c *createRequest) checkServed() error {
	switch n := c.Network; {
	case c.AutoPause:
		return errPause
	case n.AllowPublicTraffic:
		return errPorts
	case len(n.AllowOut)+len(n.DNSServers)+len(n.Rules)+len(n.EgressProxy) > 0:
		return errNetwork
	case len(c.MCP) > 0:
		return notServed("MCP servers inside a sandbox", "the gateway offers the namespace's Tools at /mcp")
	case len(c.IAM) > 0:
		return errSecrets
	case len(c.VolumeMounts) > 0:
		return errVolumes
	}
	return nil
}

// checkAgainst refuses a sandbox that would reach more than its creator asked for.
func (c *createRequest) checkAgainst(tool *v1alpha1.Tool) error {
	network := ptr.Deref(tool.Spec.Sandbox.Network, v1alpha1.Network{})
	reachesHosts := len(network.Allow)+len(network.Tunnels)+len(network.Routes) > 0
	if reachesHosts && (!ptr.Deref(c.AllowInternet, true) || len(c.Network.DenyOut) > 0) {
		return badRequest("template %q can reach some hosts, and that cannot be turned off for one sandbox; use a Tool without them", tool.Name)
	}
	return nil
}

func (c *createRequest) session(tool *v1alpha1.Tool) (options client.SessionOptions, _ error) {
	longest := ptr.Deref(tool.Spec.Sessions.MaxLifetimeSeconds, defaultTimeoutSeconds)
	seconds := ptr.Deref(c.TimeoutSeconds, min(defaultTimeoutSeconds, longest))
	if seconds < 1 || time.Duration(seconds)*time.Second > longestSession {
		return options, badRequest("the timeout must be from 1 s to 24 hours")
	}
	if size := len(encode(c.Metadata)); size > maxMetadataBytes {
		return options, badRequest("the metadata has %d bytes as JSON, and may have %d", size, maxMetadataBytes)
	}
	kept := record{layout: layoutOf(tool), Metadata: c.Metadata, Request: fmt.Sprintf("%x", sha256.Sum256(encode(c)))}
	env := map[string]string{}
	if maps.Copy(env, c.Env); kept.HasKernel {
		env[wire.KernelDirVariable] = kept.home()
	}
	return client.SessionOptions{
		Tool: tool.Name, Env: env, Lifetime: time.Duration(seconds) * time.Second, Idle: longestSession, QueueTimeout: queueTimeout,
		Labels: map[string]string{Label: "true"}, Annotations: map[string]string{recordAnnotation: string(encode(kept))},
	}, nil
}

// encode is for values that have come from JSON, or consist of strings and numbers.
func encode(value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return encoded
}

func (a *API) create(w http.ResponseWriter, r *http.Request) error {
	var request createRequest
	if err := readJSON(r, &request); err != nil {
		return err
	}
	if err := request.checkServed(); err != nil {
		return err
	}
	tool, err := templateNamed(r.Context(), request.Template)
	if err != nil {
		return err
	}
	if err := request.checkAgainst(tool); err != nil {
		return err
	}
	options, err := request.session(tool)
	if err != nil {
		return err
	}
	options.Name = sandboxID(identity.CallerOf(r.Context()), r.Header.Get("Idempotency-Key"))
	opened, err := openOnce(r.Context(), options)
	if ended, ok := errors.AsType[*client.SessionEndedError](err); ok {
		return refusal.New(statusOfReason(ended.Reason), "the sandbox could not start: %s: %s", ended.Reason, ended.Message)
	} else if err != nil {
		return err
	}
	return a.answerWithAccess(w, r, http.StatusCreated, opened)
}

// sandboxID follows from the key, if there is one. So two attempts collide in the API server, whichever replicas they reach.
func sandboxID(caller *identity.Caller, idempotencyKey string) string {
	if idempotencyKey == "" {
		idempotencyKey = rand.Text()
	}
	return fmt.Sprintf("e2b-%.10x", sha256.Sum256([]byte(caller.Name+"\n"+idempotencyKey)))
}

// openOnce returns the session of that name when it is ready, whether this request or an earlier one has made it.
func openOnce(ctx context.Context, options client.SessionOptions) (*v1alpha1.ToolSession, error) {
	c := identity.CallerOf(ctx).Client
	session, err := c.OpenSession(ctx, options)
	if err == nil {
		return session.Opened(), nil
	} else if !apierrors.IsAlreadyExists(err) {
		return nil, err
	}
	earlier, err := c.GetSession(ctx, options.Name)
	switch {
	case err != nil:
		return nil, err
	case isOver(earlier) && earlier.Status.ExpiryTime == nil:
		// That attempt never gave anyone a sandbox.
		if err := c.SessionOf(earlier).Delete(ctx); err != nil {
			return nil, err
		}
		if session, err = c.OpenSession(ctx, options); apierrors.IsAlreadyExists(err) {
			return nil, refusal.New(http.StatusServiceUnavailable, "another request with this Idempotency-Key is at work; try again")
		} else if err != nil {
			return nil, err
		}
		return session.Opened(), nil
	case recordIn(earlier.Annotations).Request != recordIn(options.Annotations).Request:
		return nil, refusal.New(http.StatusConflict, "this Idempotency-Key has made a sandbox with other options; use a new key")
	case isOver(earlier):
		return nil, refusal.New(http.StatusConflict, "the sandbox that this Idempotency-Key made has ended; use a new key")
	}
	return c.SessionOf(earlier).Await(ctx, isReady)
}
