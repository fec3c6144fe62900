// Package session takes each ToolSession from its creation to its deletion. Its calls are package execution's.
//
// A session gets its Pod as an execution does, by package start, and its commit is the same too. Its job then runs no tool.
// It has the runner take calls, and that job's end is the session's. The runner keeps the idle time and the lifetime
// itself, so all that is decided here can come late without a process outliving its session.
package session
