// Package runner is PID 1 of a sandbox Pod. It takes one job from its stdin, or one session and its calls, runs
// them under guards that a Pod spec cannot express, and reports on its stdout.
//
// The tool runs under the runner's own UID, so the runner also guards itself: it is not dumpable, catches every
// signal, and filters the system calls that could still stop it. It imports nothing of Kubernetes.
package runner
