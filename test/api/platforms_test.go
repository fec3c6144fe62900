package api

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
)

// standIns say in CEL what each platform asks of a Pod. The variable pod is its securityContext, and users and groups
// are those that its containers run as, or 0.
var standIns = map[string]string{
	// The constraint restricted-v2 in a namespace with openShiftIDs, or nonroot-v2 if the ServiceAccount may use it.
	"openshift": `variables.users.all(id, id >= 1000700000 && id < 1000710000) && variables.pod.?fsGroup.orValue(1000800000) == 1000800000 ||
		variables.users.all(id, id > 0) && authorizer.serviceAccount(request.namespace, object.spec.?serviceAccountName.orValue('default'))
			.group('security.openshift.io').resource('securitycontextconstraints').namespace(request.namespace).name('nonroot-v2').check('use').allowed()`,
	// The policy require-non-root-groups, made stricter: only the Pod's own fields count, and none may be unset.
	"kyverno": `([variables.pod.?runAsUser.orValue(0), variables.pod.?runAsGroup.orValue(0), variables.pod.?fsGroup.orValue(0)] +
		variables.pod.?supplementalGroups.orValue([0]) + variables.groups).all(id, id > 0)`,
	// K8sPSPAllowedUsers, with MustRunAs 1-65535 for each of its four fields.
	"gatekeeper": `(variables.users + variables.groups + [variables.pod.?fsGroup.orValue(0)] + variables.pod.?supplementalGroups.orValue([0]))
		.all(id, id > 0 && id <= 65535)`,
	// This refuses the resources that Autopilot would change, under its highest minimums for the default compute class.
	"autopilot": `variables.containers.all(c, c.resources.requests == c.resources.limits &&
		!quantity(c.resources.requests.cpu).isLessThan(quantity('500m')) && !quantity(c.resources.requests.memory).isLessThan(quantity('512Mi')))`,
}

var openShiftIDs = map[string]string{
	"openshift.io/sa.scc.uid-range": "1000700000/10000", "openshift.io/sa.scc.supplemental-groups": "1000800000/10000",
}

func TestPlatformsAdmitThePodsOfTheDeployments(t *testing.T) {
	admin, _ := withManagersRights(t)
	var pods []*corev1.Pod
	for _, object := range shipped(t) {
		if object.GetKind() == "Deployment" {
			var d appsv1.Deployment
			check(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &d))
			pods = append(pods, &corev1.Pod{ObjectMeta: d.ObjectMeta, Spec: d.Spec.Template.Spec})
		}
	}
	if len(pods) != 4 {
		t.Fatalf("found %d Deployments, want the manager's, the proxy's, the store's and the gateway's", len(pods))
	}

	for platform, spoil := range map[string]func(*corev1.PodSpec){
		"openshift":  func(spec *corev1.PodSpec) { spec.ServiceAccountName = "default" },
		"kyverno":    func(spec *corev1.PodSpec) { spec.SecurityContext.FSGroup = nil },
		"gatekeeper": func(spec *corev1.PodSpec) { spec.SecurityContext.SupplementalGroups = nil },
	} {
		t.Run(platform, func(t *testing.T) {
			enforce(t, platform)
			for _, pod := range pods {
				control := pod.DeepCopy()
				spoil(&control.Spec)
				wantOnly(t, admin, platform, pod, control)
			}
		})
	}
}

// A setup is what docs/install.md asks for on a platform.
type setup struct {
	bounds            plan.Bounds
	firstUID, lastUID int64
}

// The manager creates these Pods, so Toolcell's own admission policies see them too.
func TestPlatformsAdmitSandboxPods(t *testing.T) {
	_, manager := withManagersRights(t)
	usual := setup{firstUID: 1_000_000_000, lastUID: 1_999_999_999}
	within := func(bounds plan.Bounds) setup { return setup{bounds, usual.firstUID, usual.lastUID} }
	autopilotMinimums := corev1.LimitRange{Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{{Type: corev1.LimitTypeContainer, Min: corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("500m"), corev1.ResourceMemory: resource.MustParse("512Mi"), corev1.ResourceEphemeralStorage: resource.MustParse("64Mi"),
	}}}}}

	// The control is the Pod of the usual setup, spoilt if the platform would admit that.
	for platform, test := range map[string]struct {
		setup setup
		spoil func(*corev1.PodSpec)
	}{
		"openshift":  {setup: within(plan.Bounds{Annotations: openShiftIDs})},
		"kyverno":    {setup: usual, spoil: func(spec *corev1.PodSpec) { spec.SecurityContext.RunAsGroup = nil }},
		"gatekeeper": {setup: setup{firstUID: 10_000, lastUID: 65_000}},
		"autopilot":  {setup: within(plan.Bounds{LimitRanges: []corev1.LimitRange{autopilotMinimums}})},
	} {
		for _, delivery := range []sandboxpod.Delivery{sandboxpod.Copy, sandboxpod.InitContainer} {
			t.Run(platform+" "+string(delivery), func(t *testing.T) {
				enforce(t, platform)
				controls := usual.sandboxes(t, delivery)
				for i, pod := range test.setup.sandboxes(t, delivery) {
					if test.spoil != nil {
						test.spoil(&controls[i].Spec)
					}
					wantOnly(t, manager, platform, pod, controls[i])
				}
			})
		}
	}
}

