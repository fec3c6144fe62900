package pod_test

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
)

func buildWithDisk(t *testing.T, disk v1alpha1.Size) (*corev1.Pod, *plan.Plan) {
	e := &v1alpha1.ToolExecution{Spec: v1alpha1.ToolExecutionSpec{ToolRef: &v1alpha1.ToolReference{Name: "py"}}}
	tool := &v1alpha1.Tool{Spec: v1alpha1.ToolSpec{Sandbox: v1alpha1.Sandbox{Image: "python", Command: []string{"python3"}, Limits: &v1alpha1.Limits{Disk: disk}}}}
	p, refusal := plan.For(e, tool, nil)
	if refusal != nil {
		t.Fatal(refusal)
	}
	return settings(sandboxpod.ImageVolume).ColdPod(e, p), p
}

func TestOnlyWorkIsOnTheDiskAndTheSchedulerKnowsOfIt(t *testing.T) {
	for disk, want := range map[v1alpha1.Size]string{
		"":    `work: "Memory" 64Mi, tmp: "Memory" 64Mi, storage: 16Mi to 64Mi`,
		"1Gi": `work: "" 1Gi, tmp: "Memory" 64Mi, storage: 1040Mi to 1088Mi`,
	} {
		pod, p := buildWithDisk(t, disk)
		var got string
		for _, name := range []string{"work", "tmp"} {
			volume := pod.Spec.Volumes[slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == name })].EmptyDir
			got += fmt.Sprintf("%s: %q %v, ", name, volume.Medium, volume.SizeLimit)
		}
		resources := toolOf(&pod.Spec).Resources
		got += fmt.Sprint("storage: ", resources.Requests.StorageEphemeral(), " to ", resources.Limits.StorageEphemeral())
		if altered := settings(sandboxpod.ImageVolume).Altered(pod, p.Shape); got != want || altered != nil {
			t.Errorf("got %s and %v, want %s", got, altered, want)
		}
	}
}

func TestOnlyAnEvictionForAWorkVolumeOnDiskIsOutOfDisk(t *testing.T) {
	for _, c := range []struct {
		disk    v1alpha1.Size
		message string
		want    v1alpha1.Reason
	}{
		{"1Gi", `Usage of EmptyDir volume "work" exceeds the limit "1Gi". `, v1alpha1.ReasonOutOfDisk},
		{"1Gi", "The node was low on resource: ephemeral-storage. ", v1alpha1.ReasonEvicted},
		{"", `Usage of EmptyDir volume "work" exceeds the limit "64Mi". `, v1alpha1.ReasonEvicted},
	} {
		pod, p := buildWithDisk(t, c.disk)
		pod.Status = corev1.PodStatus{Phase: corev1.PodFailed, Reason: "Evicted", Message: c.message}
		if got := sandboxpod.Stopped(pod, p); got == nil || got.Reason != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
