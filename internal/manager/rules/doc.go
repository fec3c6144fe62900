// Package rules reads what decides whether a call may run, and in what Pod: its Tool, the ToolPolicies, the namespace's
// bounds, its NetworkPolicies and the Secrets of routes.
// A call and a Tool's Ready condition go through the same code, so that they agree.
package rules
