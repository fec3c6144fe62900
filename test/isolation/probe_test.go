package isolation

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

// A probe is Python that must raise errno in a sandbox, and must succeed in the control.
type probe struct{ name, code, errno string }

const prober = `
import ctypes, errno, json, os, resource, signal, socket, sys
libc = ctypes.CDLL(None, use_errno=True)
def checked(result):
    if result < 0: raise OSError(ctypes.get_errno(), "")
for code in json.loads(sys.argv[1]):
    try:
        exec(code)
        print("ok")
    except OSError as e:
        print(errno.errorcode[e.errno])
`

// checkProbes runs all the probes in a cold sandbox, a warm one and a control Pod, which start side by side.
// In each, PID 1 is another process of the same user.
func checkProbes(t *testing.T, ns *harness.Namespace, controlContext *corev1.PodSecurityContext, probes []probe) {
	t.Helper()
	var codes []string
	for _, p := range probes {
		codes = append(codes, p.code)
	}
	encoded, err := json.Marshal(codes)
	if err != nil {
		t.Fatal(err)
	}
	wait := ns.ColdAndWarm(t, harness.Python(prober).Args(string(encoded)))
	pod := harness.BarePod(harness.PythonImage, "sh", "-c", `python3 -c "$0" "$1"; exit $?`, prober, string(encoded))
	pod.Spec.SecurityContext = controlContext
	control := strings.Fields(ns.Control(t, pod))
	guarded := map[v1alpha1.Start][]string{}
	for _, execution := range wait() {
		lines := strings.Fields(execution.Status.Stdout)
		harness.Expect(t, execution).Completed().
			That(len(lines) == len(probes) && len(control) == len(probes), "a line for each probe; the control printed %q", control)
		guarded[execution.Status.Receipt.Start] = lines
	}

	for i, p := range probes {
		t.Run(p.name, func(t *testing.T) {
			for start, lines := range guarded {
				if lines[i] != p.errno {
					t.Errorf("after a %s start, %s gave %s, want %s", start, p.code, lines[i], p.errno)
				}
			}
			if control[i] != "ok" {
				t.Errorf("in the control, %s gave %s, so the probe shows nothing", p.code, control[i])
			}
		})
	}
}

// unprivileged has what a Pod spec can give, so a probe that fails only in the sandbox was stopped by the runner.
func unprivileged() *corev1.PodSecurityContext {
	return &corev1.PodSecurityContext{
		RunAsUser: new(int64(65534)), RunAsGroup: new(int64(65534)),
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
}

// checkControl runs Python in a bare Pod, and compares all that it prints.
func checkControl(t *testing.T, ns *harness.Namespace, script, want string, args ...string) {
	t.Helper()
	if got := ns.Control(t, harness.BarePod(harness.PythonImage, append([]string{"python3", "-c", script}, args...)...)); got != want {
		t.Errorf("the control printed %q, want %q", got, want)
	}
}
