package e2e

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/test/harness"
)

var smallOperations = flag.Int("small-operations", 240, "how many operations TestE2BKeepsFewExecutions makes in one sandbox")

func TestTypeScriptExample(t *testing.T) {
	t.Parallel()
	harness.NewNamespace(t, restricted).RunTypeScriptExample(t, harness.GatewayURL(t))
}

// withTemplates returns a namespace with the sample templates. They have no warm Pods, which most tests would only pay for.
func withTemplates(t *testing.T) *harness.Namespace {
	t.Helper()
	ns := harness.NewNamespace(t, restricted)
	sample := ns.Kubectl(t, "create", "--dry-run=client", "-o", "yaml", "-f", samples+"e2b.yaml")
	_, err := ns.TryKubectl(strings.ReplaceAll(sample, "warm: 1", "warm: 0"), "create", "-f", "-")
	must(t, err)
	return ns
}

// A template that reaches a host. It is never started.
const templateWithHosts = `{"apiVersion": "toolcell.dev/v1alpha1", "kind": "Tool", "metadata": {"name": "offline-please"}, "spec": {
	"type": "Interpreter", "sessions": {}, "sandbox": {"image": "absent", "command": ["sh"], "network": {"allow": ["example.invalid"]}}}}`

func TestE2BSDKs(t *testing.T) {
	t.Parallel()
	for _, script := range []string{"lifecycle", "commands", "files", "cells", "agents"} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			ns := withTemplates(t)
			key := ns.Agent(t).Key()
			env := harness.E2BVariables(harness.GatewayURL(t), key)
			if script == "lifecycle" {
				_, err := ns.TryKubectl(templateWithHosts, "create", "-f", "-")
				must(t, err)
				env = append(env, "STRANGERS_KEY="+withTemplates(t).Agent(t).Key())
			}
			// After a refusal, the SDKs leave a timer that would keep Node for a minute.
			t.Log(harness.RunNode(t, harness.SDKFolder(t, "test/sdk"), env, "--test", "--test-force-exit", "--test-reporter=spec", "--test-timeout=240000", "e2b_"+script+".ts"))
		})
	}
}

func TestE2BKeepsFewExecutions(t *testing.T) {
	t.Parallel()
	ns := withTemplates(t)
	harness.RunNode(t, harness.SDKFolder(t, "test/sdk"), harness.E2BVariables(harness.GatewayURL(t), ns.Agent(t).Key()), "e2b_many.ts", fmt.Sprint(*smallOperations))
	harness.Eventually(t, func() error {
		// Each of the two replicas keeps 50.
		if kept := len(strings.Fields(ns.Kubectl(t, "get", "toolexecutions", "-o", "name"))); kept != 100 {
			return fmt.Errorf("%d executions are kept of %d, want 100", kept, *smallOperations)
		}
		return nil
	})
	if events := strings.Fields(ns.Kubectl(t, "get", "events", "-o", "name", "--field-selector=involvedObject.kind=ToolExecution")); len(events) > 0 {
		t.Errorf("the operations have left %d Events", len(events))
	}
}

// It is not parallel, since the other tests use the replica that it kills.
func TestE2BCommandOutlivesItsReplica(t *testing.T) {
	ns, replicas := withTemplates(t), harness.GatewayPods(t)
	env := append(harness.E2BVariables("http://"+harness.ForwardToGateway(t, &replicas[0]), ns.Agent(t).Key()), "OTHER_REPLICA=http://"+harness.ForwardToGateway(t, &replicas[1]))
	node := harness.Node(t, harness.SDKFolder(t, "test/sdk"), env, "e2b_replica_killed.ts")
	stdout, err := node.StdoutPipe()
	must(t, err)
	must(t, node.Start())
	if line, err := bufio.NewReader(stdout).ReadString('\n'); line != "started\n" {
		t.Fatalf("the program printed %q: %v", line, err)
	}
	must(t, harness.Client(t).Delete(t.Context(), &replicas[0], client.GracePeriodSeconds(1)))
	_, _ = io.Copy(io.Discard, stdout)
	if err := node.Wait(); err != nil {
		t.Errorf("the program failed: %v", err)
	}
	if commands := strings.Fields(ns.Kubectl(t, "get", "toolexecutions", "-l", "toolcell.dev/e2b=command", "-o", "jsonpath={.items[*].status.reason}")); fmt.Sprint(commands) != "[Completed]" {
		t.Errorf("the commands have ended as %q, want one that is Completed", commands)
	}
}
