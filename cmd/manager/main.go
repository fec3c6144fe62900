// Command manager is the Toolcell operator.
package main

import (
	"context"
	"errors"
	"flag"
	"log/slog"
	"net/http"
	"os"
	"time"

	"github.com/go-logr/logr"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	_ "golang.org/x/crypto/x509roots/fallback" // The image has no CA roots, and a collector of traces may speak TLS.
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/metrics/filters"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/controllers"
	"github.com/toolcell/toolcell/internal/manager/callers"
	"github.com/toolcell/toolcell/internal/manager/link"
	"github.com/toolcell/toolcell/internal/manager/telemetry"
	"github.com/toolcell/toolcell/internal/manager/transfer"
)

func main() {
	var f flags
	f.bind(flag.CommandLine)
	verbosity := flag.Int("v", 0, "log verbosity")
	flag.Parse()
	// Not controller-runtime's zap logger: it samples, and would drop audit lines in a burst.
	ctrl.SetLogger(logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: slog.Level(-*verbosity)})))
	klog.SetLogger(ctrl.Log)

	if err := run(ctrl.SetupSignalHandler(), &f); err != nil {
		ctrl.Log.Error(err, "the manager stopped")
		os.Exit(1)
	}
}

// The callers of /metrics.
// +kubebuilder:rbac:groups=authentication.k8s.io,resources=tokenreviews,verbs=create
// +kubebuilder:rbac:groups=authorization.k8s.io,resources=subjectaccessreviews,verbs=create

// Whether the annotation toolcell.dev/caller can be believed.
// +kubebuilder:rbac:groups=admissionregistration.k8s.io,resources=validatingadmissionpolicies;validatingadmissionpolicybindings,resourceNames=toolcell-callers,verbs=list;watch

// Leader election, in the manager's own namespace.
// +kubebuilder:rbac:namespace=toolcell-system,groups=coordination.k8s.io,resources=leases,verbs=get;create;update
// +kubebuilder:rbac:namespace=toolcell-system,groups="",resources=events,verbs=create;patch

func run(ctx context.Context, f *flags) error {
	config, err := ctrl.GetConfig()
	if err != nil {
		return err
	}
	clientset, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	scheme := runtime.NewScheme()
	cache, err := controllers.CacheOptions(f.settings.Namespace, f.namespaces)
	if err := errors.Join(err, f.complete(clientset.Discovery()), clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return err
	}

	manager, err := ctrl.NewManager(config, ctrl.Options{
		Scheme: scheme,
		Cache:  cache,
		Metrics: metricsserver.Options{
			BindAddress: f.metricsAddress, CertDir: f.metricsCertDir, SecureServing: true, FilterProvider: filters.WithAuthenticationAndAuthorization,
		},
		HealthProbeBindAddress:  f.probeAddress,
		LeaderElection:          f.leaderElect,
		LeaderElectionID:        "toolcell-manager",
		LeaderElectionNamespace: f.settings.Namespace,
		// With these, a standby takes over within about a second of a shutdown.
		LeaderElectionReleaseOnCancel: true,
		RetryPeriod:                   new(time.Second),
	})
	if err != nil {
		return err
	}

	traces, err := telemetry.Traces(ctx)
	if err != nil {
		return err
	}
	defer flush(traces)
	if err := errors.Join(
		controllers.AddToManager(ctx, manager, controllers.Config{
			Client:      manager.GetClient(),
			Live:        manager.GetAPIReader(),
			Transport:   link.APIServer{Config: config, Core: clientset.CoreV1()},
			Exec:        transfer.ThroughAPIServer(config, clientset.CoreV1()),
			Telemetry:   telemetry.New(metrics.Registry, traces),
			Recorder:    manager.GetEventRecorder("toolcell"),
			OwnSecrets:  f.ownSecrets,
			CallerOf:    callers.Watch(ctx, clientset.AdmissionregistrationV1(), manager.GetClient()).CallerOf,
			Settings:    f.settings,
			Namespaces:  f.namespaces,
			MaxStarting: f.maxStarting,
		}),
		manager.AddHealthzCheck("ping", healthz.Ping),
		manager.AddReadyzCheck("cache", cacheSynced(manager)),
	); err != nil {
		return err
	}
	return manager.Start(ctx)
}

func flush(traces *sdktrace.TracerProvider) {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	if err := traces.Shutdown(ctx); err != nil {
		ctrl.Log.Error(err, "the last spans were not exported")
	}
}

// cacheSynced holds a rollout back until the new replica could take over.
func cacheSynced(manager ctrl.Manager) healthz.Checker {
	return func(request *http.Request) error {
		if !manager.GetCache().WaitForCacheSync(request.Context()) {
			return errors.New("the cache is still filling")
		}
		return nil
	}
}
