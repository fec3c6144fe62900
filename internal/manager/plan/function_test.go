package plan_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
)

// The fields come from the type, so a new one is covered without an edit here.
func TestAFunctionRefusesEveryFieldThatIsNotAllowed(t *testing.T) {
	allowed := map[string]string{
		"input": "{}", "stdin": "'{}'", "timeoutSeconds": "1", "startTimeoutSeconds": "1", "queueTimeoutSeconds": "1",
	}
	for field := range reflect.TypeFor[v1alpha1.Call]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		t.Run(name, func(t *testing.T) {
			if value, ok := allowed[name]; ok {
				_, got := callTool(t, `{}`, "{"+name+": "+value+"}")
				refusedWith(t, got, "")
				return
			}
			e := execution(t, `{sandbox: null, toolRef: {name: py}, call: {}}`)
			setToSomething(t, reflect.ValueOf(&e.Spec.Call).Elem().FieldByIndex(field.Index))
			p, got := plan.For(e, registered(t, `{}`), nil)
			if got == nil {
				_, got = p.Job(&e.Spec.Call, nil)
			}
			refusedWith(t, got, "InvalidInput: spec.call."+name+": a call to a Function brings only JSON, as input or stdin; remove it")
		})
	}
}

func TestAFunctionTakesEmptyListsThatAskForNothing(t *testing.T) {
	_, got := callTool(t, `{}`, `{args: [], env: [], files: [], filesFrom: []}`)
	refusedWith(t, got, "")
}

func setToSomething(t *testing.T, value reflect.Value) {
	t.Helper()
	switch kind := value.Kind(); {
	case kind == reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
	case kind == reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
	case kind == reflect.Map:
		value.Set(reflect.MakeMap(value.Type()))
	case kind == reflect.Struct:
		setToSomething(t, value.Field(0))
	case kind == reflect.String:
		value.SetString("a")
	case kind == reflect.Bool:
		value.SetBool(true)
	case value.CanInt():
		value.SetInt(1)
	default:
		t.Fatalf("this test cannot set a %s yet", value.Type())
	}
}
