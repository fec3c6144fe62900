// Package verify checks a Tool's isolation on a cluster. It runs the probes of internal/sandbox/probe as executions in the
// Tool's sandbox, and judges how they end.
package verify
