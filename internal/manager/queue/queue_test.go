package queue_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/toolcell/toolcell/internal/manager/queue"
)

// ticket reads a name such as a3: of namespace a, created at second 3.
func ticket(name string) queue.Ticket {
	return queue.Ticket{Key: types.NamespacedName{Namespace: name[:1], Name: name}, Created: time.Unix(int64(name[1]), 0)}
}

func TestTurns(t *testing.T) {
	// In a script, + asks for admission, - leaves, > is seen running and ! is seen stuck.
	for name, c := range map[string]struct {
		maxStarting, maxConcurrent int
		script, want               string
	}{
		"the oldest goes first":                       {1, queue.Unlimited, "+a1 +a3 +a2 >a1 >a2", "a1 a2 a3"},
		"arrival orders those of one second":          {1, queue.Unlimited, "+a1 +a2y +a2x >a1", "a1 a2y"},
		"one that leaves while it waits is passed":    {1, queue.Unlimited, "+a1 +a2 +a3 -a2 -a1 -a1", "a1 a3"},
		"asking again takes no second start":          {2, queue.Unlimited, "+a1 +a1 +a2 +a3", "a1 a2"},
		"the namespace with fewest starting is next":  {2, queue.Unlimited, "+a1 +a2 +a3 +b4 >a1", "a1 a2 b4"},
		"namespaces take turns":                       {1, queue.Unlimited, "+a1 +a2 +a3 +a4 +b5 +b6 >a1 >a2 >b5 >a3", "a1 a2 b5 a3 b6"},
		"a new namespace joins the back of the round": {1, queue.Unlimited, "+a1 +a2 +b3 -a1", "a1 a2"},
		"a stuck start holds up its namespace alone":  {1, queue.Unlimited, "+a1 +a2 +b3 !a1 >b3", "a1 b3"},
		"running counts against maxConcurrent":        {9, 2, ">a1 +a2 +a3 +b4 >a2 -a1", "a2 b4 a3"},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			q := queue.New(c.maxStarting, func(key types.NamespacedName) { got = append(got, key.Name) })
			for step := range strings.FieldsSeq(c.script) {
				switch who := ticket(step[1:]); step[0] {
				case '+':
					if admitted, why := q.Admit(who, c.maxConcurrent); admitted == (why != "") {
						t.Errorf("%s gives %t, %q", step, admitted, why)
					} else if admitted && !slices.Contains(got, who.Key.Name) {
						got = append(got, who.Key.Name)
					}
				case '-':
					q.Leave(who.Key)
				case '>':
					q.Set(who, queue.Running)
				case '!':
					q.Set(who, queue.Stuck)
				}
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("got %s", got)
			}
		})
	}
}

func TestSkip(t *testing.T) {
	// In a script, + must be admitted and ? must not; * may skip and / may not; - leaves and > is seen running.
	// There is one start for the cluster.
	for name, c := range map[string]struct {
		maxConcurrent int
		script, woken string
	}{
		"it needs none of the cluster's starts":         {9, "+a1 *a2 *b3", ""},
		"it takes none of the cluster's starts":         {9, "*a1 +a2", ""},
		"it passes those that wait only for a start":    {3, "+b1 ?a2 ?a3 *a4", ""},
		"it leaves the older ones their places":         {2, "+b1 ?a2 ?a3 /a4 *a3", ""},
		"it counts against maxConcurrent, once":         {2, "*a1 *a1 *a2 /a3 ?a3", ""},
		"its place goes to the next when it leaves":     {1, "*a1 /a2 ?a2 >a1 -a1", "a2"},
		"one that was admitted may take a warm Pod":     {1, "+a1 *a1", ""},
		"one that finds no Pod waits for a start again": {9, "+b1 *a2 ?a3 ?a2 >b1", "a2"},
	} {
		t.Run(name, func(t *testing.T) {
			var woken []string
			q := queue.New(1, func(key types.NamespacedName) { woken = append(woken, key.Name) })
			for step := range strings.FieldsSeq(c.script) {
				switch who := ticket(step[1:]); step[0] {
				case '+', '?':
					if admitted, _ := q.Admit(who, c.maxConcurrent); admitted != (step[0] == '+') {
						t.Fatalf("%s gives %t", step, admitted)
					}
				case '*', '/':
					if may := q.Skip(who, c.maxConcurrent); may != (step[0] == '*') {
						t.Fatalf("%s gives %t", step, may)
					}
				case '-':
					q.Leave(who.Key)
				case '>':
					q.Set(who, queue.Running)
				}
			}
			if strings.Join(woken, " ") != c.woken {
				t.Errorf("woke %q, want %q", woken, c.woken)
			}
		})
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
		q := queue.New(maxStarting, start)
		for range 200 {
			name := fmt.Sprint(rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "namespace"), rapid.IntRange(0, 9).Draw(t, "second"))
			stage, known := stages[name]
			switch next := rapid.SampledFrom([]queue.Stage{queue.Waiting, queue.Stuck, queue.Running}).Draw(t, "next"); {
			case !known:
				stages[name] = queue.Waiting
				if admitted, _ := q.Admit(ticket(name), maxConcurrent); admitted {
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
