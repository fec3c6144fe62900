package conversation

import (
	"fmt"
	"strings"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

const kernelNotice = "State was lost: the kernel was restarted when an earlier call was cancelled. " +
	"Its variables and imports are gone, and the files stay."

func description(tool *v1alpha1.Tool, inSession bool) string {
	const ending = " A call returns only the files that it made or changed. If that state is ever lost, the answer says so."
	switch {
	case tool.Spec.Type != v1alpha1.ToolTypeInterpreter:
		return ""
	case !inSession:
		return "Each call runs in a new sandbox: no variable, file or process stays from one call to the next."
	case tool.Spec.Kernel != nil:
		return "Calls share one sandbox: variables, imports, files and background processes stay from one call to the next." + ending
	}
	return "Calls share one sandbox: files and background processes stay from one call to the next. " +
		"Each script is a new process, so its variables and its current directory do not." + ending
}

func (l *loss) String() string {
	return fmt.Sprintf("State was lost: the earlier session ended (%s), and its variables, files and processes are gone.", l.why)
}

func newSessionNotice(lost *loss) string {
	return lost.String() + " This call ran in a new, empty session."
}

// freshPodNotice is empty if the model expects no state.
func freshPodNotice(lost *loss, why unavailableError) string {
	var sentences []string
	if lost != nil {
		sentences = append(sentences, lost.String())
	}
	if why != errNotWanted {
		sentences = append(sentences, fmt.Sprintf("State is not kept: %s. This call ran in a new sandbox, and none of its variables, files or processes stay.", why))
	}
	return strings.Join(sentences, " ")
}
