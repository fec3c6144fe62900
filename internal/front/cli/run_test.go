package cli

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/fakeapi"
)

var terminal = Environment{OutIsTerminal: true, ErrIsTerminal: true}

func running(stdout string) status {
	return status{Phase: v1alpha1.PhaseRunning, StdoutBase64: []byte(stdout)}
}

func completed(stdout string) status {
	return status{Phase: v1alpha1.PhaseSucceeded, ExitCode: new(int32(0)), StdoutBase64: []byte(stdout)}
}

func cut(head, tail string, total int64) status {
	s := completed(head + tail)
	s.StdoutTruncated, s.StdoutHeadBytes, s.StdoutBytes = new(true), int64(len(head)), &total
	return s
}

func failed(reason v1alpha1.Reason, code int32, message string) status {
	return status{Phase: v1alpha1.PhaseFailed, Reason: reason, ExitCode: &code, Message: message}
}

func TestRunPrints(t *testing.T) {
	t.Parallel()
	queued := status{Phase: v1alpha1.PhasePending, Reason: v1alpha1.ReasonQueued, Message: "2 ahead"}
	for _, c := range []struct {
		name   string
		env    Environment
		states []status
		want   ending
	}{
		{"a pipe gets each byte once, and no progress", Environment{}, []status{queued, running("a\x1b"), completed("a\x1b[2J\xff\x00")}, ending{0, "a\x1b[2J\xff\x00", ""}},
		{"a terminal gets control sequences spelled out", terminal, []status{completed("\x1b]0;x\a\u009b\x9b\u202e")}, ending{0, `\x1b]0;x\x07\u009b\x9b\u202e` + "\n", ""}},
		{"a character split between two states stays whole", terminal, []status{running("\xc3"), completed("é\n")}, ending{0, "é\n", ""}},
		{"a terminal is told once what the call waits for", terminal, []status{queued, completed("")}, ending{0, "", "toolcell: call: Queued: 2 ahead\n"}},
		{"a cut is reported on stderr", Environment{}, []status{running("a"), cut("ab", "yz", 26)},
			ending{0, "abyz", "toolcell: stdout was cut: 22 bytes are left out after the first 2; raise limits.output, or print less\n"}},
		{"a cut that no limit would avoid does not ask for a higher one", Environment{}, []status{cut("ab", "yz", 3_000_004)},
			ending{0, "abyz", "toolcell: stdout was cut: 3000000 bytes are left out after the first 2; print less\n"}},
		{"a terminal is not offered a file that was not kept", terminal, []status{withBigFile()}, ending{0, "",
			"toolcell: output files that were not kept: 1; list them with kubectl toolcell describe call\n" +
				"toolcell: 39 more files are not in the result; return fewer, or an archive\n"}},
		{"an explanation of an exit code is passed on", Environment{}, []status{failed(v1alpha1.ReasonNonZeroExit, 3, "exit 3; no network")},
			ending{3, "", "toolcell: NonZeroExit: exit 3; no network\n"}},
		{"a pointer to stderr is no explanation", Environment{}, []status{failed(v1alpha1.ReasonNonZeroExit, 3, "exit 3; see stderr")}, ending{3, "", ""}},
		{"live output that reaches the tail is not repeated", Environment{}, []status{running("abcde"), cut("ab", "ef", 6)}, ending{0, "abcdef", ""}},
		{"the tool's exit code needs no comment", Environment{}, []status{failed(v1alpha1.ReasonNonZeroExit, 3, "exit 3")}, ending{3, "", ""}},
		{"a message is one harmless line", terminal, []status{failed(v1alpha1.ReasonTimedOut, 137, "a\n\x1b[2J")}, ending{137, "", `toolcell: TimedOut: a \x1b[2J` + "\n"}},
		{"a failure never exits 0", Environment{}, []status{failed(v1alpha1.ReasonInvalidOutput, 0, "no")}, ending{125, "", "toolcell: InvalidOutput: no\n"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			if got := plugin(t.Context(), t, serve(t, c.states...).url, c.env, "run", "python"); got != c.want {
				t.Errorf("got %#v, want %#v", got, c.want)
			}
		})
	}
}

func TestFlagsBecomeTheCall(t *testing.T) {
	t.Parallel()
	s := serve(t, status{})
	got := plugin(t.Context(), t, s.url, Environment{In: strings.NewReader("text")}, strings.Fields(
		"run -d -i --image img --cpu 1 --memory 64Mi --processes 9 --allow a.test,b.test:8 -e A=b=c --timeout 1m --files-from x -- ls -l")...)
	if got != (ending{0, "call\n", ""}) {
		t.Fatalf("got %#v", got)
	}
	var want v1alpha1.ToolExecutionSpec
	must(t, json.Unmarshal([]byte(`{
		"sandbox": {"image": "img", "command": ["ls", "-l"], "limits": {"cpu": "1", "memory": "64Mi", "processes": 9}, "network": {"allow": ["a.test", "b.test:8"]}},
		"call": {"stdin": "text", "env": [{"name": "A", "value": "b=c"}], "timeoutSeconds": 60, "filesFrom": [{"execution": "x"}]}}`), &want))
	if diff := cmp.Diff(want, (<-s.created).Spec); diff != "" {
		t.Error(diff)
	}
}

