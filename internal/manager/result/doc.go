// Package result writes an execution's status: from waiting, through the commit, to the result that the runner's
// frames add up to. It writes a session's too. It does no I/O.
//
// It budgets the encoded object, so that no output can make a status too large to store.
package result
