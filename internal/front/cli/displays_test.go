package cli

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

func TestDisplaysArePrintedAndSavedBesideTheFiles(t *testing.T) {
	t.Parallel()
	result := withFiles("display-1.png")
	result.Stdout, result.Error = "no line end", &v1alpha1.CellError{Name: "E", Traceback: "trace"}
	result.Displays = []v1alpha1.Display{
		{Text: "<Figure>", MediaType: "image/png", Size: 3, Base64: []byte("png")},
		{Text: "<Large>", MediaType: "image/png", Size: 999},
		{Text: "42", Result: true},
	}
	folder := t.TempDir()
	got := plugin(t.Context(), t, serve(t, result).url, Environment{}, "run", "python", "--save", folder)
	if got.stdout != "no line end\n<Figure>\n<Large>\n42\n" || got.code != exitFailure || !strings.Contains(got.stderr, `"display-2.png" is not saved: its 999 bytes`) {
		t.Errorf("got %#v", got)
	}
	for name, want := range map[string]string{"display-1.png": "new", "cell-display-1.png": "png", "display-3.txt": "42", "error.txt": "trace"} {
		holds(t, filepath.Join(folder, name), want)
	}
}
