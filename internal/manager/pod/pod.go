package pod

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// deadlineSlack is what a Pod's deadline leaves after the tool's timeout, for the result to be collected.
const deadlineSlack = time.Minute

// Settings are the manager's share of a Pod.
type Settings struct {
	RunnerImage string
	Delivery    Delivery
	// PullSecrets name Secrets, in each execution's namespace, for a runner image in a private registry.
	PullSecrets []string
	// Each Pod gets a UID and GID of its own from FirstUID to LastUID, since Linux counts processes per UID.
	// A namespace may have a range of its own.
	FirstUID, LastUID int64
	// UserNamespaces sets hostUsers: false.
	UserNamespaces bool
	// ProtectCalls asks autoscalers not to evict a Pod that serves a call.
	ProtectCalls bool
	// Namespace is the manager's own and the proxy's. Nothing runs there.
	Namespace string
	// KubeletPort is the port of its node that a Pod must not reach to be sealed, or 0 to waive that.
	KubeletPort uint16
	// WarmLifetime is how long a warm Pod may wait for a call.
	WarmLifetime time.Duration
}

// Hash changes whenever a Pod for the shape would.
func (s Settings) Hash(shape plan.Shape) string {
	// Every decision before a commit needs this, and protobuf encodes a Pod many times faster than JSON does.
	spec, err := s.pod("", "", shape, 0).Marshal()
	if err != nil {
		panic(err) // A Pod always encodes.
	}
	return wire.Sum(fmt.Append(spec, s.FirstUID, s.LastUID, s.KubeletPort, s.WarmLifetime, " ", shape.Revision))[:16]
}

// ColdPod is the Pod for one execution or session. Its spec holds nothing of the call.
func (s Settings) ColdPod(holder Holder, p *plan.Plan) *corev1.Pod {
	pod := s.pod(holder.GetNamespace(), PodName(holder), p.Shape, timeNeeded(holder, p))
	pod.Annotations[ShapeKey] = s.Hash(p.Shape)
	assign(pod, holder)
	s.protect(pod)
	return pod
}

func (s Settings) pod(namespace, name string, shape plan.Shape, lifetime time.Duration) *corev1.Pod {
	settings := ptr.Deref(shape.Pod, v1alpha1.PodSettings{})
	id := s.identityOf(namespace+"/"+name, shape)
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace,
			Name:      name,
			// A mesh would add a sidecar that has a network and an identity.
			Labels: map[string]string{
				Label:                          labelFor(shape),
				"app.kubernetes.io/managed-by": "toolcell",
				"sidecar.istio.io/inject":      "false",
				"istio.io/dataplane-mode":      "none",
				"kuma.io/sidecar-injection":    "disabled",
			},
			Annotations: map[string]string{
				"linkerd.io/inject":                       "disabled",
				"consul.hashicorp.com/connect-inject":     "false",
				"kubectl.kubernetes.io/default-container": Container,
			},
		},
		Spec: corev1.PodSpec{
			RestartPolicy:                 corev1.RestartPolicyNever,
			ActiveDeadlineSeconds:         deadline(lifetime),
			TerminationGracePeriodSeconds: new(int64(1)),
			AutomountServiceAccountToken:  new(false),
			EnableServiceLinks:            new(false),
			DNSPolicy:                     corev1.DNSNone,
			DNSConfig:                     &corev1.PodDNSConfig{Nameservers: []string{"127.0.0.1"}},
			SecurityContext:               id.ofPod(),
			Containers: []corev1.Container{{
				Name:       Container,
				Image:      shape.Image,
				Command:    []string{wire.Runner},
				WorkingDir: wire.WorkDir,
				Stdin:      true,
				Env: []corev1.EnvVar{{Name: wire.PodUIDVariable, ValueFrom: &corev1.EnvVarSource{
					FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "metadata.uid"},
				}}, {Name: wire.HomeVariable, Value: wire.HomeDir}},
				Resources: *shape.Resources.Tool.DeepCopy(),
				// Never the log's end, which holds the tool's output.
				TerminationMessagePath:   wire.TerminationLog,
				TerminationMessagePolicy: corev1.TerminationMessageReadFile,
				SecurityContext:          id.ofContainer(),
			}},
		},
	}
	mount(pod, corev1.VolumeMount{Name: "work", MountPath: wire.WorkDir, SubPath: wire.OwnedWork}, workVolume(shape.Limits))
	for _, scratch := range []corev1.VolumeMount{{Name: "tmp", MountPath: "/tmp"}, {Name: "shm", MountPath: sharedMemoryPath(shape)}} {
		mount(pod, scratch, inMemory(shape.Limits.ScratchBytes))
	}
	for i, path := range shape.ScratchPaths {
		mount(pod, corev1.VolumeMount{Name: scratchVolume(i), MountPath: path, SubPath: wire.OwnedWork}, inMemory(shape.Limits.ScratchBytes))
	}
	applyTool(pod, settings.DeepCopy(), shape.Secrets)
	s.addSetup(pod, shape)
	s.deliver(pod)
	if shape.RuntimeClassName != "" {
		pod.Spec.RuntimeClassName = &shape.RuntimeClassName
	}
	if s.UserNamespaces {
		pod.Spec.HostUsers = new(false)
	}
	for _, secret := range s.PullSecrets {
		pod.Spec.ImagePullSecrets = append(pod.Spec.ImagePullSecrets, corev1.LocalObjectReference{Name: secret})
	}
	return pod
}

func scratchVolume(index int) string { return fmt.Sprint("scratch-", index) }

func deadline(lifetime time.Duration) *int64 { return new(int64((lifetime + deadlineSlack).Seconds())) }

// mount adds a volume to a Pod that has only the tool's container.
func mount(pod *corev1.Pod, at corev1.VolumeMount, source corev1.VolumeSource) {
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: at.Name, VolumeSource: source})
	pod.Spec.Containers[0].VolumeMounts = append(pod.Spec.Containers[0].VolumeMounts, at)
}

func inMemory(bytes int64) corev1.VolumeSource {
	return corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{
		Medium: corev1.StorageMediumMemory, SizeLimit: resource.NewQuantity(bytes, resource.BinarySI),
	}}
}

// onDisk is where a file's pages can be dropped, and where a volume costs the kubelet no mount.
func onDisk() corev1.VolumeSource {
	return corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
}

// workVolume, on disk, has a size that the kubelet enforces only late, by eviction. The runner is quicker.
func workVolume(limits wire.Limits) corev1.VolumeSource {
	if limits.DiskBytes == 0 {
		return inMemory(limits.ScratchBytes)
	}
	volume := onDisk()
	volume.EmptyDir.SizeLimit = resource.NewQuantity(limits.DiskBytes, resource.BinarySI)
	return volume
}

// sharedMemoryPath hides /dev/shm from gVisor's shim, which replaces a mount of exactly that name by one without a size.
func sharedMemoryPath(shape plan.Shape) string {
	if shape.RuntimeClassName != "" {
		return "/dev/shm/"
	}
	return "/dev/shm"
}
