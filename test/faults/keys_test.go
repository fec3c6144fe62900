package faults

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/protocol/grant"
	"github.com/toolcell/toolcell/test/harness"
)

const signingKeys = "toolcell-signing-keys"

func TestCorruptSigningKeysRefuseOnlyCallsWithANetwork(t *testing.T) {
	s := newSealScene(t)
	// A manager that runs keeps the keys that it has read.
	resume := harness.StopManagers(t)
	// With the backup, mending would be a rotation, and the next test to rotate would wait three minutes.
	harness.System.Kubectl(t, "delete", "secret", signingKeys, signingKeys+"-backup")
	harness.System.Kubectl(t, "create", "secret", "generic", signingKeys, "--from-literal=current=corrupt")
	mend := sync.OnceFunc(func() { replaceSigningKeys(t) })
	t.Cleanup(func() {
		resume()
		mend()
	})
	resume()

	// The proxy serves this route only if it can decrypt the credential, so that key must be mended too.
	ip, _, _ := net.SplitHostPort(s.neighbour.Address)
	route := v1alpha1.Route{Name: "page", URL: "http://" + s.neighbour.Address + "/index.html", Credential: harness.NewRouteSecret(t).Bearer()}
	s.ns.Policy(t, v1alpha1.ToolPolicySpec{Egress: &v1alpha1.EgressGrant{Routes: []v1alpha1.Route{route}, PrivateCIDRs: []string{ip + "/32"}}})
	networked := harness.ShellTool()
	networked.Spec.Sandbox.Network = &v1alpha1.Network{Allow: []string{s.neighbour.Address}, Routes: []string{route.Name}}
	tool := s.ns.CreateTool(t, networked)
	s.expectRefusal(t, v1alpha1.ReasonProxyUnavailable, signingKeys)
	if ready := s.ns.WaitTool(t, tool, v1alpha1.ReasonProxyUnavailable); ready.Status != metav1.ConditionFalse || !strings.Contains(ready.Message, signingKeys) {
		t.Errorf("want Ready=False, naming the Secret, got %v", ready)
	}

	mend()
	s.ns.WaitTool(t, tool, v1alpha1.ConditionReady)
	// The proxies learn of the new key a moment after the manager has it.
	fetch := func(path string) string {
		return "until " + strings.TrimSpace(s.fetch(path)) + "; do sleep 0.2; done\n"
	}
	s.ns.Expect(t, harness.Call(tool).Script(fetch("/")+fetch("/index.html"))).Completed().Stdout(strings.Repeat(harness.NeighbourGreeting, 2))
}

// replaceSigningKeys deletes the Secret, and returns once the manager has published a new key.
func replaceSigningKeys(t *testing.T) {
	t.Helper()
	harness.System.Kubectl(t, "delete", "secret", signingKeys, "--wait=false")
	read := func(name string, into client.Object) error {
		// The test's own context has ended by cleanup.
		return harness.Client(t).Get(context.Background(), client.ObjectKey{Namespace: harness.System.Name, Name: name}, into)
	}
	var secret corev1.Secret
	harness.Eventually(t, func() error {
		var published corev1.ConfigMap
		if err := errors.Join(read(signingKeys, &secret), read("toolcell-grant-keys", &published)); err != nil {
			return err
		}
		keys, err := grant.ParseKeys([]byte(published.Data[grant.KeysFile]))
		seed := secret.Data["current"]
		isCurrent := func(key grant.Key) bool { return key.Public.Equal(ed25519.NewKeyFromSeed(seed).Public()) }
		if len(seed) != ed25519.SeedSize || !slices.ContainsFunc(keys, isCurrent) {
			return fmt.Errorf("no new key is published (error: %w)", err)
		}
		return nil
	})
	// A change to a Pod makes the kubelet refresh its ConfigMap now, and not at its next sync, up to 90 s later.
	harness.System.Kubectl(t, "annotate", "pods", "--selector=app.kubernetes.io/name="+sandboxpod.ProxyName, "--overwrite", "toolcell.dev/test-keys="+string(secret.UID))
}
