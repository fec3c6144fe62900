// Package cli is the kubectl plugin. It reaches the cluster through pkg/client, so it needs only the agent role.
package cli
