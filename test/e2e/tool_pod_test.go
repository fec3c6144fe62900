package e2e

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

func TestFunctionReadsItsSecret(t *testing.T) {
	t.Parallel()
	const token = "made-up-$(HOME)-token"
	ns := harness.NewNamespace(t, restricted)
	ns.Kubectl(t, "create", "secret", "generic", "api", "--from-literal=token="+token)
	// The runner has a value of its own for USER, which the Secret must outrank.
	tool := harness.ShellTool().Function(harness.ShellHold + `echo "$PLAIN"; printf %s "$USER" | sha256sum`).InputSchema(anyObject).Timeout(300)
	tool.Spec.Env = []v1alpha1.ToolEnvVar{{Name: "PLAIN", Value: "$$ $(USER)"}, {Name: "USER", ValueFrom: &v1alpha1.EnvSource{
		SecretKeyRef: corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: "api"}, Key: "token"},
	}}}
	held := ns.Hold(t, harness.Call(ns.CreateTool(t, tool)).Input("{}"))
	execution := held.Release(t)
	harness.Expect(t, execution).Completed().Stdout("$$ $(USER)\n"+harness.Sum([]byte(token))+"  -\n").
		That(ptr.Deref(execution.Status.Receipt.HadSecret, false), "a receipt that says hadSecret")
	if strings.Contains(held.Pod.String()+ns.Kubectl(t, "get", "tex,tools,events", "-o=json"), token) {
		t.Error("the Secret's value can be read outside the Secret")
	}
}

func TestDataIsReadOnly(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	ns.Kubectl(t, "create", "configmap", "data", "--from-literal=a=from the map\n")
	size := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Mi")}
	modes := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	harness.CreateForTest(t, &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: ns.Name}, Spec: corev1.PersistentVolumeSpec{
		Capacity: size, AccessModes: modes, StorageClassName: ns.Name,
		PersistentVolumeSource: corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{
			Path: "/var/lib/kubelet/toolcell-test/" + ns.Name, Type: new(corev1.HostPathDirectoryOrCreate),
		}},
	}})
	harness.CreateForTest(t, &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: "data"}, Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: modes, StorageClassName: &ns.Name, Resources: corev1.VolumeResourceRequirements{Requests: size},
	}})
	// The control writes to the claim and opens it to everyone, so that only the mount can stop the tool.
	writer := harness.BarePod(harness.BusyboxImage, "sh", "-ec", "echo from the claim >/claim/a; chmod 777 /claim /claim/a")
	writer.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/claim"}}
	writer.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"},
	}}}
	ns.Control(t, writer)

	tool := ns.CreateTool(t, harness.ShellTool().Pod(v1alpha1.PodSettings{Data: []v1alpha1.DataVolume{
		{MountPath: "/map", ConfigMap: &v1alpha1.ConfigMapReference{Name: "data"}},
		{MountPath: "/claim", PersistentVolumeClaim: &v1alpha1.ClaimReference{ClaimName: "data"}},
	}}))
	harness.Expect(t, ns.Run(t, harness.Call(tool).Script("touch /map/b /claim/b; echo changed >/claim/a; cat /map/a /claim/a"))).
		Completed().Stdout("from the map\nfrom the claim\n").
		StderrHas("/map/b: Read-only").StderrHas("/claim/b: Read-only").StderrHas("/claim/a: Read-only")
}

func TestPodSettingsReachThePod(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t, restricted)
	harness.CreateForTest(t, &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: ns.Name}, Value: 7, PreemptionPolicy: new(corev1.PreemptNever)})
	settings := v1alpha1.PodSettings{
		NodeSelector:      map[string]string{corev1.LabelOSStable: "linux"},
		Tolerations:       []corev1.Toleration{{Key: "sandboxes", Operator: corev1.TolerationOpExists}},
		PriorityClassName: ns.Name,
		ImagePullSecrets:  []corev1.LocalObjectReference{{Name: "registry"}},
		Requests:          &v1alpha1.Requests{CPU: "20m", Memory: "48Mi"},
		RunAsUser:         new(int64(4321)),
	}
	held := ns.Hold(t, harness.Call(ns.CreateTool(t, harness.ShellTool().Pod(settings).Timeout(300))).Script(harness.ShellHold+"id -u; id -g"))
	spec := held.Pod.Spec
	requests := spec.Containers[1].Resources.Requests
	harness.Expect(t, held.Release(t)).Completed().Stdout("4321\n4321\n").
		That(spec.NodeSelector[corev1.LabelOSStable] == "linux", "the node selector, not %v", spec.NodeSelector).
		That(slices.Contains(spec.Tolerations, settings.Tolerations[0]), "the toleration, not %v", spec.Tolerations).
		That(*spec.Priority == 7, "the class's priority, not %d", *spec.Priority).
		That(slices.Contains(spec.ImagePullSecrets, settings.ImagePullSecrets[0]), "the pull secret, not %v", spec.ImagePullSecrets).
		That(requests.Cpu().String() == "20m" && requests.Memory().String() == "48Mi", "the requests, not %v", requests)
}
