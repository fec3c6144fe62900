package telemetry

import (
	"cmp"
	"context"
	"os"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// Traces returns a provider set up by OpenTelemetry's usual environment variables. It records nothing unless
// they name an OTLP endpoint.
func Traces(ctx context.Context) (*sdktrace.TracerProvider, error) {
	setting := func(name string) string {
		return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
	}
	var exporter sdktrace.SpanExporter
	var err error
	switch {
	case setting("ENDPOINT") == "":
		return sdktrace.NewTracerProvider(sdktrace.WithSampler(sdktrace.NeverSample())), nil
	case setting("PROTOCOL") == "grpc":
		exporter, err = otlptracegrpc.New(ctx)
	default:
		exporter, err = otlptracehttp.New(ctx)
	}
	if err != nil {
		return nil, err
	}
	service, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "toolcell-manager")), resource.WithFromEnv())
	return sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service)), err
}

// trace makes an execution's spans at its end, so that no span is lost with the leader that began it.
func (t *Telemetry) trace(execution *v1alpha1.ToolExecution, stages []stage) {
	status := &execution.Status
	caller := propagation.MapCarrier{"traceparent": execution.Annotations[v1alpha1.TraceParentAnnotation]}
	ctx, span := t.tracer.Start(propagation.TraceContext{}.Extract(context.Background(), caller), "toolcell.execution",
		trace.WithSpanKind(trace.SpanKindServer), trace.WithTimestamp(stages[0].began))
	defer span.End(trace.WithTimestamp(stages[len(stages)-1].ended))
	if !span.IsRecording() {
		return
	}

	span.SetAttributes(
		attribute.String("k8s.namespace.name", execution.Namespace),
		attribute.String("toolcell.execution.name", execution.Name),
		attribute.String("toolcell.execution.uid", string(execution.UID)),
		attribute.String("toolcell.reason", string(status.Reason)),
	)
	if ref := execution.Spec.ToolRef; ref != nil {
		span.SetAttributes(attribute.String("toolcell.tool", ref.Name))
	}
	if ref := execution.Spec.SessionRef; ref != nil {
		span.SetAttributes(attribute.String("toolcell.session", ref.Name))
	}
	if receipt := status.Receipt; receipt != nil {
		span.SetAttributes(attribute.String("k8s.pod.name", receipt.PodName), attribute.String("toolcell.start", string(receipt.Start)))
	}
	if status.ExitCode != nil {
		span.SetAttributes(attribute.Int("process.exit.code", int(*status.ExitCode)))
	}
	if status.Phase != v1alpha1.PhaseSucceeded {
		// The reason and not the message, which can quote the call.
		span.SetStatus(codes.Error, string(status.Reason))
	}
	for _, s := range stages {
		_, child := t.tracer.Start(ctx, "toolcell."+s.name, trace.WithTimestamp(s.began))
		child.End(trace.WithTimestamp(s.ended))
	}
}
