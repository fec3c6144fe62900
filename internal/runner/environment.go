package runner

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/toolcell/toolcell/internal/wire"
)

// environment layers the tool's variables: the container's own, then the proxy's and the runner's, then the job's.
func environment(container, proxy []string, job *wire.Job) []string {
	values := map[string]string{"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
	for _, variable := range slices.Concat(container, proxy) {
		name, value, _ := strings.Cut(variable, "=")
		if !strings.HasPrefix(name, "KUBERNETES_") && name != wire.PodUIDVariable {
			values[name] = value
		}
	}

	// The Pod's UID is in no /etc/passwd, so programs find neither a name nor a home for it.
	values["HOME"], values["USER"], values["LOGNAME"] = "/tmp", "toolcell", "toolcell"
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
		} else if i := slices.IndexFunc(container, func(own string) bool { return strings.HasPrefix(own, name+"=") }); i >= 0 {
			values[name] = container[i][len(name)+1:]
		}
	}
	var variables []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		variables = append(variables, name+"="+values[name])
	}
	return variables
}
