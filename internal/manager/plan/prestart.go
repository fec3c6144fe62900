package plan

import (
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// StartsAhead says that the tool's process starts before its call: it has a kernel, or is prestarted.
func (p *Plan) StartsAhead() bool { return p.Kernel != nil || p.Prestart }

// PrestartOrder is the order that starts such a tool, or nil for any other. It holds nothing of a call.
func (p *Plan) PrestartOrder() *wire.Prestart {
	if !p.StartsAhead() {
		return nil
	}
	job := p.jobWithoutCall()
	if p.Script != nil {
		script, _ := p.placeScript(job, *p.Script, nil) // Only another file can be in its way.
		job.Files = []wire.File{script}
	}
	return &wire.Prestart{Job: *job, Kernel: p.Kernel}
}
