package pod_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
)

const fullTool = `
sandbox: {image: python, command: [python3]}
script: private
inputSchema: {}
env: [{name: A, value: private}, {name: B, valueFrom: {secretKeyRef: {name: db, key: password}}}]
pod:
  nodeSelector: {pool: tools}
  tolerations: [{operator: Exists}]
  priorityClassName: low
  imagePullSecrets: [{name: pull}]
  requests: {cpu: 200m, memory: 64Mi}
  runAsUser: 1234
  seccompProfile: {localhostProfile: tight.json}
  data: [{mountPath: /data, persistentVolumeClaim: {claimName: db}}, {mountPath: /conf, configMap: {name: conf}}]
`

func TestAToolsPodIsRestrictedAndGuarded(t *testing.T) {
	evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
	if err != nil {
		t.Fatal(err)
	}
	tool := &v1alpha1.Tool{}
	overlay(t, &tool.Spec, fullTool)
	p, refusal := plan.ForTool(tool, plan.Policies{{Spec: v1alpha1.ToolPolicySpec{SeccompProfiles: []string{"tight.json"}}}})
	if refusal != nil {
		t.Fatal(refusal)
	}
	for _, delivery := range deliveries {
		s := settings(delivery)
		s.UserNamespaces = false // They relax the level.
		pod := s.ColdPod(&v1alpha1.ToolExecution{}, p)
		level := api.LevelVersion{Level: api.LevelRestricted, Version: api.LatestVersion()}
		if verdict := policy.AggregateCheckResults(evaluator.EvaluatePod(level, &pod.ObjectMeta, &pod.Spec)); !verdict.Allowed || s.Altered(pod, p.Shape) != nil {
			t.Errorf("%s: %s %v", delivery, verdict.ForbiddenDetail(), s.Altered(pod, p.Shape))
		}
		spec, c := pod.Spec, toolOf(&pod.Spec)
		if spec.NodeSelector["pool"] != "tools" || len(spec.Tolerations) != 1 || spec.PriorityClassName != "low" || spec.ImagePullSecrets[0].Name != "pull" ||
			c.Resources.Requests.Cpu().String() != "200m" || c.Resources.Requests.Memory().String() != "64Mi" ||
			*c.SecurityContext.RunAsUser != 1234 || *c.SecurityContext.RunAsGroup != 1234 || strings.Contains(pod.String(), "private") {
			t.Errorf("%s: got %v", delivery, pod)
		}
		for name, weaken := range map[string]func(*corev1.PodSpec){
			"a writable mount": func(s *corev1.PodSpec) { toolOf(s).VolumeMounts[3].ReadOnly = false },
			"a writable claim": func(s *corev1.PodSpec) { s.Volumes[3].PersistentVolumeClaim.ReadOnly = false },
			"another map":      func(s *corev1.PodSpec) { s.Volumes[4].ConfigMap.Name = "other" },
			"another Secret":   func(s *corev1.PodSpec) { toolOf(s).Env[len(c.Env)-1].ValueFrom.SecretKeyRef.Name = "other" },
			"another profile":  func(s *corev1.PodSpec) { *s.SecurityContext.SeccompProfile.LocalhostProfile = "other" },
		} {
			weakened := pod.DeepCopy()
			if weaken(&weakened.Spec); s.Altered(weakened, p.Shape) == nil {
				t.Errorf("%s: %s is accepted", delivery, name)
			}
		}
	}
}