func TestAnEmptyScriptIsStillAScript(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"--code=", "--filename=-"} {
		s := serve(t, status{})
		plugin(t.Context(), t, s.url, Environment{In: strings.NewReader("")}, "run", "python", "-d", flag)
		if diff := cmp.Diff(new(""), (<-s.created).Spec.Call.Script); diff != "" {
			t.Errorf("%s: %s", flag, diff)
		}
	}
}

func TestEachTTLCanBeSaid(t *testing.T) {
	t.Parallel()
	for flag, want := range map[string]*int32{"": nil, "--expire-at-once": new(int32(0)), "--ttl=1m": new(int32(60)), "--ttl=-1s": new(int32(-1))} {
		s := serve(t, status{})
		if got := plugin(t.Context(), t, s.url, Environment{}, strings.Fields("run python -d "+flag)...); got.code != 0 {
			t.Fatalf("%s: got %#v", flag, got)
		}
		if diff := cmp.Diff(want, (<-s.created).Spec.TTLSecondsAfterFinished); diff != "" {
			t.Errorf("%s: %s", flag, diff)
		}
	}
}

func TestLogsSaysWhyThereAreNone(t *testing.T) {
	t.Parallel()
	refused := status{
		Phase: v1alpha1.PhaseFailed, Reason: v1alpha1.ReasonToolNotFound,
		Conditions: []metav1.Condition{{Type: v1alpha1.ConditionStarted, Status: metav1.ConditionFalse}},
	}
	for _, args := range []string{"logs call", "logs -f call"} {
		got := plugin(t.Context(), t, serve(t, refused).alreadyCalled().url, Environment{}, strings.Fields(args)...)
		if got != (ending{0, "", "toolcell: the tool never ran: ToolNotFound\n"}) {
			t.Errorf("%s: got %#v", args, got)
		}
	}
}

func TestMistakesCreateNothing(t *testing.T) {
	t.Parallel()
	for args, remedy := range map[string]string{
		"run":                            "name one Tool",
		"run --image img":                "command after --",
		"run python --memory 1Gi":        "use --image",
		"run python --input {":           "not JSON",
		"run python -e A":                "NAME=VALUE",
		"run python -o wide":             "json or yaml",
		"run python -i":                  "192 KiB",
		"run python -i -f -":             "not both",
		"run python --ttl 0":             "1s or more",
		"run python --filename=":         "is empty",
		"run python --manager-timeout 0": "above zero",
		"mcp --ttl 0":                    "--expire-at-once",
		"mcp --max-answer -1":            "0 for no cap",
		"verify --image=":                "is empty",
		"rnu":                            "unknown command",
	} {
		t.Run(args+" is refused", func(t *testing.T) {
			t.Parallel()
			s, flood := serve(t, completed("")), strings.NewReader(strings.Repeat("x", v1alpha1.MaxCallBytes+1))
			plugin(t.Context(), t, s.url, Environment{In: flood}, strings.Fields(args)...).failsWith(t, remedy)
			if len(s.created) > 0 {
				t.Error("an execution was created")
			}
		})
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

func TestAnAbandonedCallIsCancelled(t *testing.T) {
	t.Parallel()
	t.Run("Ctrl-C still prints the last output", func(t *testing.T) {
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		var stdout strings.Builder
		out := writerFunc(func(data []byte) (int, error) { interrupt(); return stdout.Write(data) })
		got := plugin(ctx, t, serve(t, running("first\n")).url, Environment{Out: out}, "run", "python")
		if got.code != exitInterrupted || stdout.String() != "first\nlast\n" {
			t.Errorf("got %#v and %q", got, stdout.String())
		}
	})
	t.Run("a closed pipe ends the call", func(t *testing.T) {
		s, closed := serve(t, running("a")), writerFunc(func([]byte) (int, error) { return 0, io.ErrClosedPipe })
		if plugin(t.Context(), t, s.url, Environment{Out: closed}, "run", "python").failsWith(t, "closed pipe"); !s.wasCancelled() {
			t.Error("not cancelled")
		}
	})
	t.Run("without a manager it cannot run later", func(t *testing.T) {
		s := serve(t, status{})
		if plugin(t.Context(), t, s.url, Environment{}, "run", "python", "--manager-timeout=50ms").failsWith(t, "Deployment toolcell-manager"); !s.wasCancelled() {
			t.Error("not cancelled")
		}
	})
}

func TestAClusterThatCannotServeIsExplained(t *testing.T) {
	t.Parallel()
	t.Run("it has no CRDs", func(t *testing.T) {
		api := fakeapi.Serve(t, fakeapi.NewStore(), func(x *fakeapi.Exchange) { http.NotFound(x, nil) })
		for _, args := range []string{"run python", "tools", "logs a", "cancel a", "describe a", "mcp"} {
			plugin(t.Context(), t, api.URL, Environment{}, strings.Fields(args)...).failsWith(t, "install Toolcell")
		}
	})
	t.Run("it never answers the handshake", func(t *testing.T) {
		silent, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer silent.Close()
		plugin(t.Context(), t, "https://"+silent.Addr().String(), Environment{}, "--token=x", "run", "python").
			failsWith(t, "i/o timeout; check that it runs")
	})
}
