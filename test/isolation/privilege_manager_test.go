package isolation

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/test/harness"
)

const reservedName = "toolcell-copy-0123456789ab"

func managerIdentity(t *testing.T) *harness.Identity {
	return harness.System.Identity(t, "toolcell-manager")
}

// runningSandbox returns a Pod that the manager built, and that runs until the test ends.
func runningSandbox(t *testing.T, ns *harness.Namespace) *corev1.Pod {
	execution := ns.WaitRunning(t, ns.Create(t, harness.Shell("sleep 999").Timeout(600)))
	pod := &corev1.Pod{}
	admitted(t, harness.Client(t).Get(t.Context(), client.ObjectKey{Namespace: ns.Name, Name: execution.Status.Receipt.PodName}, pod))
	return pod
}

func jsonPatch(operations string) client.Patch {
	return client.RawPatch(types.JSONPatchType, []byte("["+operations+"]"))
}

func TestManagerCanCreateOnlySandboxPods(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	built := runningSandbox(t, ns)
	manager, admin := client.NewDryRunClient(managerIdentity(t).Client), client.NewDryRunClient(harness.Client(t))

	type pod = *corev1.Pod
	copied := func(change func(pod)) pod {
		p := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: reservedName, Labels: map[string]string{harness.SandboxLabel: "closed"}}}
		p.Spec = *built.Spec.DeepCopy()
		p.Spec.NodeName = ""
		change(p)
		return p
	}
	container := func(change func(*corev1.Container)) func(pod) { return func(p pod) { change(&p.Spec.Containers[1]) } }
	hook := func(change func(*corev1.Lifecycle)) func(pod) {
		return func(p pod) { change(p.Spec.Containers[0].Lifecycle) }
	}
	context := func(change func(*corev1.SecurityContext)) func(pod) {
		return container(func(c *corev1.Container) { change(c.SecurityContext) })
	}
	volume := func(source corev1.VolumeSource) func(pod) {
		return func(p pod) {
			p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{Name: "more", VolumeSource: source})
		}
	}
	claim := func(readOnly bool) func(pod) {
		return volume(corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data", ReadOnly: readOnly}})
	}
	named := corev1.LocalObjectReference{Name: "data"}
	admitted(t, harness.Client(t).Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: "other"}}))

	for name, change := range map[string]func(pod){
		"a Pod as built is admitted":    func(pod) {},
		"a read-only claim is admitted": claim(true),
		"a ConfigMap is admitted":       volume(corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: named}}),
		"a confined init container is admitted": func(p pod) {
			p.Spec.InitContainers = append(p.Spec.InitContainers, corev1.Container{Name: "more", Image: "more", SecurityContext: p.Spec.Containers[0].SecurityContext})
		},
		"a key of a Secret is admitted": container(func(c *corev1.Container) {
			c.Env = append(c.Env, corev1.EnvVar{Name: "KEY", ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: named, Key: "key"}}})
		}),
		"a seccomp profile on the node is admitted": func(p pod) {
			p.Spec.SecurityContext.SeccompProfile = &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeLocalhost, LocalhostProfile: new("tight.json")}
		},
		"an SELinux level is admitted": func(p pod) { p.Spec.SecurityContext.SELinuxOptions = &corev1.SELinuxOptions{Level: "s0:c1,c2"} },
	} {
		t.Run(name, func(t *testing.T) { admitted(t, manager.Create(t.Context(), copied(change))) })
	}

	const unconfined, foreign, host, loosened, extra = "is not confined", `volume "more"`, "no host namespace", "securityContext sets", "no ports"
	for name, c := range map[string]struct {
		change func(pod)
		words  string
	}{
		"another name":        {func(p pod) { p.Name = "web" }, "reserved name"},
		"no label":            {func(p pod) { p.Labels = nil }, "reserved name"},
		"its own namespace":   {func(p pod) { p.Namespace, p.Labels = harness.System.Name, nil }, "own namespace"},
		"privilege":           {context(func(s *corev1.SecurityContext) { s.Privileged, s.AllowPrivilegeEscalation = new(true), nil }), unconfined},
		"escalation":          {context(func(s *corev1.SecurityContext) { s.AllowPrivilegeEscalation = nil }), unconfined},
		"the root user":       {context(func(s *corev1.SecurityContext) { s.RunAsUser = new(int64(0)) }), unconfined},
		"the root group":      {context(func(s *corev1.SecurityContext) { s.RunAsGroup = nil }), unconfined},
		"a writable root":     {context(func(s *corev1.SecurityContext) { s.ReadOnlyRootFilesystem = nil }), unconfined},
		"an added capability": {context(func(s *corev1.SecurityContext) { s.Capabilities.Add = []corev1.Capability{"NET_RAW"} }), unconfined},
		"kept capabilities":   {context(func(s *corev1.SecurityContext) { s.Capabilities = nil }), unconfined},
		"a bare init container": {func(p pod) {
			p.Spec.InitContainers = append(p.Spec.InitContainers, corev1.Container{Name: "more", Image: "more"})
		}, unconfined},
		"a host path":            {volume(corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/data"}}), foreign},
		"a Secret volume":        {volume(corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "data"}}), foreign},
		"a projected volume":     {volume(corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{}}), foreign},
		"a writable claim":       {claim(false), foreign},
		"a token":                {func(p pod) { p.Spec.AutomountServiceAccountToken = nil }, "kube-api-access"},
		"another ServiceAccount": {func(p pod) { p.Spec.ServiceAccountName = "other" }, "default ServiceAccount"},
		"the host's network":     {func(p pod) { p.Spec.HostNetwork = true }, host},
		"the host's processes":   {func(p pod) { p.Spec.HostPID = true }, host},
		"the host's IPC":         {func(p pod) { p.Spec.HostIPC = true }, host},
		"a chosen node":          {func(p pod) { p.Spec.NodeName = built.Spec.NodeName }, host},
		"no seccomp profile":     {func(p pod) { p.Spec.SecurityContext.SeccompProfile = nil }, loosened},
		"seccomp turned off":     {context(func(s *corev1.SecurityContext) { s.SeccompProfile = &corev1.SeccompProfile{Type: "Unconfined"} }), loosened},
		"AppArmor turned off":    {context(func(s *corev1.SecurityContext) { s.AppArmorProfile = &corev1.AppArmorProfile{Type: "Unconfined"} }), loosened},
		"AppArmor turned off by annotation": {func(p pod) {
			p.Annotations = map[string]string{"container.apparmor.security.beta.kubernetes.io/tool": "unconfined"}
		}, loosened},
		"an SELinux type":             {context(func(s *corev1.SecurityContext) { s.SELinuxOptions = &corev1.SELinuxOptions{Type: "spc_t"} }), loosened},
		"a host port":                 {container(func(c *corev1.Container) { c.Ports = []corev1.ContainerPort{{ContainerPort: 80, HostPort: 80}} }), extra},
		"another command in the hook": {hook(func(l *corev1.Lifecycle) { l.PostStart.Exec.Command = []string{"/runner", "await-setup", "more"} }), "no hook"},
		"a hook that sends a request": {hook(func(l *corev1.Lifecycle) {
			l.PostStart = &corev1.LifecycleHandler{HTTPGet: &corev1.HTTPGetAction{Port: intstr.FromInt32(80)}}
		}), "no hook"},
		"a second hook":        {hook(func(l *corev1.Lifecycle) { l.PreStop = l.PostStart }), "no hook"},
		"the hook on the tool": {container(func(c *corev1.Container) { c.Lifecycle = built.Spec.Containers[0].Lifecycle }), "no hook"},
		"a probe": {container(func(c *corev1.Container) {
			c.ReadinessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(80)}}}
		}), extra},
		"a whole Secret": {container(func(c *corev1.Container) {
			c.EnvFrom = []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: named}}}
		}), extra},
	} {
		t.Run("a Pod with "+name+" is refused", func(t *testing.T) {
			forbidden(t, manager.Create(t.Context(), copied(c.change)), c.words)
			control := copied(c.change)
			control.Name = "control"
			admitted(t, admin.Create(t.Context(), control))
		})
	}

	t.Run("nobody else can take a reserved name", func(t *testing.T) {
		forbidden(t, admin.Create(t.Context(), copied(func(pod) {})), "toolcell-reserved-names")
		admitted(t, admin.Create(t.Context(), copied(func(p pod) { p.Name, p.GenerateName = "", "toolcell-manager-5d8f7c9b64-" })))
	})
}

