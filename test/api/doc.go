// Package api tests the CRDs' validation against a real API server, with no manager and no node.
// Run it with make test-unit, which sets KUBEBUILDER_ASSETS.
package api
