package simulation

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/internal/sandbox/runner"
)

const lastingArgument = "--last"

// container holds a real runner.Server, and is the sandbox in which that runs make-believe tools.
type container struct {
	world    *world
	pod      *corev1.Pod
	instance string
	stdin    *io.PipeWriter
	ctx      context.Context
	cancel   context.CancelFunc
	// frozen stops it from hearing or doing anything, and unreachable refuses every attach to it.
	frozen, unreachable bool
	// notReady keeps the kubelet from correcting markNotReady.
	notReady bool

	mu          sync.Mutex
	log         bytes.Buffer
	seal        *wire.Seal
	sealChanged chan struct{}
	preload     *preload
	tool        *tool
	session     *openSession
}

// kubelet moves a Pod one stage on: it starts the container, reports it, seals it, and lets its preload and its tool finish.
func (w *world) kubelet(pod *corev1.Pod) {
	c, known := w.containers[pod.UID], sandboxpod.ToolStatus(pod).State
	report := func(state corev1.ContainerState, ready corev1.ConditionStatus) {
		edit(w, pod, func(p *corev1.Pod) {
			p.Status.PodIP, p.Status.HostIP, p.Status.StartTime = "10.0.0.2", "10.0.0.1", &p.CreationTimestamp
			p.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: sandboxpod.Container, State: state}}
			p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: ready, LastTransitionTime: metav1.Now()}}
		})
	}
	switch {
	case len(w.nodes) > 0 && pod.Spec.NodeName == "":
		w.bind(pod)
	case imageOf(pod) == w.neverStarts, w.isFrozen(pod.Spec.NodeName):
	case w.noImageVolumes && hasImageVolume(pod):
		if known.Waiting == nil {
			report(corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CreateContainerError", Message: "mkdir: no such file"}}, corev1.ConditionFalse)
		}
	case c == nil:
		w.startContainer(pod)
	case c.frozen || c.notReady:
	case c.ctx.Err() != nil:
		if known.Terminated == nil {
			report(corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 137}}, corev1.ConditionFalse)
		}
	case known.Running == nil || pod.Status.Conditions[0].Status != corev1.ConditionTrue:
		report(corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}}, corev1.ConditionTrue)
	case c.seal != nil && !c.seal.Sealed:
		c.mu.Lock()
		close(c.sealChanged)
		c.seal, c.sealChanged = &wire.Seal{Sealed: true}, make(chan struct{})
		c.mu.Unlock()
		synctest.Wait()
	case c.preload != nil && !c.preload.done:
		c.finishPreload()
	case c.session != nil:
		c.session.finishCalls(false)
	case c.tool != nil && !slices.Contains(c.tool.Argv, lastingArgument):
		c.finishTool()
	}
}

func (w *world) startContainer(pod *corev1.Pod) {
	c := &container{world: w, pod: pod, instance: fmt.Sprint("instance-", w.rand.Uint32())}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	var stdin *io.PipeReader
	stdin, c.stdin = io.Pipe()
	w.locked(func() { w.containers[pod.UID] = c })
	go func() {
		(&runner.Server{Instance: c.instance, PodUID: string(pod.UID), Sandbox: c}).Serve(c.ctx, stdin, c)
		c.cancel()
		stdin.Close()
	}()
	synctest.Wait()
}

func (c *container) kill() {
	c.cancel()
	synctest.Wait()
}

// markNotReady is what the node controller does once a node has stopped reporting.
func (c *container) markNotReady() {
	c.notReady = true
	edit(c.world, current(c.world, c.pod), func(p *corev1.Pod) {
		p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()}}
	})
}

// Write is the runner's stdout, which goes to the log and to every attach.
func (c *container) Write(p []byte) (int, error) {
	if c.ctx.Err() != nil {
		return 0, io.ErrClosedPipe
	}
	c.mu.Lock()
	c.log.Write(p)
	c.mu.Unlock()
	c.world.locked(func() {
		for _, a := range c.world.attaches {
			if a.container == c {
				a.toManager = append(a.toManager, bytes.Clone(p))
			}
		}
	})
	return len(p), nil
}

func (c *container) CheckSeal(wire.SealOrder) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.seal, c.sealChanged = &wire.Seal{}, make(chan struct{})
}

func (c *container) Seal() (*wire.Seal, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.seal, c.sealChanged
}

func (c *container) Prepare(ctx context.Context, job *wire.Job, emit runner.Emit) (runner.PreparedJob, wire.Stop) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tool = &tool{Job: job, container: c, ctx: ctx, emit: emit, finish: make(chan struct{}, 1)}
	return c.tool, wire.Stop{}
}

func (c *container) finishTool() {
	select {
	case c.tool.finish <- struct{}{}:
	default:
	}
	synctest.Wait()
}

// tool prints its script, and leaves that in a file too.
type tool struct {
	*wire.Job
	container *container
	ctx       context.Context
	emit      runner.Emit
	finish    chan struct{}
}

func (t *tool) file(name string) string {
	if i := slices.IndexFunc(t.Files, func(f wire.File) bool { return f.Name == name }); i >= 0 {
		return string(t.Files[i].Data)
	}
	return ""
}

func (t *tool) script() string {
	if t.Script == "" {
		return t.Argv[1]
	}
	return t.file(t.Script)
}

func (t *tool) Run() wire.End {
	witness, script := &t.container.world.witness, t.script()
	witness.toolStarted(t, script)
	t.emit(wire.Frame{Output: &wire.Output{Stream: wire.Stdout, Data: []byte(script)}})
	end := wire.End{Started: true, StdoutBytes: int64(len(script))}
	select {
	case <-t.finish:
		witness.toolEnded(script)
		t.emit(wire.Frame{File: &wire.File{Name: "out", Size: int64(len(script)), SHA256: wire.Sum([]byte(script)), Data: []byte(script)}})
		end.FilesSent = 1
	case <-time.After(time.Duration(t.TimeoutMillis) * time.Millisecond):
		end.Cause, end.ExitCode = wire.TimedOut, 137
	case <-t.ctx.Done():
		why := runner.StopOf(t.ctx)
		end.Cause, end.Detail, end.ExitCode = why.Cause, why.Detail, 137
	}
	return end
}

// imageOf is that of the tool's container, which follows the setup's.
func imageOf(pod *corev1.Pod) string { return pod.Spec.Containers[len(pod.Spec.Containers)-1].Image }
