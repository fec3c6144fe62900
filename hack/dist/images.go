package main

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/toolcell/toolcell/hack/images"
)

// images writes the archives, and publishes them if there is a registry. It returns what turns the
// development names in a manifest into the release's.
func (r *release) images(ctx context.Context) (*strings.Replacer, error) {
	variants := map[string][]mutate.IndexAddendum{}
	for _, arch := range r.arches {
		recipes, err := images.Product(ctx, arch)
		if err != nil {
			return nil, err
		}
		for _, recipe := range recipes {
			if recipe.Name == "gateway" {
				// It tells MCP clients its version. A linker flag would have every program linked again.
				recipe.Config.Env = []string{"TOOLCELL_VERSION=" + r.version}
			}
			image, err := recipe.Image()
			if err != nil {
				return nil, err
			}
			path := r.add(fmt.Sprintf("image-%s-%s-linux-%s.tar", recipe.Name, r.version, arch))
			if err := images.Save(path, image, r.localRef(recipe.Name)); err != nil {
				return nil, err
			}
			variants[recipe.Name] = append(variants[recipe.Name], mutate.IndexAddendum{
				Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}},
			})
		}
	}
	var pairs []string
	for program, all := range variants {
		ref := r.localRef(program)
		if r.registry != "" {
			var err error
			if ref, err = r.publish(ctx, program, mutate.AppendManifests(empty.Index, all...)); err != nil {
				return nil, fmt.Errorf("publishing %s: %w", program, err)
			}
		}
		pairs = append(pairs, images.Archive{Name: program}.DevRef(), ref)
	}
	return strings.NewReplacer(pairs...), nil
}

func (r *release) localRef(program string) string {
	return images.Registry + "/" + program + ":" + r.version
}

// publish returns the reference by digest.
func (r *release) publish(ctx context.Context, program string, index v1.ImageIndex) (string, error) {
	// Strict, so that a REGISTRY without a host is refused, where the default is Docker Hub.
	tag, err := name.NewTag(strings.TrimSuffix(r.registry, "/")+"/"+program+":"+r.version, name.StrictValidation)
	if err != nil {
		return "", fmt.Errorf("REGISTRY must be HOST or HOST/PATH: %w", err)
	}
	digest, err := index.Digest()
	if err != nil {
		return "", err
	}
	if err := remote.WriteIndex(tag, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return "", err
	}
	ref := tag.Context().Digest(digest.String()).String()
	log.Print("published ", ref)
	return ref, nil
}
