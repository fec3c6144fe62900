package store

import "github.com/toolcell/toolcell/internal/protocol/permit"

// usage is what an object, an execution, a namespace or the store takes.
type usage struct {
	// claimed bytes count against a quota: an object once, however often it is being sent.
	claimed int64
	// occupied bytes count against the capacity: every copy, since each takes room until it replaces the last.
	occupied int64
	// objects are stored or arriving, and whole are stored.
	objects, whole int64
}

func (u usage) plus(v usage) usage {
	return usage{u.claimed + v.claimed, u.occupied + v.occupied, u.objects + v.objects, u.whole + v.whole}
}

func (u usage) minus(v usage) usage {
	return u.plus(usage{-v.claimed, -v.occupied, -v.objects, -v.whole})
}

func (o object) usage() (u usage) {
	if o.stored {
		u = usage{claimed: o.size, occupied: o.size, objects: 1, whole: 1}
	}
	for _, upload := range o.uploads {
		u.claimed, u.occupied, u.objects = max(u.claimed, upload.size), u.occupied+upload.size, 1
	}
	return u
}

// noRoom is a refusal, and the part of the store whose count led to it.
type noRoom struct {
	*permit.Refusal
	counted scope
}

func (n noRoom) Unwrap() error { return n.Refusal }

// fits never refuses what adds nothing, even past a limit that was lowered. It needs the lock.
func (l *ledger) fits(namespace string, more usage, quota int64) error {
	used, own := l.namespaces[namespace], scope{Namespace: namespace}
	exceeds := func(used, more, limit int64) bool { return more > 0 && more > limit-used }
	full := func(counted scope, format string, args ...any) error {
		return noRoom{refusef(permit.Full, format, args...), counted}
	}
	switch {
	case exceeds(used.claimed, more.claimed, quota):
		return full(own, "namespace %s uses %d of its quota of %d bytes in the store, and has no room for %d more; "+
			"delete finished executions, or raise namespaceQuota in a ToolPolicy", namespace, used.claimed, quota, more.claimed)
	case exceeds(used.objects, more.objects, l.limits.Objects/2):
		return full(own, "namespace %s has %d files in the store, which is its limit; "+
			"delete finished executions, or raise the store's --max-objects", namespace, used.objects)
	case l.limits.Capacity != 0 && exceeds(l.total.occupied, more.occupied, l.limits.Capacity):
		return full(scope{}, "the store is full, and has no room for %d more bytes; delete finished executions, or raise the store's capacity", more.occupied)
	case exceeds(l.total.objects, more.objects, l.limits.Objects):
		return full(scope{}, "the store holds as many files as it may; delete finished executions, or raise the store's --max-objects")
	}
	return nil
}
