package controllers

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/link"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// The simulation's node: a kubelet, runners that keep the rules of package runner, and links to them.

type simRunner struct {
	instance string
	dead     bool
	job      string
	frames   []wire.Frame
	end      *wire.End
}

func (r *simRunner) taken() bool { return r.job != "" || r.end != nil }

// kubelet moves a Pod one stage on: it starts the runner, reports it, and later lets its job finish.
func (w *world) kubelet(pod *corev1.Pod) {
	runner := w.runners[string(pod.UID)]
	state := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	switch known := sandboxpod.ToolStatus(pod).State; {
	case runner == nil:
		w.runners[string(pod.UID)] = &simRunner{instance: w.unique("instance")}
		return
	case runner.dead && known.Terminated == nil:
		state = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 137}}
	case runner.dead:
		return
	case known.Running != nil:
		if runner.job != "" && runner.end == nil {
			runner.end = &wire.End{Started: true, StdoutBytes: int64(len(runner.job))}
		}
		return
	}
	pod = pod.DeepCopy()
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: sandboxpod.Container, State: state}}
	w.put(pod)
}

func (w *world) killContainer(pod *corev1.Pod, restart bool) {
	w.note("the container of %s dies; restart: %v", pod.UID, restart)
	if runner := w.runners[string(pod.UID)]; runner != nil && restart && !runner.dead {
		*runner = simRunner{instance: w.unique("instance")}
	} else if runner != nil {
		runner.dead = true
	}
}

// checkDeletion fails a manager that deletes the Pod of a call in progress.
func (w *world) checkDeletion(pod *corev1.Pod) {
	for _, execution := range list[*v1alpha1.ToolExecution](w.api.objects) {
		s := execution.Status
		w.require(s.Phase != v1alpha1.PhaseRunning || s.Receipt.PodUID != string(pod.UID) || len(w.managers) > 1,
			"the manager deleted the Pod of %s as it ran", execution.UID)
	}
}

type simLinks struct {
	world *world
	byPod map[types.UID]*simLink
}

type simLink struct {
	want link.Want
	view link.View
}

func (ls *simLinks) Follow(pod *corev1.Pod, want link.Want) {
	now := ls.world.clock.Now()
	if ls.byPod[pod.UID] == nil {
		ls.byPod[pod.UID] = &simLink{view: link.View{Opened: now}}
	}
	l := ls.byPod[pod.UID]
	if want.Instance != "" && want.Instance != l.view.Instance {
		l.view.Restarted, l.view.Instance = l.view.Instance != "", want.Instance
	}
	if want.Job != nil && l.want.Job == nil {
		l.want.Job, l.view.Offered = want.Job, now
	}
	if want.Cancel && !l.want.Cancel {
		l.want.Cancel, l.view.Cancelled = true, now
	}
	if want.Wake != nil {
		l.want.Wake = want.Wake
	} else if l.want.Wake == nil {
		l.want.Wake = want.Idle
	}
	l.want.Drain = l.want.Drain || want.Drain
}

func (ls *simLinks) View(pod types.UID) link.View {
	if l := ls.byPod[pod]; l != nil {
		return l.view
	}
	return link.View{}
}

func (ls *simLinks) Close(pod types.UID) { delete(ls.byPod, pod) }

// exchange lets links pass orders one way and frames the other. While faults are on, some are slow.
func (ls *simLinks) exchange() {
	w := ls.world
	for _, uid := range slices.Sorted(maps.Keys(ls.byPod)) {
		if w.faulty && w.rand.IntN(3) == 0 {
			continue
		}
		l, runner := ls.byPod[uid], w.runners[string(uid)]
		if !slices.ContainsFunc(list[*corev1.Pod](w.api.objects), func(pod *corev1.Pod) bool { return pod.UID == uid }) {
			runner = nil
		}
		before := l.view
		l.exchange(w, runner)
		changed := before.Connected != l.view.Connected || before.Restarted != l.view.Restarted || before.Drained != l.view.Drained ||
			len(before.Frames) != len(l.view.Frames) || before.End != l.view.End
		if changed && l.want.Wake != nil {
			l.want.Wake()
		}
	}
}

func (l *simLink) exchange(w *world, runner *simRunner) {
	l.view.Drained, l.view.Connected = l.want.Drain, false
	if runner == nil || (runner.dead && !l.want.Drain) {
		return
	}
	if l.view.Instance = cmp.Or(l.view.Instance, runner.instance); l.view.Instance != runner.instance {
		l.view.Restarted = true
		return
	}
	// The view is taken first, so that it always lags the orders by a turn.
	l.view.Connected, l.view.Taken, l.view.Frames, l.view.End = !runner.dead, runner.taken(), runner.frames, runner.end
	switch {
	case runner.dead:
	case l.want.Cancel && runner.end == nil:
		runner.end = &wire.End{Started: runner.job != "", Cause: wire.Cancelled}
	case l.want.Job != nil && !runner.taken():
		runner.job = string(l.want.Job.Files[0].Data)
		runner.frames = []wire.Frame{{Output: &wire.Output{Stream: wire.Stdout, Data: []byte(runner.job)}}}
		w.runs[runner.job]++
		w.note("%s runs %s", runner.instance, runner.job)
		w.require(w.runs[runner.job] == 1, "%s ran twice", runner.job)
	}
}
