package link

import (
	"cmp"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// link is the state of one Pod's link. The goroutines that feed it are in attach.go, orders.go, heartbeat.go and log.go.
type link struct {
	transport Transport
	pod       types.NamespacedName
	uid       types.UID
	changed   func(types.UID)
	// Each of these tells one goroutine to look again: the writer of orders, the reader of the log, and the heartbeat.
	ordersDue, logDue, pinged chan struct{}
	closed                    chan struct{}
	closeOnce                 sync.Once

	mu    sync.Mutex
	known View
	jobs  []*job
	// version is the runner's protocol, or 0 until it has answered.
	version  int
	seal     *wire.SealOrder
	prestart *wire.Prestart
	// checkingSeal says that the runner has begun the check.
	checkingSeal bool
	// stateStale says that the runner has a job whose progress the link has not kept track of.
	stateStale bool

	// releases are the calls that the runner has yet to be told to forget, by releasesDue at the latest.
	releases    []string
	releasesDue time.Time
	// heard is when the runner last sent anything, and asked when it was first asked for an answer after that.
	heard, asked time.Time
	pingDue      bool
	late         bool
}

func newLink(transport Transport, pod *corev1.Pod, changed func(types.UID)) *link {
	return &link{
		transport: transport,
		pod:       types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name},
		uid:       pod.UID,
		changed:   changed,
		ordersDue: make(chan struct{}, 1),
		logDue:    make(chan struct{}, 1),
		pinged:    make(chan struct{}, 1),
		closed:    make(chan struct{}),
		known:     View{Opened: time.Now(), UnresponsiveSince: time.Now()},
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (l *link) add(want Want) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if want.Instance != "" && l.known.Instance != want.Instance {
		l.known.Restarted = l.known.Instance != ""
		l.known.Instance = want.Instance
	}
	l.seal, l.prestart = cmp.Or(l.seal, want.Seal), cmp.Or(l.prestart, want.Prestart)
	l.known.Renewal = cmp.Or(want.Renewal, l.known.Renewal)
	if id := want.Job.ID; id != "" {
		j := l.job(id)
		if j == nil {
			j = &job{want: JobWant{ID: id, Changed: want.Job.Changed}, seen: map[int64]bool{}}
			// A new call of a session spares itself the question: the answer to its offer says if the runner has had it.
			isNewCall := want.Job.Offer != nil && l.known.Session != nil
			l.jobs, l.stateStale = append(l.jobs, j), l.stateStale || (l.known.Used && !isNewCall)
			l.dropStray(id)
		}
		j.add(want.Job)
		if j.want.ReadLog > j.known.LogRead {
			signal(l.logDue)
		}
	}
	signal(l.ordersDue)
}

func (l *link) job(id string) *job {
	if i := slices.IndexFunc(l.jobs, func(j *job) bool { return j.want.ID == id }); i >= 0 {
		return l.jobs[i]
	}
	return nil
}

// jobNamedBy finds the job that a frame calls id. A runner of protocol 1 names none, and has only one.
func (l *link) jobNamedBy(frame wire.Frame, id string) *job {
	if frame.Version == wire.Version1 && len(l.jobs) > 0 {
		return l.jobs[0]
	}
	return l.job(id)
}

func (l *link) view(jobID string) View {
	l.mu.Lock()
	defer l.mu.Unlock()
	view := l.known
	j := l.job(jobID)
	if j != nil {
		view.Job = j.view(view.PodGone)
	}
	view.Job.InDoubt = !view.Job.Taken && (l.stateStale || (j == nil && view.Used))
	return view
}

// update changes the link under its lock, and then reports the change.
func (l *link) update(change func()) {
	l.mu.Lock()
	change()
	l.noteResponsiveness()
	l.mu.Unlock()
	l.changed(l.uid)
}

func (l *link) noteResponsiveness() {
	if l.known.Responsive = l.known.Connected && !l.late; l.known.Responsive {
		l.known.UnresponsiveSince, l.known.Problem = time.Time{}, ""
	} else if l.known.UnresponsiveSince.IsZero() {
		l.known.UnresponsiveSince = time.Now()
	}
}

// receive takes in a frame of size bytes, from the attach if live and otherwise from the log.
func (l *link) receive(frame wire.Frame, size int, live bool) {
	l.mu.Lock()
	j, wasUsed := l.jobNamedBy(frame, frame.JobID), l.known.Used
	switch {
	case frame.State != nil:
		if j = nil; live {
			l.receiveState(frame)
		}
	case frame.Instance == l.known.Instance:
		l.known.Used = true
		l.countCalls(frame.SessionCalls)
		if j != nil {
			l.receiveForJob(j, frame, size, live)
		}
	}
	if live && slices.ContainsFunc(l.jobs, (*job).missesFrames) {
		// Whichever can fill the gap will.
		signal(l.logDue)
		signal(l.ordersDue)
	}
	l.mu.Unlock()
	switch {
	case j != nil && j.want.Changed != nil:
		j.want.Changed()
	case j != nil || frame.State != nil || !wasUsed:
		l.changed(l.uid)
	}
}

func (l *link) receiveForJob(j *job, frame wire.Frame, size int, live bool) {
	switch {
	case frame.Declined == "":
		j.receive(frame, size)
	case frame.Declined == wire.Busy:
		j.known.Busy = true
	case frame.Declined == wire.Released:
		j.known.Released = true
	case live && j.lastSeq == 0:
		l.stateStale = true
		signal(l.ordersDue)
	}
}

func (l *link) receiveState(frame wire.Frame) {
	if frame.State.PodUID != string(l.uid) {
		l.known.PodGone = true
		return
	}
	l.known.Instance = cmp.Or(l.known.Instance, frame.Instance)
	if frame.Instance != l.known.Instance {
		l.known.Restarted = true
		return
	}
	l.known.Connected, l.version, l.stateStale = true, frame.Version, false
	l.noteResponsiveness()
	l.known.Session, l.known.Strays = frame.State.Session, nil
	for _, state := range frame.State.Jobs {
		l.known.Used = true
		if j := l.jobNamedBy(frame, state.ID); j != nil {
			j.lastSeq = max(j.lastSeq, state.LastSeq)
		} else if state.Name != "" && !slices.Contains(l.releases, state.ID) {
			l.known.Strays = append(l.known.Strays, state)
		}
	}
	l.known.Prestart = frame.State.Prestart
	if seal := frame.State.Seal; seal != nil {
		if l.checkingSeal, l.known.Seal = true, *seal; seal.Sealed {
			l.known.UnsealedSince = time.Time{}
		} else if l.known.UnsealedSince.IsZero() {
			l.known.UnsealedSince = time.Now()
		}
	}
	signal(l.ordersDue)
}
