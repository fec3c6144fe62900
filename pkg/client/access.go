package client

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

const (
	// accessPolicy is the admission policy that asks for the verb "use", as its refusals name it.
	accessPolicy = "'toolcell-tool-access'"
	// parallelReviews is how many Tools are asked about at once.
	parallelReviews = 8
)

// usable leaves out the Tools that admission is known to refuse this client. In doubt it keeps one, whose call then says
// what is wrong. It costs an agent or an author one request.
func (c *Client) usable(ctx context.Context, all []v1alpha1.Tool) []v1alpha1.Tool {
	if len(all) == 0 || !c.lacksUse(ctx, "") {
		return all
	}
	lacking := make([]bool, len(all))
	var reviews errgroup.Group
	reviews.SetLimit(parallelReviews)
	for i := range all {
		reviews.Go(func() error {
			lacking[i] = c.lacksUse(ctx, all[i].Name)
			return nil
		})
	}
	_ = reviews.Wait() // None fails.
	if first := slices.Index(lacking, true); first < 0 || !c.refusedForUse(ctx, all[first].Name) {
		return all
	}
	kept := []v1alpha1.Tool{}
	for i, tool := range all {
		if !lacking[i] {
			kept = append(kept, tool)
		}
	}
	return kept
}

// lacksUse says that the API server denies the verb on a Tool, or for "" on all Tools.
func (c *Client) lacksUse(ctx context.Context, tool string) bool {
	ctx, cancel := context.WithTimeout(ctx, reviewTimeout)
	defer cancel()
	review := authorizationv1.SelfSubjectAccessReview{TypeMeta: metav1.TypeMeta{APIVersion: "authorization.k8s.io/v1", Kind: "SelfSubjectAccessReview"}}
	review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
		Namespace: c.namespace, Verb: v1alpha1.VerbUse, Group: v1alpha1.GroupVersion.Group, Resource: tools, Name: tool,
	}
	review.Status.Allowed = true // Only an answer that says otherwise counts, and not one of a fake that says nothing.
	return c.review(ctx, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", &review) == nil && !review.Status.Allowed
}

// refusedForUse tells by a dry run whether the namespace asks for the verb, since a caller may not read its labels. A viewer
// is refused before admission, and so keeps the whole list.
func (c *Client) refusedForUse(ctx context.Context, tool string) bool {
	ctx, cancel := context.WithTimeout(ctx, reviewTimeout)
	defer cancel()
	trial, err := Call{Tool: tool}.execution(c.namespace)
	if err != nil {
		return false
	}
	return isUseDenied(c.rest.Post().Namespace(c.namespace).Resource(executions).Param("dryRun", metav1.DryRunAll).Body(trial).Do(ctx).Error())
}

func isUseDenied(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), accessPolicy) && strings.Contains(err.Error(), `the verb "use"`)
}

// useDenied is ErrUseDenied, in the policy's own words.
type useDenied struct{ error }

func (e useDenied) Error() string {
	if _, why, found := strings.Cut(e.error.Error(), " denied request: "); found {
		return why
	}
	return e.error.Error()
}

func (e useDenied) Unwrap() []error { return []error{ErrUseDenied, e.error} }
