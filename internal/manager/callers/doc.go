// Package callers says who made an execution or a session.
//
// The annotation toolcell.dev/caller is only a claim. It is true if the admission policy toolcell-callers has been in force
// from the object's creation until now, so this package watches that policy and its binding. In any doubt it names nobody.
package callers
