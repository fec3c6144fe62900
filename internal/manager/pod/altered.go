package pod

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
)

// Altered says how admission, or anyone since, has weakened a Pod. Placement, requests, literal environment
// variables, labels and a rewritten image (a mirror, or a pinned digest) are the cluster's own business.
func (s Settings) Altered(pod *corev1.Pod, shape plan.Shape) *plan.Failure {
	if s.Delivery == PreferImageVolume && copiesRunner(pod) {
		s.Delivery = Copy
	}
	if change := firstChange(s.pod(pod.Namespace, pod.Name, shape, 0), pod); change != "" {
		return alteredBy(change)
	}
	return nil
}

// LostMarks says which of Toolcell's own annotations, or its label, admission took from a Pod as it was created.
// Without them the manager could not tell what the Pod is for, and would replace it without end.
func LostMarks(sent, stored *corev1.Pod) *plan.Failure {
	for _, key := range []string{ShapeKey, ToolKey, ExecutionKey, ExecutionUIDKey, SessionKey, SessionUIDKey} {
		if stored.Annotations[key] != sent.Annotations[key] {
			return alteredBy("its annotation " + key + " was removed or changed")
		}
	}
	if stored.Labels[Label] != sent.Labels[Label] {
		return alteredBy("its label " + Label + " changed")
	}
	return nil
}

func alteredBy(change string) *plan.Failure {
	return plan.Fail(v1alpha1.ReasonPodRejected, "the Pod was altered after Toolcell built it: %s; "+
		"exempt Pods labelled %s from the webhook or policy that does this", change, Label)
}

var same = equality.Semantic.DeepEqual

func firstChange(wanted, pod *corev1.Pod) string {
	want, got := &wanted.Spec, &pod.Spec
	for _, volume := range got.Volumes {
		if !slices.ContainsFunc(want.Volumes, func(v corev1.Volume) bool { return sameVolume(v, volume) }) {
			return fmt.Sprintf("volume %q was added or changed", volume.Name)
		}
	}
	for _, lists := range [][2][]corev1.Container{{want.InitContainers, got.InitContainers}, {want.Containers, got.Containers}} {
		for _, container := range lists[1] {
			i := slices.IndexFunc(lists[0], func(c corev1.Container) bool { return c.Name == container.Name })
			if i < 0 {
				return fmt.Sprintf("container %q was added", container.Name)
			}
			if field := containerChange(&lists[0][i], &container); field != "" {
				return fmt.Sprintf("the %s of container %q changed", field, container.Name)
			}
		}
		if !slices.EqualFunc(lists[0], lists[1], func(a, b corev1.Container) bool { return a.Name == b.Name }) {
			return "its containers were removed or reordered"
		}
	}
	return firstTrue([]finding{
		{len(got.EphemeralContainers) > 0, "an ephemeral container was added"},
		{got.HostNetwork || got.HostPID || got.HostIPC, "it shares a namespace with its node"},
		{ptr.Deref(got.ShareProcessNamespace, false), "shareProcessNamespace was set"},
		{want.HostUsers != nil && !same(want.HostUsers, got.HostUsers), "hostUsers changed"},
		{!same(want.SecurityContext, withoutConfinement(got.SecurityContext)), "its securityContext changed"},
		{want.RuntimeClassName != nil && !same(want.RuntimeClassName, got.RuntimeClassName), "its runtimeClassName changed"},
		{got.RestartPolicy != want.RestartPolicy, "its restartPolicy changed"},
		{got.ActiveDeadlineSeconds == nil, "its activeDeadlineSeconds was removed"},
		{len(got.ResourceClaims) > 0, "a resource claim was added"},
		{pod.Labels[Label] != wanted.Labels[Label], "its label " + Label + " changed"},
		{pod.Annotations["k8s.v1.cni.cncf.io/networks"] != "", "a second network was attached"},
	})
}

func sameVolume(want, got corev1.Volume) bool {
	if want.Image != nil && got.Image != nil {
		got.Image = want.Image
	}
	return same(want, got)
}

// withoutConfinement drops what can only confine a Pod further, and that some platforms set on all.
func withoutConfinement(context *corev1.PodSecurityContext) *corev1.PodSecurityContext {
	context = new(ptr.Deref(context, corev1.PodSecurityContext{}))
	if profile := context.AppArmorProfile; profile != nil && profile.Type != corev1.AppArmorProfileTypeUnconfined {
		context.AppArmorProfile = nil
	}
	if options := context.SELinuxOptions; options != nil && *options == (corev1.SELinuxOptions{Level: options.Level}) {
		context.SELinuxOptions = nil
	}
	return context
}

func containerChange(want, got *corev1.Container) string {
	raised := false
	for name, limit := range want.Resources.Limits {
		actual, ok := got.Resources.Limits[name]
		raised = raised || !ok || actual.Cmp(limit) > 0
	}
	lent := slices.ContainsFunc(got.Env, func(e corev1.EnvVar) bool {
		return e.ValueFrom != nil && e.ValueFrom.FieldRef == nil && e.ValueFrom.ResourceFieldRef == nil &&
			!slices.ContainsFunc(want.Env, func(w corev1.EnvVar) bool { return same(w, e) })
	})
	return firstTrue([]finding{
		{!same(want.Command, got.Command) || !same(want.Args, got.Args) || want.WorkingDir != got.WorkingDir, "command"},
		{want.Stdin != got.Stdin || got.StdinOnce || got.TTY, "stdin"},
		{!same(want.SecurityContext, got.SecurityContext), "securityContext"},
		{!same(want.VolumeMounts, got.VolumeMounts) || len(got.VolumeDevices) > 0, "mounts"},
		{lent || len(got.EnvFrom) > 0, "environment"},
		{raised, "limits"},
		{want.TerminationMessagePath != got.TerminationMessagePath || want.TerminationMessagePolicy != got.TerminationMessagePolicy, "termination log"},
		// A further hook, or a probe, is a process that the runner did not confine.
		{!same(want.Lifecycle, got.Lifecycle) || got.LivenessProbe != nil || got.ReadinessProbe != nil || got.StartupProbe != nil, "hooks or probes"},
		{got.RestartPolicy != nil, "restartPolicy"},
	})
}

type finding struct {
	found bool
	what  string
}

func firstTrue(findings []finding) string {
	for _, f := range findings {
		if f.found {
			return f.what
		}
	}
	return ""
}
