package telemetry

import (
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

const (
	callerTrace = "0af7651916cd43dd8448eb211c80319c"
	callerSpan  = "b7ad6b7169203331"
	sampled     = "00-" + callerTrace + "-" + callerSpan + "-01"
)

func calledWith(traceparent string) *v1alpha1.ToolExecution {
	execution := completed()
	execution.Annotations = map[string]string{v1alpha1.TraceParentAnnotation: traceparent}
	return execution
}

// spansOf returns the stages' spans, and then the execution's.
func spansOf(execution *v1alpha1.ToolExecution) []sdktrace.ReadOnlySpan {
	recorder := tracetest.NewSpanRecorder()
	New(nil, sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder))).Finished(execution, seen)
	return recorder.Ended()
}

func TestSpansContinueTheCallersTrace(t *testing.T) {
	spans := spansOf(calledWith(sampled))
	names := map[string]string{callerSpan: "caller"}
	for _, s := range spans {
		names[s.SpanContext().SpanID().String()] = s.Name()
	}
	var got []string
	for _, s := range spans {
		if id := s.SpanContext().TraceID().String(); id != callerTrace || s.Status().Code != codes.Unset {
			t.Errorf("%s is in trace %s, with status %v", s.Name(), id, s.Status())
		}
		got = append(got, fmt.Sprintf("%s > %s %v-%v", names[s.Parent().SpanID().String()], s.Name(), s.StartTime().Sub(epoch), s.EndTime().Sub(epoch)))
	}
	if diff := cmp.Diff([]string{
		"toolcell.execution > toolcell.queue 250ms-1.5s",
		"toolcell.execution > toolcell.start 1.5s-3.25s",
		"toolcell.execution > toolcell.run 3.25s-7s",
		"caller > toolcell.execution 250ms-7s",
	}, got); diff != "" {
		t.Error(diff)
	}
}

func TestABadTraceparentStartsANewTrace(t *testing.T) {
	for name, traceparent := range map[string]string{
		"it is empty":          "",
		"it is prose":          "my trace",
		"it is cut short":      sampled[:40],
		"its trace is zero":    "00-" + strings.Repeat("0", 32) + "-" + callerSpan + "-01",
		"its version is wrong": "ff" + sampled[2:],
	} {
		t.Run(name, func(t *testing.T) {
			spans := spansOf(calledWith(traceparent))
			if len(spans) != 4 || spans[3].Parent().IsValid() || spans[3].SpanContext().TraceID().String() == callerTrace {
				t.Errorf("want four spans under a new root, got %+v", tracetest.SpanStubsFromReadOnlySpans(spans))
			}
		})
	}
}

func TestAnUnsampledCallerGetsNoSpans(t *testing.T) {
	if spans := spansOf(calledWith(strings.TrimSuffix(sampled, "01") + "00")); len(spans) != 0 {
		t.Errorf("got %d spans", len(spans))
	}
}

func TestAFailuresSpanHasItsReasonAndNotItsMessage(t *testing.T) {
	execution := completed()
	execution.Spec.ToolRef = &v1alpha1.ToolReference{Name: "adder"}
	status := &execution.Status
	status.Phase, status.Reason, status.Message, status.ExitCode = v1alpha1.PhaseFailed, v1alpha1.ReasonLost, "quotes the call", new(int32(3))
	span := spansOf(execution)[3]
	if want := (sdktrace.Status{Code: codes.Error, Description: "Lost"}); span.Status() != want {
		t.Errorf("the status is %v, want %v", span.Status(), want)
	}
	got := map[string]any{}
	for _, a := range span.Attributes() {
		got[string(a.Key)] = a.Value.AsInterface()
	}
	if diff := cmp.Diff(map[string]any{
		"k8s.namespace.name": "team", "k8s.pod.name": "sum-pod", "process.exit.code": int64(3), "toolcell.execution.name": "sum",
		"toolcell.execution.uid": "u1", "toolcell.reason": "Lost", "toolcell.start": "Warm", "toolcell.tool": "adder",
	}, got); diff != "" {
		t.Error(diff)
	}
}

// tracesWith returns the provider for the given OpenTelemetry variables and no others.
func tracesWith(t *testing.T, variables map[string]string) *sdktrace.TracerProvider {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
		}
	}
	for name, value := range variables {
		t.Setenv(name, value)
	}
	provider, err := Traces(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return provider
}

func TestNothingIsRecordedWithoutAnEndpoint(t *testing.T) {
	provider, recorder := tracesWith(t, nil), tracetest.NewSpanRecorder()
	provider.RegisterSpanProcessor(recorder)
	New(nil, provider).Finished(calledWith(sampled), seen)
	if spans := recorder.Ended(); len(spans) != 0 {
		t.Errorf("got %d spans", len(spans))
	}
}

func TestSpansAreExportedOverHTTP(t *testing.T) {
	for _, c := range []struct{ name, variable, suffix, service, wantPath, wantService string }{
		{"the general endpoint gains a path", "OTEL_EXPORTER_OTLP_ENDPOINT", "", "", "/v1/traces", "toolcell-manager"},
		{"the endpoint for traces is used as it is", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "/spans", "", "/spans", "toolcell-manager"},
		{"the service can be renamed", "OTEL_EXPORTER_OTLP_ENDPOINT", "", "east-sandboxes", "/v1/traces", "east-sandboxes"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var received strings.Builder
			collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				body, err := io.ReadAll(r.Body)
				if err != nil || r.URL.Path != c.wantPath || r.Header.Get("Tenant") != "blue" {
					t.Errorf("got %s with %v: %v", r.URL, r.Header, err)
				}
				received.Write(body)
			}))
			provider := tracesWith(t, map[string]string{
				c.variable: collector.URL + c.suffix, "OTEL_SERVICE_NAME": c.service, "OTEL_EXPORTER_OTLP_HEADERS": "tenant=blue",
			})
			New(nil, provider).Finished(calledWith(sampled), seen)
			if err := provider.Shutdown(t.Context()); err != nil {
				t.Error(err)
			}
			collector.Close()

			// Protobuf holds strings and IDs as their plain bytes.
			id, _ := hex.DecodeString(callerTrace)
			for _, want := range []string{string(id), c.wantService, "toolcell.execution", "toolcell.queue", "toolcell.start", "toolcell.run"} {
				if !strings.Contains(received.String(), want) {
					t.Errorf("want %q in %q", want, received.String())
				}
			}
		})
	}
}
