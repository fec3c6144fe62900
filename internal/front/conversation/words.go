package conversation

import (
	"fmt"
	"slices"
	"strings"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

const kernelNotice = "State was lost: the kernel was restarted when an earlier call was cancelled. " +
	"Its variables and imports are gone, and the files stay."

// toolChanged is why a session is closed whose Tool was replaced, or has sessions no more.
const toolChanged = "the tool was changed"

// These arguments of a call carry a Handles' state.
const (
	HandleArgument = "session"
	EndArgument    = "end_session"
)

// These name the calls that share a sandbox.
const (
	allCalls        = "Calls"
	callsWithHandle = `A call without "` + HandleArgument + `" starts a new, empty sandbox, and its answer gives a handle. ` +
		`Pass that handle as "` + HandleArgument + `" in each later call. Calls with the same handle`
)

const closedNotice = "The session is closed, and its variables, files and processes are gone."

func handleNotice(handle string) string {
	return fmt.Sprintf("To keep this state, pass %q: %q in your next call of this tool. A call without it starts empty.", HandleArgument, handle)
}

// joinSentences leaves out those that are empty.
func joinSentences(sentences ...string) string {
	return strings.Join(slices.DeleteFunc(sentences, func(s string) bool { return s == "" }), " ")
}

func description(tool *v1alpha1.Tool, inSession bool, sharing string) string {
	const ending = " A call returns only the files that it made or changed. If that state is ever lost, the answer says so."
	switch {
	case tool.Spec.Type != v1alpha1.ToolTypeInterpreter:
		return ""
	case !inSession:
		return "Each call runs in a new sandbox: no variable, file or process stays from one call to the next."
	case tool.Spec.Kernel != nil:
		return sharing + " share one sandbox: variables, imports, files and background processes stay from one call to the next." + ending
	}
	return sharing + " share one sandbox: files and background processes stay from one call to the next. " +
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
