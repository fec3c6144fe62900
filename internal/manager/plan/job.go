package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/gowebpki/jcs"
	"k8s.io/utils/ptr"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/schema"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// maxArgumentBytes is Linux's limit on one argument or environment variable, less its final NUL.
const maxArgumentBytes = 128<<10 - 1

// Job checks a call, and joins it with the plan and the files that it inherits.
func (p *Plan) Job(call *v1alpha1.Call, inherited []wire.File) (*wire.Job, *Failure) {
	if call.Input != nil && call.Stdin != nil {
		return nil, invalid("spec.call.input and spec.call.stdin both go to the tool's stdin; set one of them")
	}
	if p.Function {
		if refusal := checkFunctionCall(call); refusal != nil {
			return nil, refusal
		}
	}
	job := p.jobWithoutCall()
	job.Store = p.Store
	job.Stdin, job.Outputs, job.TimeoutMillis = p.stdin(call), call.Outputs, p.Timeout().Milliseconds()
	if refusal := p.joinSession(job, call); refusal != nil {
		return nil, refusal
	}
	files, refusal := callFiles(call.Files)
	if refusal != nil {
		return nil, refusal
	}
	size := len(job.Stdin) + totalBytes(files) + len(ptr.Deref(call.Script, ""))

	files = append(slices.Clone(inherited), files...)
	if script := cmp.Or(p.Script, call.Script); script != nil {
		file, refusal := p.placeScript(job, *script, files)
		if refusal != nil {
			return nil, refusal
		}
		files = append(files, file)
	}
	env, refusal := variables("spec.call.env", call.Env)
	if refusal = cmp.Or(checkArguments("spec.call.args", call.Args), refusal); refusal != nil {
		return nil, refusal
	}
	job.Argv, job.Env = append(job.Argv, call.Args...), append(job.Env, env...)
	size += len(strings.Join(slices.Concat(call.Command, call.Args, env), ""))
	if size > v1alpha1.MaxCallBytes {
		return nil, invalid("spec.call: script, args, input, stdin, env and files total %d bytes, and the limit is 192 KiB (%d); "+
			"upload large data as one of files, with size and sha256 in place of its content", size, v1alpha1.MaxCallBytes)
	}
	if p.Function || len(p.InputSchema) > 0 {
		if err := schema.Check(p.InputSchema, job.Stdin); err != nil {
			return nil, invalid("the input %v", err)
		}
	}
	for i, pattern := range call.Outputs {
		if !validPath(pattern) || !doublestar.ValidatePattern(pattern) || strings.Count(pattern, "{") > 2 {
			return nil, invalid("spec.call.outputs[%d]: %q is not a pattern below the working directory, such as *.png or out/**", i, pattern)
		}
	}

	if job.Files, refusal = layOut(files); refusal != nil {
		return nil, refusal
	}
	if refusal := cmp.Or(p.checkStored(call, job.Files), checkRoom(job)); refusal != nil {
		return nil, refusal
	}
	return job, nil
}

func (p *Plan) jobWithoutCall() *wire.Job {
	job := &wire.Job{Env: slices.Clone(p.Env), Argv: slices.Clone(p.Command), Limits: p.Shape.Limits}
	if p.Network != nil {
		job.Network = &wire.Network{Tunnels: p.Network.Tunnels, AllowsHosts: p.Network.AllowsHosts, Authority: p.Network.Authority.Certificate}
	}
	return job
}

func (p *Plan) stdin(call *v1alpha1.Call) []byte {
	switch {
	case call.Input != nil:
		return call.Input
	case call.Stdin != nil:
		return []byte(*call.Stdin)
	case p.Function:
		return []byte("{}")
	}
	return []byte{}
}

// variables returns each as NAME=value.
func variables(field string, given []v1alpha1.EnvVar) (pairs []string, _ *Failure) {
	for i, variable := range given {
		pair := variable.Name + "=" + ptr.Deref(variable.Value, "")
		if err := checkArgument(pair); err != nil {
			return nil, invalid("%s[%d].value: %v", field, i, err)
		}
		pairs = append(pairs, pair)
	}
	return pairs, nil
}

func checkArguments(field string, args []string) *Failure {
	for i, arg := range args {
		if err := checkArgument(arg); err != nil {
			return invalid("%s[%d]: %v", field, i, err)
		}
	}
	return nil
}

func checkArgument(arg string) error {
	switch {
	case len(arg) > maxArgumentBytes:
		return fmt.Errorf("has %d bytes, and Linux takes less than 128 KiB; send it as stdin or as a file", len(arg))
	case strings.Contains(arg, "\x00"):
		return fmt.Errorf("holds a NUL, which Linux cannot pass; send it as stdin or as a file")
	}
	return nil
}

// InputSum is the SHA-256 of a call as canonical JSON (RFC 8785).
func InputSum(call *v1alpha1.Call) (string, *Failure) {
	canonical, err := jcs.Transform(encode(call))
	if err != nil {
		return "", invalid("spec.call.input has no canonical form: %v", err)
	}
	return wire.Sum(canonical), nil
}
