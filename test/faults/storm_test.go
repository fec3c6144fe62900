package faults

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

var (
	executions = flag.Int("executions", 40, "how many executions run among faults; every 40 bring one fault of each kind")
	seed       = flag.Uint64("seed", 1, "chooses the scripts, the order of the faults and their victims")
)

const poolSize = 3

// A source is one way in which an execution comes by its Pod. It prepares the namespace, and returns a function
// that makes an execution of a shell script.
type source func(*testing.T, *harness.Namespace) func(script string) *harness.Builder

var sources = []source{
	func(*testing.T, *harness.Namespace) func(string) *harness.Builder { return harness.Shell },
	// The pool is smaller than a wave, so faults also meet refills and calls that find it empty.
	func(t *testing.T, ns *harness.Namespace) func(string) *harness.Builder {
		t.Helper()
		tool := ns.CreateTool(t, harness.ShellTool().Timeout(120).Warm(poolSize))
		ns.WaitWarm(t, tool, poolSize)
		return func(script string) *harness.Builder { return harness.Call(tool).Script(script) }
	},
}

// call is an execution, and what it writes if it runs to its end. Its name is its marker.
type call struct {
	name, stdout, stderr string
	cancelled            bool
}

// storm is a run of executions among faults.
type storm struct {
	ns       *harness.Namespace
	witness  *harness.Witness
	random   *rand.Rand
	builders []func(string) *harness.Builder
	calls    []call
	deleted  map[types.UID]bool
}

func TestPromisesHoldAmongFaults(t *testing.T) {
	ns := harness.NewNamespace(t)
	s := &storm{ns: ns, witness: ns.Witness(t), random: rand.New(rand.NewPCG(*seed, 0)), deleted: map[types.UID]bool{}}
	for _, prepare := range sources {
		s.builders = append(s.builders, prepare(t, ns))
	}
	node := ns.Faults(t)
	type fault struct {
		name   string
		inject func()
	}
	schedule := slices.Repeat([]fault{
		{"SIGKILL to the leader", func() { node.KillLeader(t, "KILL") }},
		{"SIGTERM to the leader", func() { node.KillLeader(t, "TERM") }},
		{"restart of the API server", func() { node.Restart(t, "kube-apiserver") }},
		{"restart of the kubelet", func() { node.Restart(t, "kubelet") }},
		{"deletion of Pods", func() { s.deletePods(t) }},
	}, max(*executions/40, 1))
	s.random.Shuffle(len(schedule), func(i, j int) { schedule[i], schedule[j] = schedule[j], schedule[i] })

	// A fault comes when one execution of its wave has just begun to run, while the others are at every other stage.
	for i, f := range schedule {
		first := s.create(t, i+int(*seed%2), 5, false)
		for len(s.calls) < *executions*(i+1)/len(schedule) {
			s.create(t, len(s.calls), s.random.IntN(4), s.random.IntN(8) == 0)
		}
		s.witness.Await(t, started(first))
		t.Logf("seed %d, after %d executions: %s", *seed, len(s.calls), f.name)
		f.inject()
	}

	var finished []*v1alpha1.ToolExecution
	for _, c := range s.calls {
		finished = append(finished, ns.Wait(t, c.name))
	}
	// The witness's log is in order, so once it shows this start it shows all the others. The namespace's
	// clean-up checks that no Pod is left.
	harness.Expect(t, ns.Run(t, harness.Shell(s.witness.Announcement("last")))).Completed()
	seen := s.witness.Await(t, func(seen map[string]harness.Sighting) error {
		return errors.Join(started("last")(seen), allEnded(seen))
	})

	outcomes, starts := map[string]int{}, map[v1alpha1.Start]int{}
	for i, c := range s.calls {
		status := &finished[i].Status
		outcomes[fmt.Sprintf("%s/Started=%s/seen=%d", status.Reason, startedCondition(status), len(seen[c.name].Starts))]++
		if status.Receipt != nil {
			starts[status.Receipt.Start]++
		}
		if err := s.judge(c, status, len(seen[c.name].Starts)); err != nil {
			t.Errorf("%s is %s (%s): %v", c.name, status.Reason, status.Message, err)
		}
	}
	t.Logf("%d executions, %d faults, %d Pods deleted: %v, %v", len(s.calls), len(schedule), len(s.deleted), outcomes, starts)
	if starts[v1alpha1.StartWarm] == 0 || starts[v1alpha1.StartCold] == 0 {
		t.Errorf("want both warm and cold starts, got %v", starts)
	}
	for tool := range strings.FieldsSeq(ns.Kubectl(t, "get", "tools", "-o=jsonpath={.items[*].metadata.name}")) {
		ns.WaitWarm(t, tool, poolSize)
	}
}

