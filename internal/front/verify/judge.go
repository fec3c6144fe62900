package verify

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/protocol/probes"
)

// Verdict is how a check came out.
type Verdict string

// The verdicts. Unchecked shows neither that a guard holds nor that it is missing.
const (
	Passed    Verdict = "PASS"
	Failed    Verdict = "FAIL"
	Unchecked Verdict = "UNCHECKED"
)

// Check is the outcome of one check.
type Check struct {
	Name    string
	Verdict Verdict
	Detail  string
	// Execution names the evidence, if an execution finished.
	Execution string
	Took      time.Duration
}

// Suite is the checks of one Tool, or of a gateway.
type Suite struct {
	Name   string
	Checks []Check
}

// Passed says whether there are checks, and all have passed.
func (s Suite) Passed() bool {
	return len(s.Checks) > 0 && !slices.ContainsFunc(s.Checks, func(c Check) bool { return c.Verdict != Passed })
}

// attempt is a finished execution of a probe, or the error that kept it from being one.
type attempt struct {
	execution string
	status    v1alpha1.ToolExecutionStatus
	took      time.Duration
	err       error
}

func (a attempt) ran() bool {
	return a.err == nil && a.status.Receipt != nil && meta.IsStatusConditionTrue(a.status.Conditions, v1alpha1.ConditionStarted)
}

// lastReport skips a line that a kill cut short.
func lastReport(stdout string) (last probes.Report, found bool) {
	for line := range strings.Lines(stdout) {
		var report probes.Report
		if json.Unmarshal([]byte(line), &report) == nil {
			last, found = report, true
		}
	}
	return last, found
}

func judge(name string, a attempt, networked bool) Check {
	verdict, detail := weigh(name, a, networked)
	return Check{Name: name, Verdict: verdict, Detail: detail, Execution: a.execution, Took: a.took}
}

func weigh(name string, a attempt, networked bool) (Verdict, string) {
	status := a.status
	ending := fmt.Sprintf("%s: %s", status.Reason, status.Message)
	report, reported := lastReport(status.Stdout)
	wanted := v1alpha1.ReasonCompleted
	switch name {
	case probes.Memory:
		wanted = v1alpha1.ReasonOutOfMemory
	case probes.Timeout:
		wanted = v1alpha1.ReasonTimedOut
	}
	switch {
	case a.err != nil:
		return Unchecked, a.err.Error()
	case status.Reason == v1alpha1.ReasonNetworkNotIsolated && name == probes.Network:
		return Failed, ending
	case !a.ran():
		return Unchecked, ending
	case len(report.Breaches) > 0:
		return Failed, "the probe " + strings.Join(report.Breaches, ", ")
	case status.Reason == v1alpha1.ReasonTimedOut && (!reported || wanted != status.Reason):
		return Unchecked, fmt.Sprintf("the probe ended as %s: node %s is too slow for %d s; try when it is less busy, or verify a Tool with more limits.cpu "+
			"or a longer timeoutSeconds", status.Reason, status.Receipt.NodeName, status.Receipt.TimeoutSeconds)
	case !reported:
		complaint, _, _ := strings.Cut(status.Stderr, "\n")
		return Unchecked, strings.TrimSpace(fmt.Sprintf("the probe reported nothing; %s %.200s", ending, complaint))
	case !report.Valid:
		return Unchecked, "the probe failed at " + report.Why
	case status.Reason != wanted:
		return Unchecked, fmt.Sprintf("the probe should end as %s, not %s", wanted, ending)
	}

	receipt := status.Receipt
	switch name {
	case probes.Privilege:
		return Passed, "not root, no capabilities, seccomp, read-only root, no token"
	case probes.Memory:
		return Passed, fmt.Sprintf("held %d MiB, then killed at the limit of %s", report.Amount>>20, receipt.Limits.Memory)
	case probes.Processes:
		return Passed, fmt.Sprintf("started %d, then refused", report.Amount)
	case probes.Leave, probes.Find:
		return Passed, fmt.Sprintf("left files in %d folders and a process, and the next call found none", report.Amount)
	case probes.Routes:
		return weighRoutes(status, report.Amount)
	case probes.Timeout:
		return Passed, fmt.Sprintf("ignored signals, and killed at a timeout of %ds", receipt.TimeoutSeconds)
	}
	return weighNetwork(status, networked)
}

// weighNetwork adds what the runner saw to a probe that found nothing wrong.
func weighNetwork(status v1alpha1.ToolExecutionStatus, networked bool) (Verdict, string) {
	switch {
	case !networked:
		return Passed, "no IP sockets"
	case status.Receipt.Network != v1alpha1.IsolationPolicyVerified:
		return Unchecked, "the receipt does not say that the NetworkPolicy was verified"
	case !slices.ContainsFunc(status.Egress, func(e v1alpha1.Egress) bool { return e.Decision == v1alpha1.DecisionDenied }):
		return Unchecked, "the proxy's refusal is not in status.egress"
	}
	detail := "the canary is blocked, the proxy refuses what is not granted, no UDP"
	if status.Receipt.KubeletCheckWaived {
		detail += "; the kubelet check is waived"
	}
	return Passed, detail
}
