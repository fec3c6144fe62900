// Package e2b serves enough of E2B's API that its SDKs work unchanged. A template is a Tool with sessions, a sandbox is a
// ToolSession, and each command, cell, input or operation on files is an execution in it. docs/e2b.md lists what is served.
package e2b