func TestManagerCanTouchOnlySandboxPods(t *testing.T) {
	t.Parallel()
	ns, ctx, id := harness.NewNamespace(t), t.Context(), managerIdentity(t)
	manager, admin := client.NewDryRunClient(id.Client), client.NewDryRunClient(harness.Client(t))
	own := runningSandbox(t, ns)
	other := harness.BarePod(harness.BusyboxImage, "sh", "-c", "read line; echo got $line")
	other.Namespace, other.Spec.Containers[0].Stdin = ns.Name, true
	admitted(t, harness.Client(t).Create(ctx, other))

	t.Run("it can claim and delete its own", func(t *testing.T) {
		admitted(t, manager.Patch(ctx, own.DeepCopy(), merge(`{"metadata":{"annotations":{"a":"b"},"ownerReferences":null},"spec":{"activeDeadlineSeconds":500}}`)))
		admitted(t, manager.Delete(ctx, own))
	})
	for name, patch := range map[string]client.Patch{
		"it cannot change an image":  jsonPatch(`{"op":"replace","path":"/spec/containers/0/image","value":"other"}`),
		"it cannot change the label": merge(`{"metadata":{"labels":{"toolcell.dev/sandbox":"other"}}}`),
		"it cannot remove the label": merge(`{"metadata":{"labels":null}}`),
	} {
		t.Run(name, func(t *testing.T) {
			forbidden(t, manager.Patch(ctx, own.DeepCopy(), patch), "keeps its images and its label")
			admitted(t, admin.Patch(ctx, own.DeepCopy(), patch))
		})
	}
	t.Run("it cannot adopt or delete another", func(t *testing.T) {
		adopt := merge(`{"metadata":{"labels":{"toolcell.dev/sandbox":"closed"}}}`)
		forbidden(t, manager.Patch(ctx, other.DeepCopy(), adopt), "only sandbox Pods")
		forbidden(t, manager.Delete(ctx, other), "only sandbox Pods")
		admitted(t, admin.Patch(ctx, other.DeepCopy(), adopt))
		admitted(t, admin.Delete(ctx, other))
	})
	t.Run("it can exec only the transfer helper, and only in its own", func(t *testing.T) {
		helper := wire.TransferCommand()
		exec := func(as []string, pod, container string, command ...string) (string, error) {
			return ns.TryKubectl("GET /jobs/none/awaited HTTP/1.0\r\n\r\n", slices.Concat(as, []string{"exec", "-i", pod, "-c", container, "--"}, command)...)
		}
		asManager := []string{"--kubeconfig", id.Kubeconfig}
		if answer, err := exec(asManager, own.Name, "tool", helper...); err != nil || !strings.Contains(answer, "410 Gone") {
			t.Errorf("the helper gave %q, %v, want the runner's answer", answer, err)
		}
		ns.Kubectl(t, "wait", "pod/"+other.Name, "--for=condition=Ready", "--timeout=2m")
		for _, c := range []struct {
			pod, container string
			command        []string
			words          string
		}{
			{own.Name, "tool", []string{"sh", "-c", "true"}, "only the transfer helper"},
			{own.Name, "tool", []string{helper[0], "true"}, "only the transfer helper"},
			{own.Name, "tool", append(helper, "more"), "only the transfer helper"},
			{own.Name, "tool", []string{"/.toolcell/runner", helper[1]}, "only the transfer helper"},
			{own.Name, "setup", helper, "only the transfer helper"},
			{other.Name, other.Spec.Containers[0].Name, helper, "only in sandbox Pods"},
		} {
			if _, err := exec(asManager, c.pod, c.container, c.command...); err == nil || !strings.Contains(err.Error(), c.words) {
				t.Errorf("%+v: got %v, want the policy's refusal", c, err)
			}
			// The control may fail in the container, but it gets there.
			if _, err := exec(nil, c.pod, c.container, c.command...); err != nil && strings.Contains(err.Error(), "ValidatingAdmissionPolicy") {
				t.Errorf("%+v: an administrator is refused too: %v", c, err)
			}
		}
	})
	// That it can attach to its own is shown by the execution, which is Running.
	t.Run("it cannot attach to another", func(t *testing.T) {
		ns.Kubectl(t, "wait", "pod/"+other.Name, "--for=condition=Ready", "--timeout=2m")
		_, err := ns.TryKubectl("manager\n", "--kubeconfig", id.Kubeconfig, "attach", "-i", other.Name)
		if err == nil || !strings.Contains(err.Error(), "toolcell-manager-attaches") {
			t.Errorf("got %v, want the policy's refusal", err)
		}
		_, err = ns.TryKubectl("admin\n", "attach", "-i", other.Name)
		admitted(t, err)
		ns.Kubectl(t, "wait", "pod/"+other.Name, "--for=jsonpath={.status.phase}=Succeeded", "--timeout=2m")
		if got := ns.Kubectl(t, "logs", other.Name); got != "got admin\n" {
			t.Errorf("the Pod says %q", got)
		}
	})
}

