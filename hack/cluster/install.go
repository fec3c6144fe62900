package main

import (
	"context"
	"fmt"
	"log"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/toolcell/toolcell/hack/cluster/command"
	"github.com/toolcell/toolcell/hack/images"
)

const inNamespace = "--namespace=toolcell-system"

// install applies config/default and config/gateway, and waits until they run.
func install(ctx context.Context, o options, provider string, product []images.Archive) error {
	kubectl := func(args ...string) *exec.Cmd {
		common := []string{"--kubeconfig=" + o.kubeconfig(), "--cache-dir=" + filepath.Join(o.dir, "kubectl-cache")}
		return exec.CommandContext(ctx, "kubectl", append(args, common...)...)
	}
	var parts []string
	for _, folder := range []string{"config/default", "config/gateway"} {
		part, err := command.Output(kubectl("kustomize", folder))
		if err != nil {
			return err
		}
		parts = append(parts, part)
	}
	log.Print("installing Toolcell")
	// Forced, so that it also undoes what a test or a developer changed by hand.
	apply := kubectl("apply", "--server-side", "--force-conflicts", "--field-manager=make-up", "--filename=-", "--output=name")
	apply.Stdin = strings.NewReader(adapt(strings.Join(parts, "\n---\n"), provider, o.version, product))
	applied, err := command.Output(apply)
	if err != nil {
		return err
	}
	for name := range strings.FieldsSeq(applied) {
		switch {
		case strings.HasPrefix(name, "customresourcedefinition."):
			_, err = command.Output(kubectl("wait", "--for=condition=Established", "--timeout=1m", name))
		case strings.HasPrefix(name, "deployment."):
			log.Printf("waiting for %s", name)
			if _, err = command.Output(kubectl("rollout", "status", inNamespace, "--timeout=90s", name)); err != nil {
				pods, _ := kubectl("get", "pods,events", inNamespace).CombinedOutput()
				logs, _ := kubectl("logs", inNamespace, "--all-pods", "--tail=30", name).CombinedOutput()
				err = fmt.Errorf("%w\n%s\n%s", err, pods, logs)
			}
		}
		if err != nil {
			return err
		}
	}
	// A rollout ends before the Pods that it replaced do, and until then the old code still answers.
	leaving, err := command.Output(kubectl("get", "pods", inNamespace,
		"--output=jsonpath={range .items[?(@.metadata.deletionTimestamp)]}pod/{.metadata.name} {end}"))
	if err == nil && strings.TrimSpace(leaving) != "" {
		_, err = command.Output(kubectl(append([]string{"wait", inNamespace, "--for=delete", "--timeout=90s"}, strings.Fields(leaving)...)...))
	}
	return err
}

// kubeletCheck matches that argument of the manager, and the start of its line.
var kubeletCheck = regexp.MustCompile(`(?m)^( *- )--seal-kubelet-check=true$`)

// adapt fits the manifests to this cluster. With tags that follow the images' contents, applying
// them restarts what changed and nothing else.
func adapt(manifests, provider, version string, product []images.Archive) string {
	var pairs []string
	for _, archive := range product {
		pairs = append(pairs, archive.DevRef(), archive.ContentRef())
	}
	if hasImageVolumes(version) {
		// The manager cannot see that the feature gate is on. Whether kind's runtime can mount an image depends on the host.
		delivery := "image-volume"
		if provider == providerKind {
			delivery = "prefer-image-volume"
		}
		pairs = append(pairs, "--runner-delivery=auto", "--runner-delivery="+delivery)
	}
	if provider == providerKind {
		// kind's policy engine leaves a Pod's own node reachable, and a rootless engine usually has only 65536 UIDs.
		manifests = kubeletCheck.ReplaceAllString(manifests, "${1}--seal-kubelet-check=false\n${1}--uid-range=10000-65000")
	}
	return strings.NewReplacer(pairs...).Replace(manifests)
}
