package main

import (
	"context"
	"log"
	"os"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/toolcell/toolcell/hack/cluster/command"
	"github.com/toolcell/toolcell/hack/images"
)

type builtImages struct {
	development, product []images.Archive
}

func (b *builtImages) build(ctx context.Context, o options, arch string) error {
	var group errgroup.Group
	start := func(into *[]images.Archive, describe func() ([]images.Recipe, error)) {
		group.Go(func() error {
			recipes, err := describe()
			if err != nil {
				return err
			}
			for _, recipe := range recipes {
				archive, err := recipe.Archive(o.imageCache)
				if err != nil {
					return err
				}
				*into = append(*into, archive)
			}
			return nil
		})
	}
	if o.prefixes.Python == "" {
		log.Print("taking busybox and Python from Docker, without numpy, PostgreSQL, SeaweedFS or the toolbox")
		start(&b.development, func() ([]images.Recipe, error) { return images.FromDocker(ctx, arch) })
	} else {
		log.Print("assembling the development images")
		start(&b.development, func() ([]images.Recipe, error) { return images.Development(ctx, o.prefixes) })
	}
	if o.install {
		log.Print("compiling Toolcell")
		start(&b.product, func() ([]images.Recipe, error) { return images.Product(ctx, arch) })
	}
	return group.Wait()
}

// load imports the images that the node lacks, or has in another version.
func (b *builtImages) load(ctx context.Context, p provider) error {
	table, err := outputOnNode(ctx, p, "ctr", "images", "list")
	if err != nil {
		return err
	}
	snapshotter, err := p.Snapshotter(ctx)
	if err != nil {
		return err
	}
	digests := map[string]string{}
	for row := range strings.Lines(table) {
		if columns := strings.Fields(row); len(columns) > 2 {
			digests[columns[0]] = columns[2]
		}
	}
	var group errgroup.Group
	for _, archive := range slices.Concat(b.development, b.product) {
		if digests[archive.DevRef()] != archive.Digest.String() {
			log.Printf("loading %s", archive.ContentRef())
			group.Go(func() error { return importArchive(ctx, p, snapshotter, archive.Path) })
		}
	}
	return group.Wait()
}

func importArchive(ctx context.Context, p provider, snapshotter, path string) error {
	archive, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = archive.Close() }()
	// --local unpacks in ctr itself, which is faster than streaming to the transfer service.
	cmd, err := p.Command(ctx, "ctr", "images", "import", "--local", "--snapshotter="+snapshotter, "-")
	if err != nil {
		return err
	}
	cmd.Stdin = archive
	_, err = command.Output(cmd)
	return err
}
