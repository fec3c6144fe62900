package runner

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// environment layers the tool's variables: defaults, the container's own, the runner's (those in added among them), and
// then the job's.
func environment(container, added []string, job *wire.Job) []string {
	values := map[string]string{
		"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
		"LANG": "C.UTF-8",
		// git commits under this address if it is given no other.
		"EMAIL": "toolcell@sandbox.invalid",
	}
	for _, variable := range slices.Concat(container, added) {
		name, value, _ := strings.Cut(variable, "=")
		if !wire.RunnerDrops(name) {
			values[name] = value
		}
	}

	values["USER"], values["LOGNAME"] = "toolcell", "toolcell"
	// Output that waits in a buffer is lost when the tool is killed.
	values["PYTHONUNBUFFERED"] = "1"
	// These libraries start a thread for each core of the node, which can exceed the process limit.
	cores := strconv.FormatInt(max((job.Limits.CPUMillis+999)/1000, 1), 10)
	for _, library := range []string{"OMP", "OPENBLAS", "MKL", "NUMEXPR"} {
		values[library+"_NUM_THREADS"] = cores
	}

	for _, variable := range job.Env {
		if name, value, literal := strings.Cut(variable, "="); literal {
			values[name] = value
		} else if value, found := find(container, name); found {
			values[name] = value
		}
	}
	var variables []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		variables = append(variables, name+"="+values[name])
	}
	return variables
}

// find returns the value of a variable among those of the form NAME=value.
func find(variables []string, name string) (value string, found bool) {
	for _, variable := range variables {
		if value, found = strings.CutPrefix(variable, name+"="); found {
			return value, true
		}
	}
	return "", false
}

// lookUp is find for a variable whose absence means the same as the empty value.
func lookUp(variables []string, name string) string {
	value, _ := find(variables, name)
	return value
}