// create starts a script that writes to both streams for about the given time, and returns its name.
func (s *storm) create(t *testing.T, source, seconds int, cancel bool) string {
	t.Helper()
	c := call{name: fmt.Sprintf("call-%d", len(s.calls)), cancelled: cancel}
	script := s.witness.Announcement(c.name)
	for step := range 2*seconds + 1 {
		lines := 1 + s.random.IntN(400)
		script += fmt.Sprintf("seq %d; printf 'é\\t%s %d' >&2; sleep 0.5\n", lines, c.name, step)
		c.stdout += numbers(lines)
		c.stderr += fmt.Sprintf("é\t%s %d", c.name, step)
	}
	b := s.builders[source%len(s.builders)](script).Timeout(120)
	b.Name = c.name
	harness.Eventually(t, func() error {
		_, err := s.ns.TryCreate(t, b)
		return client.IgnoreAlreadyExists(err)
	})
	if cancel {
		harness.Eventually(t, func() error { return cancelExecution(t, s.ns, c.name) })
	}
	s.calls = append(s.calls, c)
	return c.name
}

// deletePods deletes one running Pod with its grace period, one without, one that has yet to start, and one that
// waits in a pool.
func (s *storm) deletePods(t *testing.T) {
	t.Helper()
	var pods corev1.PodList
	harness.Eventually(t, func() error {
		return harness.Client(t).List(t.Context(), &pods, client.InNamespace(s.ns.Name), client.HasLabels{harness.SandboxLabel})
	})
	// A generator of its own, since the number of Pods differs between runs of one seed.
	victims := rand.New(rand.NewPCG(s.random.Uint64(), 0))
	victims.Shuffle(len(pods.Items), func(i, j int) { pods.Items[i], pods.Items[j] = pods.Items[j], pods.Items[i] })
	for _, kind := range []struct {
		owner   string
		running bool
		grace   int64
	}{{"ToolExecution", true, 0}, {"ToolExecution", true, 30}, {"ToolExecution", false, 0}, {"Tool", true, 0}} {
		i := slices.IndexFunc(pods.Items, func(pod corev1.Pod) bool {
			return !s.deleted[pod.UID] && metav1.GetControllerOf(&pod).Kind == kind.owner && toolHasStarted(&pod) == kind.running
		})
		if i < 0 {
			continue
		}
		s.deleted[pods.Items[i].UID] = true
		harness.Eventually(t, func() error {
			return client.IgnoreNotFound(harness.Client(t).Delete(t.Context(), &pods.Items[i], client.GracePeriodSeconds(kind.grace)))
		})
	}
}

// judge holds a finished execution against the promises.
func (s *storm) judge(c call, status *v1alpha1.ToolExecutionStatus, starts int) error {
	podDeleted := status.Receipt != nil && s.deleted[types.UID(status.Receipt.PodUID)]
	excused := c.cancelled && status.Reason == v1alpha1.ReasonCancelled ||
		podDeleted && slices.Contains([]v1alpha1.Reason{v1alpha1.ReasonLost, v1alpha1.ReasonKilled, v1alpha1.ReasonEvicted}, status.Reason)
	completed := status.Reason == v1alpha1.ReasonCompleted
	switch {
	case starts > 1:
		return fmt.Errorf("it started %d times", starts)
	case starts > 0 && startedCondition(status) == metav1.ConditionFalse:
		return errors.New("it says Started=False, but the witness saw it start")
	case starts == 0 && (completed || status.Stdout != ""):
		return errors.New("it has a result, but the witness never saw it")
	case !completed && !excused:
		return fmt.Errorf("nothing done to it explains that (cancelled: %t, Pod deleted: %t)", c.cancelled, podDeleted)
	case !strings.HasPrefix(c.stdout, status.Stdout) || !strings.HasPrefix(c.stderr, status.Stderr):
		return fmt.Errorf("it has output that the script does not write: stdout %q, stderr %q", status.Stdout, status.Stderr)
	case completed && (status.Stdout != c.stdout || status.Stderr != c.stderr):
		return fmt.Errorf("it has %d of %d bytes of stdout, and %d of %d of stderr", len(status.Stdout), len(c.stdout), len(status.Stderr), len(c.stderr))
	}
	return nil
}

func startedCondition(status *v1alpha1.ToolExecutionStatus) metav1.ConditionStatus {
	if condition := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionStarted); condition != nil {
		return condition.Status
	}
	return ""
}

func cancelExecution(t *testing.T, ns *harness.Namespace, name string) error {
	t.Helper()
	execution := &v1alpha1.ToolExecution{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: name}}
	return harness.Client(t).Patch(t.Context(), execution, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"cancel":true}}`)))
}

// numbers is the output of seq.
func numbers(last int) string {
	var text strings.Builder
	for i := range last {
		fmt.Fprintln(&text, i+1)
	}
	return text.String()
}
