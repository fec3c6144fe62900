package release

import (
	"os"
	"runtime"
	"testing"

	"github.com/toolcell/toolcell/hack/images"
)

// releasedTag is the tag of the released commit's images.
const releasedTag = "released"

// buildReleased loads the images of the released commit on the node, and returns the path of a chart that names them.
// That commit's make dist would also build a plugin, which nothing here needs.
func buildReleased(t *testing.T) (chartPath string) {
	t.Helper()
	commit := os.Getenv("TOOLCELL_RELEASED")
	if commit == "" {
		t.Fatal("TOOLCELL_RELEASED does not name the released commit; run the suite through make")
	}
	tree := folder(t.TempDir())
	checkout.run(t, "git", "archive", "--output="+tree.path("tree.tar"), commit)
	tree.run(t, "tar", "-xf", "tree.tar")

	root, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(string(tree))
	recipes, err := images.Product(t.Context(), runtime.GOARCH)
	t.Chdir(root)
	if err != nil {
		t.Fatal(err)
	}
	for _, recipe := range recipes {
		image, err := recipe.Image()
		if err != nil {
			t.Fatal(err)
		}
		archive, repository := tree.path(recipe.Name+".tar"), images.Registry+"/"+recipe.Name
		if err := images.Save(archive, image, repository+":"+releasedTag); err != nil {
			t.Fatal(err)
		}
		load(t, archive)
		tree.replace(t, "config/chart/values.yaml", repository+":dev", repository+":"+releasedTag)
	}
	return tree.path("config/chart")
}
