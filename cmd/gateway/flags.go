package main

import (
	"errors"
	"flag"
	"net"
	"os"

	"k8s.io/client-go/rest"

	"github.com/toolcell/toolcell/internal/front/gateway"
)

type options struct {
	address, metricsAddress, clusterCA string
	files                              gateway.KeyFiles
	handler                            gateway.Options
}

func (o *options) define(flags *flag.FlagSet) {
	flags.StringVar(&o.address, "bind-address", ":8080", "address of the gateway")
	flags.StringVar(&o.metricsAddress, "metrics-bind-address", ":9090", "address of /metrics and /readyz")
	flags.StringVar(&o.clusterCA, "cluster-ca", "/cluster/ca.crt", "PEM `file` of the API server's CA")
	o.files.Key = "/key/key"
	o.files.Define(flags)
	o.handler.Define(flags)
}

// cluster stands in for rest.InClusterConfig, which needs a token.
func (o *options) cluster() (*rest.Config, error) {
	host, port := os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")
	if host == "" || port == "" {
		return nil, errors.New("KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not set; outside a Pod, use kubectl toolcell serve")
	}
	return &rest.Config{Host: "https://" + net.JoinHostPort(host, port), TLSClientConfig: rest.TLSClientConfig{CAFile: o.clusterCA}}, nil
}
