package callers

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	admissionclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	// listTimeout bounds a read, and so how long the first delays the manager's start.
	listTimeout = 5 * time.Second
	// retryInterval is short, since a call that starts while the policy is unknown has no caller for good. A missing
	// right is tried less often.
	retryInterval, forbiddenInterval = 250 * time.Millisecond, 5 * time.Second
)

// Watch returns a Verifier that has tried to read the policy once, and follows it until ctx ends. cache holds the namespaces.
//
// It is apart from the manager's cache, which would not start without the right to read the policy, and would go on
// showing one that it can no longer read.
func Watch(ctx context.Context, api admissionclient.AdmissionregistrationV1Interface, cache client.Reader) *Verifier {
	v := &Verifier{cache: cache}
	follow(ctx, "ValidatingAdmissionPolicy", api.ValidatingAdmissionPolicies(), &v.policy, policyScope)
	follow(ctx, "ValidatingAdmissionPolicyBinding", api.ValidatingAdmissionPolicyBindings(), &v.binding, bindingScope)
	return v
}

type source[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// follower keeps one guard up to date.
type follower[Object metav1.Object, List runtime.Object] struct {
	source source[List]
	guard  *guard
	scope  func(Object) (labels.Selector, error)
	// problem is the last that was logged.
	problem string
}

func follow[Object metav1.Object, List runtime.Object](ctx context.Context, kind string, from source[List], into *guard, scope func(Object) (labels.Selector, error)) {
	ctx = log.IntoContext(ctx, log.FromContext(ctx).WithName("callers").WithValues("kind", kind, "name", policyName))
	f := &follower[Object, List]{source: from, guard: into, scope: scope}
	version, err := f.list(ctx)
	go func() {
		for {
			if err == nil {
				err = f.watch(ctx, version)
			}
			pause := retryInterval
			if apierrors.IsForbidden(err) {
				pause = forbiddenInterval
			}
			if err != nil && ctx.Err() == nil {
				f.lose(ctx, err)
			}
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
			}
			version, err = f.list(ctx)
		}
	}()
}

// byName lets the manager's role name the one object that it may read.
const byName = "metadata.name=" + policyName

var errAbsent = errors.New("it is not installed")

func (f *follower[Object, List]) list(ctx context.Context) (version string, _ error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	list, err := f.source.List(ctx, metav1.ListOptions{FieldSelector: byName})
	if err != nil {
		return "", err
	}
	items, err := meta.ExtractList(list)
	if err != nil {
		return "", err
	}
	if len(items) == 0 {
		f.lose(ctx, errAbsent)
	} else {
		f.see(ctx, items[0].(Object))
	}
	return meta.NewAccessor().ResourceVersion(list)
}

// watch returns nil when the API server ends the watch, as it does from time to time.
func (f *follower[Object, List]) watch(ctx context.Context, version string) error {
	changes, err := f.source.Watch(ctx, metav1.ListOptions{FieldSelector: byName, ResourceVersion: version})
	if err != nil {
		return err
	}
	defer changes.Stop()
	for change := range changes.ResultChan() {
		switch change.Type {
		case watch.Added, watch.Modified:
			f.see(ctx, change.Object.(Object))
		case watch.Deleted:
			f.lose(ctx, errAbsent)
		}
	}
	return nil
}

func (f *follower[Object, List]) see(ctx context.Context, object Object) {
	scope, err := f.scope(object)
	f.guard.saw(object, scope, time.Now())
	f.report(ctx, err)
}

func (f *follower[Object, List]) lose(ctx context.Context, why error) {
	f.guard.lost()
	f.report(ctx, why)
}

// report logs a problem when it comes and when it goes.
func (f *follower[Object, List]) report(ctx context.Context, problem error) {
	switch {
	case problem != nil && problem.Error() != f.problem:
		f.problem = problem.Error()
		log.FromContext(ctx).Info("no caller is recorded", "cause", f.problem)
	case problem == nil && f.problem != "":
		f.problem = ""
		log.FromContext(ctx).Info("callers can be recorded again")
	}
}
