package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"

	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
)

const autoDelivery sandboxpod.Delivery = "auto"

type flags struct {
	settings       sandboxpod.Settings
	kubeletCheck   bool
	kubeletPort    uint
	maxStarting    int
	leaderElect    bool
	probeAddress   string
	namespaces     []string
	ownSecrets     []string
	metricsAddress string
	metricsCertDir string
}

func (f *flags) bind(set *flag.FlagSet) {
	s := &f.settings
	set.StringVar(&s.RunnerImage, "runner-image", "", "image that holds the runner (required)")
	set.StringVar((*string)(&s.Delivery), "runner-delivery", string(autoDelivery),
		"how the runner gets into a Pod: image-volume, copy, init-container, prefer-image-volume to copy once an image volume has failed, "+
			"or auto for that from Kubernetes 1.36 and a copy before")
	set.Func("runner-pull-secrets", "comma-separated Secrets, in each execution's namespace, for pulling the runner image", list(&s.PullSecrets))
	set.Func("uid-range", "FIRST-LAST: the UIDs that Pods are given, unless OpenShift assigns their namespace others (default 1000000000-1999999999, or 10000-65000 with --user-namespaces)", func(text string) error {
		if _, err := fmt.Sscanf(text+"\n", "%d-%d\n", &s.FirstUID, &s.LastUID); err != nil || s.FirstUID < 1 || s.LastUID < s.FirstUID || s.LastUID >= 1<<31 {
			return errors.New("must be FIRST-LAST, within 1-2147483647")
		}
		return nil
	})
	set.BoolVar(&s.UserNamespaces, "user-namespaces", false, "give each Pod a user namespace (hostUsers: false)")
	set.BoolVar(&s.ProtectCalls, "protect-running-calls", true, "ask Karpenter and the cluster autoscaler not to evict a Pod that serves a call")
	set.BoolVar(&f.kubeletCheck, "seal-kubelet-check", true, "count a Pod as sealed only if its node's kubelet port is closed to it; some CNIs never close it")
	set.UintVar(&f.kubeletPort, "kubelet-port", 10250, "the port that the nodes' kubelets listen on")
	set.DurationVar(&s.WarmLifetime, "warm-lifetime", time.Hour, "how long a warm Pod may wait for a call before it has been replaced")
	set.IntVar(&f.maxStarting, "max-starting", 16, "how many sandbox Pods, for calls and for pools, may be starting at once")
	set.StringVar(&s.Namespace, "namespace", os.Getenv("POD_NAMESPACE"), "the manager's own namespace (default $POD_NAMESPACE)")
	set.Func("namespaces", "comma-separated namespaces to serve (default all)", list(&f.namespaces))
	set.Func("own-secrets", "comma-separated Secrets of Toolcell's other parts, such as the bucket's, which no route may use", list(&f.ownSecrets))
	set.StringVar(&f.metricsAddress, "metrics-bind-address", ":8443", "address of /metrics, over HTTPS and behind Kubernetes authorisation, or 0 for none")
	set.StringVar(&f.metricsCertDir, "metrics-cert-dir", "", "directory with tls.crt and tls.key for /metrics (default a self-signed certificate)")
	set.BoolVar(&f.leaderElect, "leader-elect", true, "elect a leader among the replicas")
	set.StringVar(&f.probeAddress, "health-probe-bind-address", ":8081", "address of /healthz and /readyz, or 0 for none")
}

func list(into *[]string) func(string) error {
	return func(text string) error {
		*into = strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
		return nil
	}
}

// complete checks the flags, and settles the defaults that depend on other flags or on the cluster.
func (f *flags) complete(server discovery.ServerVersionInterface) error {
	s := &f.settings
	switch {
	case s.RunnerImage == "":
		return errors.New("--runner-image is required")
	case s.Namespace == "":
		return errors.New("--namespace is required outside a Pod")
	case f.kubeletPort < 1 || f.kubeletPort > 65535:
		return errors.New("--kubelet-port must be from 1 to 65535")
	case s.WarmLifetime < 10*time.Second || s.WarmLifetime > 30*24*time.Hour:
		return errors.New("--warm-lifetime must be from 10s to 720h")
	case f.maxStarting < 1:
		return errors.New("--max-starting must be at least 1")
	case s.UserNamespaces && s.LastUID > 65535:
		return errors.New("--uid-range must end below 65536 with --user-namespaces, since a Pod is mapped no more")
	case s.LastUID == 0 && s.UserNamespaces:
		s.FirstUID, s.LastUID = 10_000, 65_000
	case s.LastUID == 0:
		s.FirstUID, s.LastUID = 1_000_000_000, 1_999_999_999
	}

	if f.kubeletCheck {
		s.KubeletPort = uint16(f.kubeletPort)
	}

	switch s.Delivery {
	case sandboxpod.ImageVolume, sandboxpod.PreferImageVolume, sandboxpod.Copy, sandboxpod.InitContainer:
		return nil
	case autoDelivery:
		info, err := server.ServerVersion()
		if err != nil {
			return fmt.Errorf("reading the cluster's version: %w", err)
		}
		s.Delivery = sandboxpod.Copy
		if v, err := version.ParseGeneric(info.GitVersion); err == nil && v.AtLeast(version.MajorMinor(1, 36)) {
			s.Delivery = sandboxpod.PreferImageVolume
		}
		return nil
	}
	return fmt.Errorf("--runner-delivery must be auto, prefer-image-volume, image-volume, copy or init-container, not %q", s.Delivery)
}
