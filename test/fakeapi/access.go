package fakeapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

const (
	identityPath = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
	accessPath   = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
)

// User is who the clients of a server are, and what holds for them.
type User struct {
	Name string
	// Uses lists the Tools that the user has the verb "use" on. "" stands for all.
	Uses []string
	// AsksForUse says that the namespace does.
	AsksForUse bool
	// ReviewStatus, if set, is the HTTP status of every review.
	ReviewStatus int
}

func (u User) uses(tool string) bool {
	return slices.Contains(u.Uses, "") || slices.Contains(u.Uses, tool)
}

// Access stands in for the reviews, and for the admission policies on callers. Without a user it answers no review, and admits all.
type Access struct {
	mu      sync.Mutex
	user    *User
	reviews int
}

// SetUser takes effect with the next request.
func (a *Access) SetUser(user User) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.user = &user
}

// Reviews counts those that were asked for.
func (a *Access) Reviews() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.reviews
}

func (a *Access) review(x *Exchange) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.reviews++
	switch {
	case a.user == nil:
		x.WriteHeader(http.StatusNotFound)
	case a.user.ReviewStatus != 0:
		x.WriteHeader(a.user.ReviewStatus)
	case x.request.URL.Path == identityPath:
		var review authenticationv1.SelfSubjectReview
		review.Status.UserInfo.Username = a.user.Name
		x.send(review)
	default:
		var review authorizationv1.SelfSubjectAccessReview
		if err := json.NewDecoder(x.request.Body).Decode(&review); err != nil {
			x.Refuse(err)
			return
		}
		review.Status.Allowed = a.user.uses(review.Spec.ResourceAttributes.Name)
		x.send(review)
	}
}

// admit refuses a create in the words of config/admission. test/isolation holds the clients against the real policies.
func (a *Access) admit(object Object) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	var tool string
	switch typed := object.(type) {
	case *v1alpha1.ToolSession:
		tool = typed.Spec.ToolRef.Name
	case *v1alpha1.ToolExecution:
		if typed.Spec.ToolRef != nil {
			tool = typed.Spec.ToolRef.Name
		}
	}
	refusal := func(policy, format string, args ...any) error {
		why := fmt.Errorf("ValidatingAdmissionPolicy '%s' with binding '%[1]s' denied request: %s", policy, fmt.Sprintf(format, args...))
		return apierrors.NewForbidden(schema.GroupResource{Resource: KeyOf(object).Kind}, object.GetName(), why)
	}
	switch caller, named := object.GetAnnotations()[v1alpha1.CallerAnnotation]; {
	case a.user == nil:
	case named && caller != a.user.Name:
		return refusal("toolcell-callers", "write toolcell.dev/caller: %q", a.user.Name)
	case a.user.AsksForUse && !a.user.uses(tool):
		return refusal("toolcell-tool-access", `%s may not use Tool %q; that takes the verb "use"`, a.user.Name, tool)
	case a.user.AsksForUse && !named:
		return refusal("toolcell-tool-access", "write toolcell.dev/caller: %q", a.user.Name)
	}
	return nil
}
