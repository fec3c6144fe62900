package plan

import (
	"regexp"
	"slices"
	"strings"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// placeScript adds the script to the job's arguments, and returns it as a file that can lie beside the others.
func (p *Plan) placeScript(job *wire.Job, script string, others []wire.File) (wire.File, *Failure) {
	name := p.ScriptName
	if p.JobFormat >= cleanScripts {
		script = withUnixLineEnds(strings.TrimPrefix(script, "\ufeff"))
		for slices.ContainsFunc(others, func(f wire.File) bool { return strings.HasPrefix(f.Name+"/", name+"/") }) {
			name = "call-" + name
		}
		if name != p.ScriptName && (!validPath(name) || p.needsScriptName()) {
			return wire.File{}, invalid("the script must be saved as %q for this command, and files or filesFrom bring that name too; "+
				"rename that file, or put it in a folder", p.ScriptName)
		}
		job.Script = name
	}
	job.Argv = append(job.Argv, name)
	return wire.File{Name: name, Data: []byte(script)}, nil
}

// withUnixLineEnds removes what a shell would take for part of a command. A lone CR in a script with other line ends is meant.
func withUnixLineEnds(script string) string {
	if !strings.Contains(script, "\n") {
		return strings.ReplaceAll(script, "\r", "\n")
	}
	return strings.ReplaceAll(script, "\r\n", "\n")
}

var (
	codeFlag     = regexp.MustCompile(`^-[a-z]*c$`)
	usesArgument = regexp.MustCompile(`\$\{?[01@*]|argv`)
)

// needsScriptName says whether the command finds the script by its name: it spells that name, or is a line of code
// that ignores its arguments, as sh -c make does.
func (p *Plan) needsScriptName() bool {
	if i := slices.IndexFunc(p.Command, codeFlag.MatchString); i >= 0 && !slices.ContainsFunc(p.Command[i+1:], usesArgument.MatchString) {
		return true
	}
	return slices.ContainsFunc(p.Command, func(arg string) bool { return namesFile(arg, p.ScriptName) })
}

// namesFile says whether an argument, which may be a line of shell, has the file's name as a word or at the end of a path.
func namesFile(arg, name string) bool {
	return slices.Contains(strings.FieldsFunc(arg, func(r rune) bool { return strings.ContainsRune(" \t\n/\"'`;&|<>()=", r) }), name)
}
