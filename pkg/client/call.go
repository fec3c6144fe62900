package client

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// Call is one call of a tool. Set Tool or Sandbox, or neither in a Session; the rest is optional.
type Call struct {
	// Tool names a registered Tool. Sandbox describes one in place.
	Tool    string
	Sandbox *v1alpha1.Sandbox

	// Script is left out when empty, and an interpreter then runs its stdin. SendEmptyScript sends it even then.
	Script          string
	SendEmptyScript bool
	Args            []string
	// Command, in a Session, is a program and its arguments, to run in place of a script. Args follow it.
	Command []string
	// WorkingDir, in a Session, is a folder that exists: absolute, or below /work.
	WorkingDir string
	// Input is encoded as JSON and sent as stdin, where Kubernetes cannot rewrite it. A json.RawMessage goes as it is.
	Input any
	// Stdin must be UTF-8. Other bytes can go in Files.
	Stdin string
	// Files are put in the working directory, by name. The largest are uploaded, until the others fit in the execution.
	Files map[string][]byte
	// Paths are Files from disk: each name has a local file, folder or pipe. They are streamed, and keep their executable
	// bit. A folder named "." puts its entries at the top of the working directory. In a folder, a link to a regular file
	// inside it becomes a copy, and any other link or special file is an error.
	Paths map[string]string
	// FilesFrom names executions whose output files this one starts with.
	FilesFrom []string
	// Outputs are patterns for the files to return. Nil means the default, and an empty slice none.
	Outputs []string
	Env     map[string]string

	// These are rounded up to seconds. Zero means the default.
	Timeout, StartTimeout, QueueTimeout time.Duration
	// TTL is how long the result is kept. Zero means the default, and a negative value for good.
	TTL time.Duration
	// ExpireAtOnce is a TTL of no time: the execution is deleted about a second after it finishes. Leave TTL zero.
	// Its stored output goes with it, and fetching that fails with ErrFileGone.
	ExpireAtOnce bool
	// DeleteAfterReading makes Run delete the execution once it holds the result. One that HasStoredOutput is left, since
	// that would go with it: Delete it when you have fetched what you need, or let its TTL pass.
	DeleteAfterReading bool

	// Name is the execution's name. Default: the Tool's name and a random suffix.
	Name        string
	Labels      map[string]string
	Annotations map[string]string
	// TraceParent is a W3C traceparent for the manager's spans to continue.
	TraceParent string

	session *v1alpha1.SessionReference
}

// execution checks a call, and returns its execution without the files.
func (call Call) execution(namespace string) (*v1alpha1.ToolExecution, error) {
	switch {
	case (call.Tool == "") == (call.Sandbox == nil):
		return nil, errors.New("a call needs exactly one of Tool and Sandbox")
	case call.ExpireAtOnce && call.TTL != 0:
		return nil, errors.New("a call can have TTL or ExpireAtOnce, but not both")
	case call.session == nil && (len(call.Command) > 0 || call.WorkingDir != ""):
		return nil, errors.New("only a call in a session can have Command or WorkingDir; open one with OpenSession")
	case len(call.Command) > 0 && (call.Script != "" || call.SendEmptyScript):
		return nil, errors.New("a call can have Command or Script, but not both")
	case len(call.Command) > 0 && call.Command[0] == "":
		return nil, errors.New("the call's command must begin with a program")
	}
	meta := metav1.ObjectMeta{Namespace: namespace, Name: call.Name, Labels: call.Labels, Annotations: call.Annotations}
	e := &v1alpha1.ToolExecution{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "ToolExecution"},
		ObjectMeta: stamped(meta, cmp.Or(call.Tool, "call")),
		Spec: v1alpha1.ToolExecutionSpec{
			Sandbox: call.Sandbox, SessionRef: call.session, TTLSecondsAfterFinished: ttlSeconds(call.TTL, call.ExpireAtOnce),
		},
	}
	if call.TraceParent != "" {
		e.Annotations[v1alpha1.TraceParentAnnotation] = call.TraceParent
	}
	if call.Tool != "" {
		e.Spec.ToolRef = &v1alpha1.ToolReference{Name: call.Tool}
	}
	var err error
	e.Spec.Call, err = call.spec()
	return e, err
}

func (call Call) spec() (spec v1alpha1.Call, _ error) {
	stdin, err := call.stdin()
	if err != nil {
		return spec, err
	}
	spec = v1alpha1.Call{
		Args: call.Args, WorkingDir: call.WorkingDir, Outputs: call.Outputs, Env: envVars(call.Env),
		TimeoutSeconds: seconds(call.Timeout), StartTimeoutSeconds: seconds(call.StartTimeout), QueueTimeoutSeconds: seconds(call.QueueTimeout),
	}
	if call.Script != "" || call.SendEmptyScript {
		spec.Script = &call.Script
	}
	if len(call.Command) > 0 {
		spec.Command = call.Command
	}
	if stdin != "" {
		spec.Stdin = &stdin
	}
	for _, name := range call.FilesFrom {
		spec.FilesFrom = append(spec.FilesFrom, v1alpha1.FileSource{Execution: name})
	}

	// JSON would replace other bytes in silence.
	if call.Sandbox != nil && !utf8.ValidString(strings.Join(call.Sandbox.Command, " ")) {
		return spec, errors.New("the sandbox's command must be UTF-8 text")
	}
	texts := map[string][]string{
		"script": {call.Script}, "stdin": {stdin}, "args": call.Args, "env": slices.Collect(maps.Values(call.Env)),
		"command": call.Command, "working directory": {call.WorkingDir},
	}
	size := 0
	for field, values := range texts {
		for _, value := range values {
			if size += len(value); !utf8.ValidString(value) {
				return spec, fmt.Errorf("the call's %s must be UTF-8 text; send other bytes as a file", field)
			}
		}
	}
	if size > v1alpha1.MaxCallBytes {
		return spec, fmt.Errorf("the call has %d bytes, and its script, args, input and env may total 192 KiB; send large data as a file", size)
	}
	return spec, call.checkFiles()
}

func (call Call) stdin() (string, error) {
	if call.Input == nil {
		return call.Stdin, nil
	}
	if call.Stdin != "" {
		return "", errors.New("a call can have Input or Stdin, but not both")
	}
	if raw, ok := call.Input.(json.RawMessage); ok {
		return string(raw), nil
	}
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(call.Input); err != nil {
		return "", fmt.Errorf("encoding the call's Input: %w", err)
	}
	return strings.TrimSuffix(encoded.String(), "\n"), nil
}

func envVars(env map[string]string) (vars []v1alpha1.EnvVar) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		vars = append(vars, v1alpha1.EnvVar{Name: name, Value: new(env[name])})
	}
	return vars
}

func ttlSeconds(ttl time.Duration, expireAtOnce bool) *int32 {
	if expireAtOnce {
		return new(int32(0))
	}
	return seconds(ttl)
}

func seconds(d time.Duration) *int32 {
	switch {
	case d == 0:
		return nil
	case d < 0:
		return new(int32(-1))
	}
	return new(int32(min(math.Ceil(d.Seconds()), math.MaxInt32)))
}
