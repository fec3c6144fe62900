package client

import (
	"cmp"
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

const (
	executions = "toolexecutions"
	sessions   = "toolsessions"
	tools      = "tools"
)

// Client works in one namespace. It is safe for concurrent use.
type Client struct {
	// ManagerTimeout is how long a new execution or session may have no status before ErrNoManager. The default of 20 s
	// outlasts a change of leader.
	ManagerTimeout time.Duration
	// RetryTimeout is how long a request is repeated while the API server cannot be reached. Default: 30 s.
	// A wait for a result goes on until its context ends.
	RetryTimeout time.Duration
	// TransferRetryTimeout is how long an upload or a download is repeated without progress. Zero means RetryTimeout.
	TransferRetryTimeout time.Duration

	rest      rest.Interface
	store     *store
	namespace string
	identity  *identity
}

// New returns a client for a namespace. Unless config sets one, it has no rate limit of its own.
func New(config *rest.Config, namespace string) (*Client, error) {
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.APIPath, config.GroupVersion, config.ContentType = "/apis", &v1alpha1.GroupVersion, runtime.ContentTypeJSON
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.QPS, config.UserAgent = cmp.Or(config.QPS, -1), cmp.Or(config.UserAgent, "toolcell-client")
	api, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, err
	}
	files, err := newStore(config)
	if err != nil {
		return nil, err
	}
	return &Client{
		ManagerTimeout: 20 * time.Second, RetryTimeout: 30 * time.Second,
		rest: api, store: files, namespace: cmp.Or(namespace, metav1.NamespaceDefault),
		identity: &identity{asking: make(chan struct{}, 1)},
	}, nil
}

// FromEnvironment returns a client for the cluster and namespace that kubectl would use, or in a Pod for its own.
func FromEnvironment() (*Client, error) {
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil)
	config, err := loader.ClientConfig()
	if err != nil {
		return nil, err
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, err
	}
	return New(config, namespace)
}

// Namespace is where the client works.
func (c *Client) Namespace() string { return c.namespace }

// Get returns an execution as it is, finished or not.
func (c *Client) Get(ctx context.Context, name string) (*Result, error) {
	found, err := executionKind.get(ctx, c, name)
	if err != nil {
		return nil, err
	}
	return c.Result(found), nil
}

// Executions returns the namespace's executions, with their results.
func (c *Client) Executions(ctx context.Context) ([]v1alpha1.ToolExecution, error) {
	var list v1alpha1.ToolExecutionList
	err := c.rest.Get().Namespace(c.namespace).Resource(executions).Do(ctx).Into(&list)
	return list.Items, c.explain(err)
}

// Cancel stops an execution, which then finishes with the output it had. It does nothing to a finished one.
func (c *Client) Cancel(ctx context.Context, name string) error {
	// A patch, because writing the whole object back could respell the call, which may not change.
	return c.retry(ctx, func() error {
		return c.rest.Patch(types.MergePatchType).Namespace(c.namespace).Resource(executions).Name(name).
			Body([]byte(`{"spec":{"cancel":true}}`)).Do(ctx).Error()
	})
}

// Delete removes an execution and its result, and stops it if it runs. One that is already gone is no error.
func (c *Client) Delete(ctx context.Context, name string) error {
	return ignoreGone(c.retry(ctx, func() error {
		return c.rest.Delete().Namespace(c.namespace).Resource(executions).Name(name).Do(ctx).Error()
	}))
}
