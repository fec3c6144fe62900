package main

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/toolcell/toolcell/internal/front/gateway"
)

func TestTheClusterIsFoundWithoutAToken(t *testing.T) {
	o := options{clusterCA: "ca.crt"}
	t.Setenv("KUBERNETES_SERVICE_PORT", "443")
	t.Setenv("KUBERNETES_SERVICE_HOST", "fd00::1")
	if got, err := o.cluster(); err != nil || got.Host != "https://[fd00::1]:443" || got.CAFile != "ca.crt" || got.BearerTokenFile != "" {
		t.Errorf("got %v and %v", got, err)
	}
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	if _, err := o.cluster(); err == nil {
		t.Error("it found a cluster outside a Pod")
	}
}

func TestNothingIsServedUntilTheClusterRefusesAMadeUpToken(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var requests atomic.Int32
	cluster := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		switch requests.Add(1) {
		case 2:
			w.WriteHeader(http.StatusUnauthorized)
		case 3:
			stop()
			fallthrough
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	defer cluster.Close()
	config := gateway.Config{Cluster: &rest.Config{Host: cluster.URL}, Log: slog.New(slog.DiscardHandler)}
	if !awaitCluster(ctx, config) || requests.Load() != 2 {
		t.Errorf("the wait ended after %d requests, and the second was the refusal", requests.Load())
	}
	if awaitCluster(ctx, config) {
		t.Error("a gateway that is stopped while it waits would serve")
	}
}

func TestAReplicaIsReadyWhileItServesAndHasItsKey(t *testing.T) {
	for _, c := range []struct {
		serving bool
		keyErr  error
		want    int
	}{
		{true, nil, http.StatusOK},
		{false, nil, http.StatusServiceUnavailable},
		{true, errors.New("no key"), http.StatusServiceUnavailable},
	} {
		var serving atomic.Bool
		serving.Store(c.serving)
		answer := httptest.NewRecorder()
		statusServer("", &serving, func() ([]byte, error) { return nil, c.keyErr }).Handler.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/readyz", nil))
		if answer.Code != c.want {
			t.Errorf("%+v gave %d", c, answer.Code)
		}
	}
}