// sandboxes returns a cold Pod and a warm one.
func (s setup) sandboxes(t *testing.T, delivery sandboxpod.Delivery) []*corev1.Pod {
	t.Helper()
	named := metav1.ObjectMeta{Namespace: "default", Name: "sandbox", UID: "uid"}
	execution := &v1alpha1.ToolExecution{ObjectMeta: named, Spec: v1alpha1.ToolExecutionSpec{Sandbox: &v1alpha1.Sandbox{Image: "tool", Command: []string{"tool"}}}}
	p, refusal := plan.For(execution, nil, nil)
	if refusal == nil {
		refusal = p.Fit(s.bounds, nil)
	}
	if refusal != nil {
		t.Fatal(refusal.Message)
	}
	settings := sandboxpod.Settings{RunnerImage: "runner", Delivery: delivery, FirstUID: s.firstUID, LastUID: s.lastUID, ProtectCalls: true, WarmLifetime: time.Hour}
	return []*corev1.Pod{settings.ColdPod(execution, p), settings.WarmPod(&v1alpha1.Tool{ObjectMeta: named}, p)}
}

// enforce has a stand-in hold for the Pods that are labelled with its platform.
func enforce(t *testing.T, platform string) {
	t.Helper()
	const start = "{apiVersion: admissionregistration.k8s.io/v1, metadata: {name: %[1]s}, "
	apply(t, parse(t, fmt.Sprintf(start+`kind: ValidatingAdmissionPolicy, spec: {validations: [{expression: %[2]q}], variables: [
		{name: pod, expression: "object.spec.securityContext"},
		{name: containers, expression: "object.spec.containers + object.spec.?initContainers.orValue([])"},
		{name: users, expression: "variables.containers.map(c, c.securityContext.?runAsUser.or(variables.pod.?runAsUser).orValue(0))"},
		{name: groups, expression: "variables.containers.map(c, c.securityContext.?runAsGroup.or(variables.pod.?runAsGroup).orValue(0))"}],
		matchConstraints: {objectSelector: {matchLabels: {platform: %[1]s}},
			resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]}}}`, platform, standIns[platform])))
	apply(t, parse(t, fmt.Sprintf(start+"kind: ValidatingAdmissionPolicyBinding, spec: {policyName: %[1]s, validationActions: [Deny]}}", platform)))
}

// wantOnly checks that a platform refuses the control, and then that it admits the Pod.
func wantOnly(t *testing.T, creator client.Client, platform string, pod, control *corev1.Pod) {
	t.Helper()
	create := func(pod *corev1.Pod) func() error {
		return func() error {
			labelled := pod.DeepCopy()
			metav1.SetMetaDataLabel(&labelled.ObjectMeta, "platform", platform)
			return creator.Create(t.Context(), labelled, client.DryRunAll)
		}
	}
	awaitAnswer(t, create(control), "binding '"+platform+"' denied request: failed expression")
	awaitAnswer(t, create(pod), "")
}

// awaitAnswer repeats a request until its error has these words, or with none until it succeeds. Policies and roles take
// a moment to hold.
func awaitAnswer(t *testing.T, request func() error, refusal string) {
	t.Helper()
	var answer error
	if wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, 30*time.Second, true, func(context.Context) (bool, error) {
		if answer = request(); answer == nil {
			return refusal == "", nil
		}
		return refusal != "" && strings.Contains(answer.Error(), refusal), nil
	}) != nil {
		t.Fatalf("want the refusal %q, and the answer is still %v", refusal, answer)
	}
}
