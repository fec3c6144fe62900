package queue

import (
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// A namespace's sessions are queued as if they were a namespace of their own, with maxSessions for its maxConcurrent. So
// a session takes no place from a call, and neither ever waits behind the other. No real namespace has a slash.
const sessionsSuffix = "/sessions"

// SessionKey is the key under which a session is queued.
func SessionKey(session types.NamespacedName) types.NamespacedName {
	session.Namespace += sessionsSuffix
	return session
}

func isSessions(namespace string) bool { return strings.HasSuffix(namespace, sessionsSuffix) }

// withSessions returns what is queued of a namespace: its executions first, and then its sessions.
func (q *Queue) withSessions(name string) (found []*namespace) {
	for _, n := range []*namespace{q.namespaces[name], q.namespaces[name+sessionsSuffix]} {
		if n != nil {
			found = append(found, n)
		}
	}
	return found
}

func (q *Queue) wakeHolder(key types.NamespacedName) {
	if namespace, isSession := strings.CutSuffix(key.Namespace, sessionsSuffix); isSession {
		q.wake.Session(types.NamespacedName{Namespace: namespace, Name: key.Name})
	} else {
		q.wake.Execution(key)
	}
}

// CountSessions is the number of sessions in a stage.
func (q *Queue) CountSessions(stage Stage) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.countSessions(stage)
}

func (q *Queue) countSessions(stage Stage) (count int) {
	for name, n := range q.namespaces {
		if isSessions(name) {
			count += n.count[stage]
		}
	}
	return count
}
