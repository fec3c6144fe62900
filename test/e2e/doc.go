// Package e2e tests what a user sees of Toolcell on a real cluster. Run it with make test-e2e.
package e2e