func TestManagerCanWriteOnlyItsNetworkPolicies(t *testing.T) {
	t.Parallel()
	ns, ctx := harness.NewNamespace(t), t.Context()
	manager, admin := client.NewDryRunClient(managerIdentity(t).Client), client.NewDryRunClient(harness.Client(t))
	type policy = *networkingv1.NetworkPolicy
	changed := func(change func(policy)) policy {
		p := sandboxpod.DenyAll(ns.Name)
		change(p)
		return p
	}
	admitted(t, manager.Create(ctx, sandboxpod.DenyAll(ns.Name)))
	admitted(t, manager.Create(ctx, changed(func(p policy) {
		p.Name, p.Spec.Egress = "toolcell-allow-proxy", []networkingv1.NetworkPolicyEgressRule{{}}
		p.Spec.PodSelector = metav1.LabelSelector{MatchLabels: map[string]string{harness.SandboxLabel: "open"}}
	})))
	for name, change := range map[string]func(policy){
		"it cannot use another name": func(p policy) { p.Name = "web" },
		"it cannot select every Pod": func(p policy) { p.Spec.PodSelector = metav1.LabelSelector{} },
		"it cannot select by another label": func(p policy) {
			p.Spec.PodSelector = metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}}
		},
		"it cannot select Pods without the label": func(p policy) { p.Spec.PodSelector.MatchExpressions[0].Operator = metav1.LabelSelectorOpDoesNotExist },
		"it cannot allow ingress":                 func(p policy) { p.Spec.Ingress = []networkingv1.NetworkPolicyIngressRule{{}} },
		"it cannot open toolcell-deny-all":        func(p policy) { p.Spec.Egress = []networkingv1.NetworkPolicyEgressRule{{}} },
	} {
		t.Run(name, func(t *testing.T) {
			forbidden(t, manager.Create(ctx, changed(change)), "toolcell-manager-network-policies")
			admitted(t, admin.Create(ctx, changed(change)))
		})
	}
	t.Run("it cannot delete its own", func(t *testing.T) {
		own := sandboxpod.DenyAll(ns.Name)
		admitted(t, harness.Client(t).Create(ctx, own))
		forbidden(t, manager.Delete(ctx, own), "may not delete a NetworkPolicy")
		admitted(t, admin.Delete(ctx, own))
	})
	t.Run("it cannot rewrite another", func(t *testing.T) {
		other := changed(func(p policy) { p.Name = "web" })
		admitted(t, harness.Client(t).Create(ctx, other))
		forbidden(t, manager.Update(ctx, other), "toolcell-manager-network-policies")
		admitted(t, admin.Update(ctx, other))
	})
}
