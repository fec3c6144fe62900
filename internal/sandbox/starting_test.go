package sandbox_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/toolcell/toolcell/internal/sandbox"
)

func TestAStartNamesTheConfigMapsThatItCouldBeWaitingFor(t *testing.T) {
	pod := &corev1.Pod{Spec: corev1.PodSpec{Volumes: []corev1.Volume{{VolumeSource: corev1.VolumeSource{
		ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: "shop"}},
	}}}}}
	if obstacle := sandbox.Diagnose(pod); obstacle.Stuck() || !strings.Contains(obstacle.Message, "ConfigMap shop must exist") {
		t.Errorf("got %+v", obstacle)
	}
}
