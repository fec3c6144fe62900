package release

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"github.com/toolcell/toolcell/hack/images"
	"github.com/toolcell/toolcell/test/harness"
)

func TestPushPinsDigestsThatTheRegistryServes(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	registry := startRegistry(t) + "/team"
	dist := makeRelease(t, "push", "REGISTRY="+registry)
	manifests, rendered := dist.read(t, "install.yaml")+dist.read(t, "gateway.yaml"), dist.run(t, "helm", "template", "toolcell", chart, "--set=gateway.enabled=true")
	for _, program := range programs {
		tag, err := name.NewTag(registry + "/" + program + ":" + version)
		if err != nil {
			t.Fatal(err)
		}
		index, err := remote.Head(tag)
		if err != nil || !index.MediaType.IsIndex() {
			t.Fatalf("%s is not an index: %v, %v", tag, index, err)
		}
		pinned := tag.Context().Digest(index.Digest.String())
		mustHave(t, "the manifests", manifests, pinned.String())
		mustHave(t, "the chart", rendered, pinned.String())

		image, err := remote.Image(pinned, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: runtime.GOARCH}))
		if err != nil {
			t.Fatal(err)
		}
		if err := validate.Image(image, validate.Fast); err != nil {
			t.Errorf("%s: %v", pinned, err)
		}
		digest, err := image.Digest()
		if err != nil {
			t.Fatal(err)
		}
		mustHave(t, "the archive's index", dist.run(t, "tar", "-xOf", archiveOf(program), "index.json"), digest.String())
	}
}

func archiveOf(program string) string {
	return "image-" + program + "-" + version + "-linux-" + runtime.GOARCH + ".tar"
}

// startRegistry runs a registry in a Pod, and returns the loopback address that is forwarded to it.
func startRegistry(t *testing.T) string {
	t.Helper()
	recipes, err := images.Programs(t.Context(), runtime.GOARCH, "./test/release/registry")
	if err != nil {
		t.Fatal(err)
	}
	archive, err := recipes[0].Archive(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	load(t, archive.Path)

	ns := harness.NewNamespace(t)
	ns.Kubectl(t, "run", "registry", "--image="+archive.ContentRef())
	harness.Eventually(t, func() error {
		logs, err := ns.TryKubectl("", "logs", "registry")
		if err == nil && !strings.Contains(logs, "listening") {
			return errors.New("the registry is not listening")
		}
		return err
	})
	ns.Kubectl(t, "wait", "pod/registry", "--for=condition=Ready")

	forward := exec.CommandContext(t.Context(), "kubectl", "port-forward", "--namespace="+ns.Name, "--address=127.0.0.1", "registry", ":5000")
	forward.Stderr = os.Stderr
	stdout, err := forward.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := forward.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = forward.Wait() })
	line, err := bufio.NewReader(stdout).ReadString('\n')
	address := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(line)
	if address == "" {
		t.Fatalf("port-forward printed %q: %v", line, err)
	}
	go func() { _, _ = io.Copy(io.Discard, stdout) }()
	return address
}
