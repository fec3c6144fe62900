package pod_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
)

func TestAStartNamesTheConfigMapsThatItCouldBeWaitingFor(t *testing.T) {
	pod := &corev1.Pod{Spec: corev1.PodSpec{Volumes: []corev1.Volume{{VolumeSource: corev1.VolumeSource{
		ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: "shop"}},
	}}}}}
	pod.Labels = map[string]string{sandboxpod.Label: sandboxpod.Closed}
	if obstacle := sandboxpod.Diagnose(pod); obstacle.Stuck() || !strings.Contains(obstacle.Message, "ConfigMap shop must exist") {
		t.Errorf("got %+v", obstacle)
	}
}
