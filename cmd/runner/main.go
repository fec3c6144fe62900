// Command runner is PID 1 of every sandbox Pod. "runner install DIR" copies it into a shared volume, for
// clusters without image volumes. "runner probe" is the tool of kubectl toolcell verify.
package main

import (
	"fmt"
	"os"

	"github.com/toolcell/toolcell/internal/probe"
	"github.com/toolcell/toolcell/internal/runner"
)

func main() {
	if len(os.Args) > 1 && os.Args[1] == probe.Role {
		if err := probe.Main(os.Args[2:], os.Stdout); err != nil {
			fmt.Fprintln(os.Stderr, "probe:", err)
			os.Exit(1)
		}
		return
	}
	if err := runner.Main(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "runner:", err)
		// The kubelet copies this file, where there is one, into the Pod's status.
		if log, openErr := os.OpenFile("/dev/termination-log", os.O_WRONLY, 0); openErr == nil {
			fmt.Fprint(log, err)
		}
		os.Exit(1)
	}
}
