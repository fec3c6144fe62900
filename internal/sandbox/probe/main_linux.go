package probe

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/toolcell/toolcell/internal/protocol/probes"
)

// Main runs the probe that args name, and writes each of its Reports as a line of JSON.
func Main(args []string, out io.Writer) error {
	if len(args) != 2 {
		return errors.New("usage: runner probe NAME ARGUMENT")
	}
	name, argument := args[0], args[1]
	report := func(r probes.Report) error { return json.NewEncoder(out).Encode(r) }
	switch name {
	case probes.Privilege:
		return report(privilege(argument))
	case probes.Network:
		return report(network(argument))
	case probes.Routes:
		return report(routes(argument))
	case probes.Leave, probes.Find:
		traces, err := parseTraces(argument)
		if err != nil {
			return err
		}
		if name == probes.Leave {
			return report(leave(traces))
		}
		return report(find(traces))
	case lingerer:
		return linger(report)
	}
	run, known := map[string]func(int64, func(probes.Report) error) error{probes.Memory: memory, probes.Processes: processes, probes.Timeout: timeout}[name]
	if !known {
		return fmt.Errorf("there is no probe %q", name)
	}
	limit, err := strconv.ParseInt(argument, 10, 64)
	if err != nil || limit < 1 {
		return fmt.Errorf("%q is not a limit", argument)
	}
	return run(limit, report)
}
