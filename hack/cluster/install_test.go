package main

import (
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/toolcell/toolcell/hack/images"
)

func TestAdapt(t *testing.T) {
	const manifests = "--runner-image=toolcell.local/runner:dev --runner-delivery=auto --seal-kubelet-check=true"
	const image = "--runner-image=toolcell.local/runner:dev-aaaaaaaaaaaa "
	product := []images.Archive{{Name: "runner", Digest: v1.Hash{Hex: strings.Repeat("a", 64)}}}
	for _, tc := range []struct{ name, provider, version, want string }{
		{"a current node has image volumes", providerNode, "1.34.3", "--runner-delivery=image-volume --seal-kubelet-check=true"},
		{"an old node has none", providerNode, "1.32.3", "--runner-delivery=auto --seal-kubelet-check=true"},
		{"kind waives the kubelet check", providerKind, "1.34.3", "--runner-delivery=image-volume --seal-kubelet-check=false"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if got := adapt(manifests, tc.provider, tc.version, product); got != image+tc.want {
				t.Errorf("got %q, want %q", got, image+tc.want)
			}
		})
	}
}
