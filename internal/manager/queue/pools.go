package queue

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"
)

// poolStarts is one pool's share of the cluster's starts.
type poolStarts struct {
	tool types.NamespacedName
	// starting are in use. granted are set aside for its next reconcile, out of the wanted that it asked for.
	starting, granted, wanted int
}

func (p *poolStarts) held() int { return p.starting + p.granted }

// StartForPool records how many of a pool's Pods are starting, and returns how many of wanted further ones it may start
// now. Those count as starting too. If they are too few, the Tool is woken when there are more.
func (q *Queue) StartForPool(tool types.NamespacedName, starting, wanted int) (granted int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	n := q.namespace(tool.Namespace)
	p := cmp.Or(n.pools[tool.Name], &poolStarts{tool: tool})
	q.poolStarting -= p.held()
	p.starting, p.granted, p.wanted = starting, min(p.granted, wanted), wanted
	q.poolStarting += p.held()
	if n.pools[tool.Name] = p; starting == 0 && wanted == 0 {
		delete(n.pools, tool.Name)
	}

	q.caller = p
	q.advance()
	q.caller = nil
	granted = p.granted
	p.starting, p.granted, p.wanted = p.held(), 0, wanted-granted
	return granted
}

// WarmReady wakes the oldest executions, and then sessions, that could take the ready Pods of a Tool's pool.
func (q *Queue) WarmReady(tool types.NamespacedName, ready int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, n := range q.withSessions(tool.Namespace) {
		for _, in := range []line{n.admitted, n.waiting} {
			for _, e := range in {
				if ready > 0 && e.needs.Pool == tool.Name && !e.mayCreate && n.mayTakeWarm(e) {
					q.wakeHolder(e.Key)
					ready--
				}
			}
		}
	}
}

// starting counts the starts that the namespace holds, for executions and for pools.
func (n *namespace) starting() int {
	count := n.count[Starting]
	for _, p := range n.pools {
		count += p.held()
	}
	return count
}

// neediestPool is the one with the fewest starts among those that want more, or nil. Room in a quota goes to calls first.
func (n *namespace) neediestPool() (neediest *poolStarts) {
	if slices.ContainsFunc(n.admitted, func(e *entry) bool {
		refused := n.refusals[e.needs.Shape]
		return e.needs.InOrder && (refused == nil || refused.roomSince)
	}) {
		return nil
	}
	for _, p := range n.pools {
		if p.granted < p.wanted && (neediest == nil || cmp.Or(cmp.Compare(p.held(), neediest.held()), cmp.Compare(p.tool.Name, neediest.tool.Name)) < 0) {
			neediest = p
		}
	}
	return neediest
}

func (q *Queue) grantPoolStart(p *poolStarts) {
	p.granted++
	q.poolStarting++
	if q.caller != p {
		q.wake.Tool(p.tool)
	}
}
