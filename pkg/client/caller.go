package client

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"regexp"
	"sync/atomic"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// reviewTimeout bounds a question about the client itself. It goes on without the answer.
const reviewTimeout = 5 * time.Second

// identity is the name that the API server knows a client by.
type identity struct {
	// name is nil until the server has answered, and empty if it does not tell.
	name atomic.Pointer[string]
	// asking is a semaphore, so that the first calls of a batch share one question.
	asking chan struct{}
}

// callerName asks the API server once. It is empty while that does not tell, and an error says that it cannot be reached.
func (c *Client) callerName(ctx context.Context) (string, error) {
	if name := c.identity.name.Load(); name != nil {
		return *name, nil
	}
	limited, cancel := context.WithTimeout(ctx, reviewTimeout)
	defer cancel()
	select {
	case c.identity.asking <- struct{}{}:
		defer func() { <-c.identity.asking }()
	case <-limited.Done():
		return "", context.Cause(ctx)
	}
	if name := c.identity.name.Load(); name != nil {
		return *name, nil
	}

	name, err := c.Caller(limited)
	switch {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case failedToDial(err):
		return "", err
	case transient(err) || limited.Err() != nil || apierrors.IsUnauthorized(err) || errors.As(err, new(*url.Error)):
		return "", nil // The next call asks again.
	}
	c.identity.name.Store(&name)
	return name, nil
}

// Caller asks the API server for the name that it knows the client by. If it refuses the credentials, the error is Unauthorized.
func (c *Client) Caller(ctx context.Context) (string, error) {
	review := authenticationv1.SelfSubjectReview{TypeMeta: metav1.TypeMeta{APIVersion: "authentication.k8s.io/v1", Kind: "SelfSubjectReview"}}
	err := c.review(ctx, "/apis/authentication.k8s.io/v1/selfsubjectreviews", &review)
	return review.Status.UserInfo.Username, err
}

// review asks the API server a question, and reads the answer into it.
func (c *Client) review(ctx context.Context, path string, question any) error {
	body, err := json.Marshal(question)
	if err != nil {
		return err
	}
	if body, err = c.rest.Post().AbsPath(path).SetHeader("Content-Type", "application/json").Body(body).DoRaw(ctx); err != nil {
		return err
	}
	return json.Unmarshal(body, question)
}

// nameToWrite is in the refusal of a caller annotation that is wrong or missing. See config/admission.
var nameToWrite = regexp.MustCompile(`write toolcell\.dev/caller: "(.+)"$`)

// withCaller returns a post that first puts the client's name on a stamped object. If admission knows the client by another,
// as after its token has changed, that posts again under the other name. An annotation of the program's own is left as it is.
func (c *Client) withCaller(ctx context.Context, sent object, post func() error) func() error {
	annotations := sent.GetAnnotations()
	if _, given := annotations[v1alpha1.CallerAnnotation]; given {
		return post
	}
	return func() error {
		name, err := c.callerName(ctx)
		if err != nil {
			return err
		}
		if name != "" {
			annotations[v1alpha1.CallerAnnotation] = name
		}
		if err = post(); !apierrors.IsForbidden(err) {
			return err
		}
		told := nameToWrite.FindStringSubmatch(err.Error())
		if told == nil || told[1] == name {
			return err
		}
		c.identity.name.Store(&told[1])
		annotations[v1alpha1.CallerAnnotation] = told[1]
		return post()
	}
}
