package queue_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	"github.com/toolcell/toolcell/internal/manager/queue"
)

// ticket reads a name such as a3: of namespace a, created at second 3.
func ticket(name string) queue.Ticket {
	return queue.Ticket{Key: types.NamespacedName{Namespace: name[:1], Name: name}, Created: time.Unix(int64(name[1]), 0)}
}

// player plays a script against a queue, and notes each time that an execution is told that it may create its Pod.
type player struct {
	*queue.Queue
	t     *testing.T
	needs queue.Needs
	turns []string

	mu    sync.Mutex
	woken []string
}

func newPlayer(t *testing.T, maxStarting int, needs queue.Needs) *player {
	p := &player{t: t, needs: needs}
	wake := func(key types.NamespacedName) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.woken = append(p.woken, key.Name)
	}
	p.Queue = queue.New(maxStarting, queue.Wake{Execution: wake, Tool: wake})
	return p
}

func (p *player) takeWoken() (woken []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	woken, p.woken = p.woken, nil
	return woken
}

// play reads steps of a sign and a name. The shape of a Pod is what follows the name's digit.
//
//	. arrives     + joins         - leaves        > is seen running   ! is seen stuck
//	* takes a warm Pod            / may not       = creates its Pod   q is refused by a quota
//	r its namespace's quota gains room            t the name's digit of seconds pass
func (p *player) play(script string) string {
	p.t.Helper()
	for step := range strings.FieldsSeq(script) {
		who, needs := ticket(step[1:]), p.needs
		needs.Shape = step[3:]
		var looks []string
		switch step[0] {
		case '.':
			p.Arrive(who)
		case '+':
			if !p.Place(who).MayCreate {
				looks = []string{who.Key.Name}
			}
			p.Join(who, needs, false)
		case '-':
			p.Leave(who.Key)
		case '>':
			p.Set(who, queue.Running)
		case '!':
			p.Set(who, queue.Stuck)
		case '*', '/':
			p.Join(who, needs, false)
			if taken := p.TakeWarm(who); taken != (step[0] == '*') {
				p.t.Fatalf("%s gives %t", step, taken)
			}
		case '=':
			p.Created(who)
		case 'q':
			p.Refused(who, plan.Failure{Reason: v1alpha1.ReasonQuotaExceeded})
			looks = []string{who.Key.Name}
		case 'r':
			p.RoomAppeared(who.Key.Namespace)
		case 't':
			<-time.After(time.Duration(step[2]-'0') * time.Second)
			synctest.Wait()
		}
		for _, name := range slices.Compact(append(looks, p.takeWoken()...)) {
			if p.Place(ticket(name)).MayCreate {
				p.turns = append(p.turns, name)
			}
		}
	}
	return strings.Join(p.turns, " ")
}

func TestTurns(t *testing.T) {
	for name, c := range map[string]struct {
		maxStarting, maxConcurrent int
		script, want               string
	}{
		"the oldest goes first":                         {1, queue.Unlimited, "+a1 +a3 +a2 >a1 >a2", "a1 a2 a3"},
		"arrival orders those of one second":            {1, queue.Unlimited, "+a1 .a2y .a2x +a2x +a2y >a1", "a1 a2y"},
		"an older one that has only arrived is awaited": {2, queue.Unlimited, ".a1 +a2 +a1", "a1 a2"},
		"one that leaves while it waits is passed":      {1, queue.Unlimited, "+a1 +a2 +a3 -a2 -a1 -a1", "a1 a3"},
		"asking again takes no second start":            {2, queue.Unlimited, "+a1 +a1 +a2 +a3", "a1 a2"},
		"the namespace with fewest starting is next":    {2, queue.Unlimited, "+a1 +a2 +a3 +b4 >a1", "a1 a2 b4"},
		"namespaces take turns":                         {1, queue.Unlimited, "+a1 +a2 +a3 +a4 +b5 +b6 >a1 >a2 >b5 >a3", "a1 a2 b5 a3 b6"},
		"a new namespace joins the back of the round":   {1, queue.Unlimited, "+a1 +a2 +b3 -a1", "a1 a2"},
		"a stuck start holds up its namespace alone":    {1, queue.Unlimited, "+a1 +a2 +b3 !a1 >b3", "a1 b3"},
		"running counts against maxConcurrent":          {9, 2, ">a1 +a2 +a3 +b4 >a2 -a1", "a2 b4 a3"},

		"a warm Pod needs none of the cluster's starts":       {1, 9, "+a1 *a2 *b3", "a1"},
		"a warm Pod takes none of the cluster's starts":       {1, 9, "*a1 +a2", "a2"},
		"a warm Pod passes those that wait only for a start":  {1, 3, "+b1 +a2 +a3 *a4", "b1"},
		"a warm Pod leaves the older ones their places":       {1, 2, "+b1 +a2 +a3 /a4 *a3", "b1"},
		"a warm Pod counts against maxConcurrent, once":       {1, 2, "*a1 *a1 *a2 /a3", ""},
		"a warm Pod's place goes to the next when it is left": {1, 1, "*a1 /a2 -a1", "a2"},
		"one whose claim fails waits for a start again":       {1, 9, "+b1 *a2 +a3 +a2 >b1", "b1 a2"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := newPlayer(t, c.maxStarting, queue.Needs{MaxConcurrent: c.maxConcurrent, Pool: "tool"}).play(c.script); got != c.want {
				t.Errorf("got %s", got)
			}
		})
	}
}

