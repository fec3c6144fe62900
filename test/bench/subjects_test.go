package bench

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"

	"github.com/toolcell/toolcell/api/v1alpha1"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/test/harness"
)

// What is measured: one call of python3 -c 'print(6*7)', from the client's create until it holds the checked output.
const code, answer = "print(6*7)", "42\n"

// sample is when a client saw each stage, counted from its create, and the tool's own run time.
type sample struct{ created, running, total, tool time.Duration }

// subject makes one call.
type subject func(context.Context) (sample, error)

// stage is a namespace, and clients without a rate limit.
type stage struct {
	*harness.Namespace
	client client.WithWatch
	core   *kubernetes.Clientset
}

func newStage(b *testing.B) stage {
	b.Helper()
	s := stage{Namespace: harness.NewNamespace(b)}
	rest, err := config.GetConfig()
	if err == nil {
		s.core, err = kubernetes.NewForConfig(rest)
	}
	if err == nil {
		s.client, err = client.NewWithWatch(rest, client.Options{Scheme: harness.Client(b).Scheme()})
	}
	if err != nil {
		b.Fatal(err)
	}
	return s
}

// follow creates an object and watches it until done says so.
func follow[T client.Object](ctx context.Context, s stage, object T, list client.ObjectList, done func(T) bool) (created time.Time, _ error) {
	object.SetNamespace(s.Name)
	object.SetGenerateName("bench-")
	if err := s.client.Create(ctx, object); err != nil {
		return created, err
	}
	created = time.Now()
	events, err := s.client.Watch(ctx, list, client.InNamespace(s.Name), client.MatchingFields{"metadata.name": object.GetName()},
		&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: object.GetResourceVersion()}})
	if err != nil {
		return created, err
	}
	defer events.Stop()
	for event := range events.ResultChan() {
		if latest, ok := event.Object.(T); ok && done(latest) {
			return created, nil
		}
	}
	return created, errors.New("the watch ended")
}

// tool registers a Tool, and returns its name.
func (s stage) tool(b *testing.B, warm int32, network *v1alpha1.Network) string {
	b.Helper()
	tool := harness.PythonTool().Warm(warm)
	tool.Spec.Sandbox.Network = network
	return s.CreateTool(b, tool)
}

func printsTheAnswer(status *v1alpha1.ToolExecutionStatus) bool { return status.Stdout == answer }

// call calls a Tool. It fails unless the start is of the kind wanted, if one is.
func (s stage) call(tool string, wanted v1alpha1.Start) subject {
	return s.callWith(tool, v1alpha1.Call{Args: []string{"-c", code}}, wanted, printsTheAnswer)
}

func (s stage) callWith(tool string, call v1alpha1.Call, wanted v1alpha1.Start, isRight func(*v1alpha1.ToolExecutionStatus) bool) subject {
	return s.execute(v1alpha1.ToolExecutionSpec{ToolRef: &v1alpha1.ToolReference{Name: tool}, Call: call}, wanted, isRight)
}

func (s stage) execute(spec v1alpha1.ToolExecutionSpec, wanted v1alpha1.Start, isRight func(*v1alpha1.ToolExecutionStatus) bool) subject {
	return func(ctx context.Context) (got sample, _ error) {
		execution := &v1alpha1.ToolExecution{Spec: *spec.DeepCopy()}
		var status v1alpha1.ToolExecutionStatus
		began := time.Now()
		created, err := follow(ctx, s, execution, &v1alpha1.ToolExecutionList{}, func(e *v1alpha1.ToolExecution) bool {
			if status = e.Status; status.StartTime != nil && got.running == 0 {
				got.running = time.Since(began)
			}
			return status.Finished()
		})
		if err != nil || !isRight(&status) || (wanted != "" && status.Receipt.Start != wanted) {
			return got, errors.Join(err, fmt.Errorf("execution %s: %+v", execution.Name, status))
		}
		got.created, got.total, got.tool = created.Sub(began), time.Since(began), time.Duration(status.Usage.DurationMillis)*time.Millisecond
		return got, nil
	}
}

// barePod is the reference: a hardened Pod with a sandbox's limits, under a deny-all policy. The client
// creates it, waits for it to end, and reads its log. Its deletion is not timed.
func (s stage) barePod(b *testing.B) subject {
	b.Helper()
	policy := sandboxpod.DenyAll(s.Name)
	policy.Name, policy.Spec.PodSelector = "bare", metav1.LabelSelector{MatchLabels: map[string]string{"bare": "true"}}
	if err := s.client.Create(b.Context(), policy); err != nil {
		b.Fatal(err)
	}
	return func(ctx context.Context) (got sample, _ error) {
		pod := hardenedPod()
		began := time.Now()
		created, err := follow(ctx, s, pod, &corev1.PodList{}, func(p *corev1.Pod) bool {
			return p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed
		})
		if err != nil {
			return got, err
		}
		log, err := s.core.CoreV1().Pods(s.Name).GetLogs(pod.Name, &corev1.PodLogOptions{}).DoRaw(ctx)
		if err != nil || string(log) != answer {
			return got, errors.Join(err, fmt.Errorf("Pod %s printed %q", pod.Name, log))
		}
		got.created, got.total = created.Sub(began), time.Since(began)
		return got, s.client.Delete(ctx, pod)
	}
}

func hardenedPod() *corev1.Pod {
	amounts := func(cpu string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse("256Mi")}
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"bare": "true"}},
		Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever, AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false),
			Containers: []corev1.Container{{
				Name: "tool", Image: harness.PythonImage, Command: []string{"python3", "-c", code},
				Resources: corev1.ResourceRequirements{Limits: amounts("500m"), Requests: amounts("50m")},
				SecurityContext: &corev1.SecurityContext{
					RunAsNonRoot: new(true), RunAsUser: new(int64(65532)), RunAsGroup: new(int64(65532)),
					AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
					Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
					SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
				},
			}},
		},
	}
}

// statusWrite times one write to the status of an execution that has finished, for the floor.
func (s stage) statusWrite(b *testing.B) subject {
	b.Helper()
	execution := s.Run(b, harness.Shell("true"))
	return func(ctx context.Context) (sample, error) {
		began := time.Now()
		execution.Status.Stdout = began.String()
		err := s.client.Status().Update(ctx, execution)
		return sample{total: time.Since(began)}, err
	}
}
