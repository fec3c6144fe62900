package plan

import (
	"errors"
	"fmt"

	"k8s.io/utils/ptr"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/schema"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// ForTool plans a call that changes nothing of its Tool. Its refusal is why the Tool is not ready.
func ForTool(tool *v1alpha1.Tool, policies Policies) (*Plan, *Failure) {
	p, refusal := fromTool(tool, policies)
	if refusal == nil {
		refusal = p.Fit(Bounds{}, policies)
	}
	if refusal != nil {
		return nil, refusal
	}
	return p, nil
}

func fromTool(tool *v1alpha1.Tool, policies Policies) (*Plan, *Failure) {
	p, err := fromSandbox(&tool.Spec.Sandbox, policies)
	if err != nil {
		err = fmt.Errorf("sandbox.%w", err)
	} else {
		err = p.addTool(tool)
	}
	if err != nil {
		return nil, Fail(v1alpha1.ReasonToolInvalid, "Tool %q, spec.%v", tool.Name, err)
	}
	if network := tool.Spec.Sandbox.Network; network != nil {
		if refusal := p.useRoutes(network.Routes, policies); refusal != nil {
			return nil, refusal
		}
	}
	return p, nil
}

// addTool's errors begin with the field at fault.
func (p *Plan) addTool(tool *v1alpha1.Tool) error {
	spec := tool.Spec
	p.ToolGeneration, p.Function = max(tool.Generation, 1), spec.Type != v1alpha1.ToolTypeInterpreter
	p.Script, p.InputSchema, p.OutputSchema = spec.Script, spec.InputSchema, spec.OutputSchema
	p.TimeoutSeconds = ptr.Deref(spec.TimeoutSeconds, p.TimeoutSeconds)
	p.Shape.Pod, p.Prestart = spec.Pod, spec.Prestart
	if spec.Sessions != nil {
		if p.Function {
			return errors.New("sessions: needs an Interpreter")
		}
		p.Shape.Sessions, p.MaxLifetimeSeconds = true, ptr.Deref(spec.Sessions.MaxLifetimeSeconds, defaultLifetimeSeconds)
	}
	if spec.Kernel != nil {
		p.Kernel = &wire.Kernel{Preload: spec.Kernel.Preload, MayServeSession: p.Shape.Sessions}
	}
	p.Shape.ScratchPaths = spec.Sandbox.ScratchPaths
	if err := checkScratchPaths(p.Shape.ScratchPaths, spec.Pod); err != nil {
		return fmt.Errorf("sandbox.%w", err)
	}

	for i, source := range [][]byte{spec.InputSchema, spec.OutputSchema} {
		if len(source) == 0 {
			continue
		}
		if _, err := schema.Compile(source); err != nil {
			return fmt.Errorf("%s %w", []string{"inputSchema", "outputSchema"}[i], err)
		}
	}
	for i, variable := range spec.Env {
		switch pair := variable.Name + "=" + variable.Value; {
		case variable.ValueFrom == nil && checkArgument(pair) != nil:
			return fmt.Errorf("env[%d].value: %w", i, checkArgument(pair))
		case variable.ValueFrom == nil:
			p.Env = append(p.Env, pair)
		case !p.Function || len(p.InputSchema) == 0:
			return fmt.Errorf("env[%d].valueFrom: needs a Function with an inputSchema", i)
		case wire.RunnerDrops(variable.Name):
			return fmt.Errorf("env[%d].name: the runner drops %s; choose another name", i, variable.Name)
		default:
			p.Env, p.Shape.Secrets = append(p.Env, variable.Name), append(p.Shape.Secrets, variable)
		}
	}
	if err := checkPod(spec.Pod, p.Shape.Limits); err != nil {
		return fmt.Errorf("pod.%w", err)
	}

	spec.Warm, spec.Description = 0, ""
	revised := []any{spec, p.TimeoutSeconds}
	if p.StartsAhead() {
		// Its process already has the limits that a Pod's spec does not show, and a policy can change those.
		revised = append(revised, p.Shape.Limits)
	}
	p.Shape.Revision = wire.Sum(append(encode(revised), tool.UID...))[:16]
	return nil
}

func checkPod(pod *v1alpha1.PodSettings, limits wire.Limits) error {
	if pod == nil {
		return nil
	}
	if err := checkRequests(pod.Requests, limits); err != nil {
		return fmt.Errorf("requests.%w", err)
	}
	for i, data := range pod.Data {
		if err := checkMountPath(data.MountPath, "/data"); err != nil {
			return fmt.Errorf("data[%d].mountPath: %w", i, err)
		}
	}
	return nil
}

// checkRequests' errors begin with the field at fault.
func checkRequests(requests *v1alpha1.Requests, limits wire.Limits) error {
	if requests == nil {
		return nil
	}
	if cpu := requests.CPU; cpu != "" {
		if millis, err := cpu.Millis(); err != nil {
			return fmt.Errorf("cpu: %w", err)
		} else if millis > limits.CPUMillis {
			return fmt.Errorf("cpu: %s is above the limit of %s", cpu, v1alpha1.CPUOf(limits.CPUMillis))
		}
	}
	if memory := requests.Memory; memory != "" {
		if bytes, err := memory.Bytes(); err != nil {
			return fmt.Errorf("memory: %w", err)
		} else if bytes > limits.MemoryBytes {
			return fmt.Errorf("memory: %s is above the limit of %s", memory, v1alpha1.SizeOf(limits.MemoryBytes))
		}
	}
	return nil
}

func (s Shape) seccompProfile() string {
	if s.Pod == nil || s.Pod.SeccompProfile == nil {
		return ""
	}
	return s.Pod.SeccompProfile.LocalhostProfile
}
