package plan

import (
	"reflect"
	"slices"
	"strings"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// functionCallFields are the fields of spec.call that a call to a Function may set. A Function can hold a Secret, so
// a new field is refused until someone has decided that it gives the caller no say in what runs.
var functionCallFields = []string{"input", "stdin", "timeoutSeconds", "startTimeoutSeconds", "queueTimeoutSeconds"}

// checkFunctionCall lets a call to a Function bring nothing but its input and its timeouts.
func checkFunctionCall(call *v1alpha1.Call) *Failure {
	for field, value := range reflect.ValueOf(*call).Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if isSet(name, value) && !slices.Contains(functionCallFields, name) {
			return invalid("spec.call.%s: a call to a Function brings only JSON, as input or stdin; remove it", name)
		}
	}
	return nil
}

// isSet takes an empty list for an absent one only where the two are known to mean the same. In outputs they do not.
func isSet(name string, value reflect.Value) bool {
	switch name {
	case "args", "env", "files", "filesFrom":
		return value.Len() > 0
	}
	return !value.IsZero()
}