func TestTurnsUnderAQuota(t *testing.T) {
	for name, c := range map[string]struct{ script, want string }{
		"Pods are created one after another":              {"+a1 +a2 +a3 =a1", "a1 a2"},
		"a refusal stands for all of its shape":           {"+a1 +a2 qa1 +a3 t_9", "a1"},
		"room goes to the oldest, and then to the next":   {"+a1 +a2 +a3 qa1 ra_ =a1 qa2", "a1 a1 a2"},
		"room that came during the attempt is not missed": {"+a1 ra_ qa1", "a1 a1"},
		"another namespace's room is of no use":           {"+a1 qa1 rb_", "a1"},
		"a missed event is made up for":                   {"+a1 qa1 t_9 t_9 t_9 t_4", "a1 a1"},
		"another shape has its own attempt":               {"+a1x +a2y qa1x", "a1x a2y"},
		"room goes to the oldest of any shape":            {"+a1x +a2y qa1x qa2y ra_ qa1x t_1", "a1x a2y a1x a2y"},
		"the next tries when the oldest has left":         {"+a1 +a2 qa1 -a1 ra_", "a1 a2"},
		"a retry that fails delays every other":           {"+a1 +b2 qa1 qb2 ra_ rb_ qa1", "a1 b2 a1"},
		"a retry that succeeds does not":                  {"+a1 +b2 qa1 qb2 ra_ rb_ =a1", "a1 b2 a1 b2"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				if got := newPlayer(t, 9, queue.Needs{MaxConcurrent: 9, InOrder: true}).play(c.script); got != c.want {
					t.Errorf("got %s", got)
				}
			})
		})
	}
}

func TestPoolsShareTheStartsAndYieldToTheirNamespacesCalls(t *testing.T) {
	p := newPlayer(t, 2, queue.Needs{MaxConcurrent: 9})
	tool := types.NamespacedName{Namespace: "a", Name: "pool"}
	if granted := p.StartForPool(tool, 0, 5); granted != 2 || p.play("+a1") != "" {
		t.Fatalf("the pool got %d starts, and the calls %q", granted, p.turns)
	}
	if granted := p.StartForPool(tool, 1, 3); granted != 0 || !slices.Equal(p.takeWoken(), []string{"a1"}) {
		t.Fatalf("the pool got %d starts ahead of a call", granted)
	}
	p.Set(ticket("a1"), queue.Running)
	if woken := p.takeWoken(); !slices.Equal(woken, []string{"pool"}) || p.StartForPool(tool, 1, 3) != 1 {
		t.Fatalf("a free start woke %q", woken)
	}
	p.StartForPool(tool, 0, 0)
	if got := p.play("+b2 +b3"); got != "b2 b3" {
		t.Errorf("after the pool is full, the calls got %q", got)
	}
}

func TestAPlaceWakesOneThatCouldHaveAWarmPod(t *testing.T) {
	p := newPlayer(t, 1, queue.Needs{MaxConcurrent: 1, Pool: "tool"})
	p.play("+b1 *a2 /a3")
	p.Leave(ticket("a2").Key)
	if woken := p.takeWoken(); !slices.Equal(woken, []string{"a3"}) || !p.Place(ticket("a3")).MayTakeWarm {
		t.Errorf("woke %q", woken)
	}
}

func TestEveryStartIsWithinBoundsOldestFirstAndFair(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		maxStarting, maxConcurrent := rapid.IntRange(1, 4).Draw(t, "maxStarting"), rapid.IntRange(1, 6).Draw(t, "maxConcurrent")
		stages := map[string]queue.Stage{}
		count := func(namespace string, among ...queue.Stage) (n int) {
			for name, stage := range stages {
				if strings.HasPrefix(name, namespace) && slices.Contains(among, stage) {
					n++
				}
			}
			return n
		}
		eligible := func(name string) bool {
			return stages[name] == queue.Waiting && count("", queue.Starting) < maxStarting &&
				count(name[:1], queue.Starting, queue.Stuck) < maxStarting && count(name[:1], queue.Starting, queue.Stuck, queue.Running) < maxConcurrent
		}
		start := func(key types.NamespacedName) {
			if !eligible(key.Name) {
				t.Fatalf("%s starts beyond a bound: %v", key.Name, stages)
			}
			for other := range stages {
				older := other[:1] == key.Namespace && other[1] < key.Name[1]
				if eligible(other) && (older || count(other[:1], queue.Starting) < count(key.Namespace, queue.Starting)) {
					t.Fatalf("%s starts before %s: %v", key.Name, other, stages)
				}
			}
			stages[key.Name] = queue.Starting
		}
		q := queue.New(maxStarting, queue.Wake{Execution: start})
		for range 200 {
			name := fmt.Sprint(rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "namespace"), rapid.IntRange(0, 9).Draw(t, "second"))
			stage, known := stages[name]
			switch next := rapid.SampledFrom([]queue.Stage{queue.Waiting, queue.Stuck, queue.Running}).Draw(t, "next"); {
			case !known:
				stages[name] = queue.Waiting
				if q.Join(ticket(name), queue.Needs{MaxConcurrent: maxConcurrent}, false); q.Place(ticket(name)).MayCreate {
					start(ticket(name).Key)
				}
			case next == queue.Waiting:
				delete(stages, name)
				q.Leave(ticket(name).Key)
			case stage == queue.Starting || stage == queue.Stuck:
				stages[name] = next
				q.Set(ticket(name), next)
			}
			for name, stage := range stages {
				if eligible(name) || q.Count(stage) != count("", stage) {
					t.Fatalf("%s waits for nothing, or its stage is miscounted: %v", name, stages)
				}
			}
		}
	})
}
