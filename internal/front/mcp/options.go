package mcp

import "time"

// Options adjust a server.
type Options struct {
	// StderrTailBytes is how much of the end of stderr a model sees, scrubbed. Zero shows none.
	StderrTailBytes int
	// MaxAnswerBytes caps the text, files and structured content of an answer together. Zero means no cap.
	MaxAnswerBytes int
	// TTL and ExpireAtOnce say how long each result is kept, as in a client.Call.
	TTL          time.Duration
	ExpireAtOnce bool
	// FreshPods gives every call a Pod of its own, even if its Tool has sessions.
	FreshPods bool
	// Lease, on stdio, is how long a session outlives a server that could not close it. Default: conversation.DefaultLease.
	Lease time.Duration
	// Idle, over HTTP, is how long a handle's session lasts with no call. Default: conversation.DefaultIdle.
	Idle time.Duration
	// Version is reported to the MCP client.
	Version string
}
