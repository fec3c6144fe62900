package runner

import (
	"os"
	"slices"
	"testing"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

func TestASecretOutranksTheRunnersVariables(t *testing.T) {
	got := environment([]string{"USER=secret", "HOME=/root", "HTTP_PROXY=image"}, []string{"HOME=/tmp/home", "HTTP_PROXY=gateway"}, &wire.Job{Env: []string{"USER", "OPTIONAL"}})
	for _, want := range []string{"USER=secret", "HOME=/tmp/home", "HTTP_PROXY=gateway"} {
		if !slices.Contains(got, want) || slices.Contains(got, "OPTIONAL=") {
			t.Errorf("got %q, want %s, and no variable for a Secret that is absent", got, want)
		}
	}
}

func TestTheLocaleIsUTF8UnlessTheImageOrTheCallChooses(t *testing.T) {
	for want, layers := range map[string][2][]string{
		"C.UTF-8": {},
		"image":   {{"LANG=image"}},
		"call":    {{"LANG=image"}, {"LANG=call"}},
	} {
		if got := lookUp(environment(layers[0], nil, &wire.Job{Env: layers[1]}), "LANG"); got != want {
			t.Errorf("LANG is %q, want %q", got, want)
		}
	}
}

func TestEveryProxyVariableIsSet(t *testing.T) {
	host, err := os.Hostname()
	if err != nil {
		t.Fatal(err)
	}
	local := "localhost,127.0.0.1,::1,0.0.0.0," + host
	got := environment(nil, (&gateway{address: "127.0.0.1:9", allowsHosts: true}).variables(), &wire.Job{})
	for _, want := range []string{
		"HTTP_PROXY=http://127.0.0.1:9", "http_proxy=http://127.0.0.1:9", "HTTPS_PROXY=http://127.0.0.1:9", "https_proxy=http://127.0.0.1:9",
		"NO_PROXY=" + local, "no_proxy=" + local, "NODE_USE_ENV_PROXY=1",
	} {
		if !slices.Contains(got, want) {
			t.Errorf("%q lacks %s", got, want)
		}
	}
}
