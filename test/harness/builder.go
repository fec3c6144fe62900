package harness

import (
	"encoding/json"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// Builder is an execution that is yet to be created. Set on it directly what has no method.
type Builder struct{ v1alpha1.ToolExecution }

// Command runs a program of an image.
func Command(image string, command ...string) *Builder {
	b := &Builder{}
	b.Spec.Sandbox = &v1alpha1.Sandbox{Image: image, Command: command}
	return b
}

// Python runs a script, saved as main.py.
func Python(script string) *Builder {
	b := Command(PythonImage, "python3")
	b.Spec.Sandbox.ScriptName, b.Spec.Call.Script = "main.py", &script
	return b
}

// Shell runs a script in busybox's sh.
func Shell(script string) *Builder {
	b := Command(BusyboxImage, "sh")
	b.Spec.Call.Script = &script
	return b
}

// Args adds arguments.
func (b *Builder) Args(args ...string) *Builder {
	b.Spec.Call.Args = append(b.Spec.Call.Args, args...)
	return b
}

// Env adds an environment variable.
func (b *Builder) Env(name, value string) *Builder {
	b.Spec.Call.Env = append(b.Spec.Call.Env, v1alpha1.EnvVar{Name: name, Value: &value})
	return b
}

// Input sets the input to a JSON text.
func (b *Builder) Input(value string) *Builder {
	b.Spec.Call.Input = json.RawMessage(value)
	return b
}

// Stdin sets the exact text of stdin.
func (b *Builder) Stdin(text string) *Builder {
	b.Spec.Call.Stdin = &text
	return b
}

// File adds a text file.
func (b *Builder) File(name, text string) *Builder {
	b.Spec.Call.Files = append(b.Spec.Call.Files, v1alpha1.InputFile{Name: name, Text: &text})
	return b
}

// Base64File adds a file whose content is already encoded.
func (b *Builder) Base64File(name, encoded string) *Builder {
	b.Spec.Call.Files = append(b.Spec.Call.Files, v1alpha1.InputFile{Name: name, Base64: &encoded})
	return b
}

// Outputs sets the patterns of the files to return. With none, it sets the empty list.
func (b *Builder) Outputs(patterns ...string) *Builder {
	b.Spec.Call.Outputs = append([]string{}, patterns...)
	return b
}

// Timeout sets timeoutSeconds.
func (b *Builder) Timeout(seconds int32) *Builder {
	b.Spec.Call.TimeoutSeconds = &seconds
	return b
}

// Limits sets the sandbox's limits.
func (b *Builder) Limits(limits v1alpha1.Limits) *Builder {
	b.Spec.Sandbox.Limits = &limits
	return b
}
