// Package probes is what "kubectl toolcell verify" and the probes in a sandbox must agree on: how a probe is started,
// and what it reports. internal/sandbox/probe runs the probes, and internal/front/verify judges their reports.
package probes
