package pod

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/toolcell/toolcell/internal/manager/plan"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// addSetup adds the container of package setup to a Pod that has only the tool's, and gives the tool what that one makes.
func (s Settings) addSetup(pod *corev1.Pod, shape plan.Shape) {
	setup := corev1.Container{
		Name:            setupContainer,
		Image:           s.RunnerImage,
		ImagePullPolicy: corev1.PullIfNotPresent,
		Command:         []string{"/runner", wire.SetupRole},
		VolumeMounts:    []corev1.VolumeMount{{Name: "work", MountPath: wire.WorkDir}, {Name: "setup", MountPath: wire.SetupDir}},
		Resources:       *shape.Resources.Setup.DeepCopy(),
		SecurityContext: pod.Spec.Containers[0].SecurityContext.DeepCopy(),
		// Its log holds nothing but an error.
		TerminationMessagePath:   corev1.TerminationMessagePathDefault,
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
	for i := range shape.ScratchPaths {
		setup.VolumeMounts = append(setup.VolumeMounts, corev1.VolumeMount{Name: scratchVolume(i), MountPath: path.Join(wire.ScratchVolumes, scratchVolume(i))})
	}

	mount(pod, corev1.VolumeMount{Name: runnerVolume, MountPath: wire.RunnerDir, ReadOnly: true},
		corev1.VolumeSource{Image: &corev1.ImageVolumeSource{Reference: s.RunnerImage, PullPolicy: corev1.PullIfNotPresent}})
	mount(pod, corev1.VolumeMount{Name: "setup", MountPath: wire.SetupDir, ReadOnly: true}, onDisk())
	mountInEtc(&pod.Spec.Containers[0], wire.PasswdFile)
	mountInEtc(&pod.Spec.Containers[0], wire.GroupFile)
	if shape.Networked {
		mountInEtc(&pod.Spec.Containers[0], wire.AddressOrderFile)
	}

	if s.Delivery == InitContainer || shape.Resources.SetupFirst {
		setup.Resources = *shape.Resources.Tool.DeepCopy()
		pod.Spec.InitContainers = []corev1.Container{setup}
		return
	}
	// The admission policy pins this hook. The kubelet starts containers in their order.
	setup.Command = append(setup.Command, wire.StayFlag)
	setup.Lifecycle = &corev1.Lifecycle{PostStart: &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{"/runner", wire.AwaitSetupRole}}}}
	pod.Spec.Containers = slices.Insert(pod.Spec.Containers, 0, setup)
}

// setupOf is nil only for a Pod that admission has altered.
func setupOf(pod *corev1.Pod) *corev1.Container {
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		if i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == setupContainer }); i >= 0 {
			return &containers[i]
		}
	}
	return nil
}

// mountInEtc puts a file of the setup over the image's, unless the Tool mounts data of its own there.
func mountInEtc(tool *corev1.Container, file string) {
	at := path.Join("/etc", file)
	if !slices.ContainsFunc(tool.VolumeMounts, func(m corev1.VolumeMount) bool { return strings.HasPrefix(at+"/", m.MountPath+"/") }) {
		tool.VolumeMounts = append(tool.VolumeMounts, corev1.VolumeMount{Name: "setup", SubPath: file, MountPath: at, ReadOnly: true})
	}
}
