package pod

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// applyTool adds what only a registered Tool may ask for.
func applyTool(pod *corev1.Pod, settings *v1alpha1.PodSettings, secrets []v1alpha1.ToolEnvVar) {
	spec := &pod.Spec
	spec.NodeSelector, spec.Tolerations = settings.NodeSelector, settings.Tolerations
	spec.PriorityClassName, spec.ImagePullSecrets = settings.PriorityClassName, settings.ImagePullSecrets
	if profile := settings.SeccompProfile; profile != nil {
		spec.SecurityContext.SeccompProfile = &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeLocalhost, LocalhostProfile: &profile.LocalhostProfile}
	}
	for _, secret := range secrets {
		spec.Containers[0].Env = append(spec.Containers[0].Env, corev1.EnvVar{
			Name: secret.Name, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: secret.ValueFrom.SecretKeyRef.DeepCopy()},
		})
	}
	for i, data := range settings.Data {
		var source corev1.VolumeSource
		if claim := data.PersistentVolumeClaim; claim != nil {
			source.PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.ClaimName, ReadOnly: true}
		} else if data.ConfigMap != nil {
			source.ConfigMap = &corev1.ConfigMapVolumeSource{
				LocalObjectReference: corev1.LocalObjectReference{Name: data.ConfigMap.Name}, DefaultMode: new(int32(0o444)),
			}
		}
		mount(pod, corev1.VolumeMount{Name: fmt.Sprint("data-", i), MountPath: data.MountPath, ReadOnly: true}, source)
	}
}
