package e2b

import (
	"context"
	"net/http"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/front/identity"
	"github.com/toolcell/toolcell/internal/front/refusal"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// e2bHome is where E2B's sandboxes start commands and cells, and so where programs expect their files.
const e2bHome = "/home/user"

// layout is what a sandbox has from its Tool as that was at its creation.
type layout struct {
	// ScratchPaths are the Tool's.
	ScratchPaths []string `json:"scratchPaths,omitempty"`
	HasKernel    bool     `json:"hasKernel,omitempty"`
}

func layoutOf(tool *v1alpha1.Tool) layout {
	return layout{ScratchPaths: tool.Spec.Sandbox.ScratchPaths, HasKernel: tool.Spec.Kernel != nil}
}

// home is the working directory, which relative paths and ~ start from.
func (l layout) home() string {
	if slices.Contains(l.ScratchPaths, e2bHome) {
		return e2bHome
	}
	return wire.WorkDir
}

// writable are the folders that a call can bring files to, and return files from.
func (l layout) writable() []string {
	return slices.Concat(l.ScratchPaths, []string{wire.WorkDir, "/tmp", "/dev/shm"})
}

// resolve makes a caller's path absolute. Nothing in it is a pattern, an option or a variable.
func (l layout) resolve(given string) (string, error) {
	const longest = 4095 // Linux takes no more.
	switch {
	case given == "":
		return "", badRequest("the path is empty")
	case len(given) > longest:
		return "", badRequest("the path has %d bytes, and may have %d", len(given), longest)
	case strings.Contains(given, "\x00") || !utf8.ValidString(given):
		return "", badRequest("the path %.200q must be UTF-8 text without a NUL", given)
	case path.IsAbs(given):
		return path.Clean(given), nil
	case given == "~" || strings.HasPrefix(given, "~/"):
		given = given[1:]
	}
	return path.Join(l.home(), given), nil
}

// templateNamed returns a Tool that has sessions.
func templateNamed(ctx context.Context, name string) (*v1alpha1.Tool, error) {
	c := identity.CallerOf(ctx).Client
	missing := refusal.New(http.StatusNotFound, "there is no template %.253q: a template is a Tool with spec.sessions in namespace %s; "+
		"config/samples/e2b.yaml has the two that the SDKs ask for by default", name, c.Namespace())
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil, missing
	}
	tool, err := c.Tool(ctx, name)
	if apierrors.IsNotFound(err) || (err == nil && tool.Spec.Sessions == nil) {
		return nil, missing
	}
	return tool, err
}

func findTemplate(w http.ResponseWriter, r *http.Request) error {
	tool, err := templateNamed(r.Context(), r.PathValue("alias"))
	if err != nil {
		return err
	}
	writeJSON(w, http.StatusOK, map[string]any{"templateID": tool.Name, "public": false})
	return nil
}
