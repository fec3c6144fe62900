package modelapi

import (
	"strings"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// Routes returns a paragraph for a Tool's description, which says what its routes open. It is empty without any.
func Routes(tool *v1alpha1.Tool) string {
	if len(tool.Status.Routes) == 0 {
		return ""
	}
	lines := []string{"It can send HTTP requests with these methods to these URLs, and to the paths below them:"}
	for _, route := range tool.Status.Routes {
		line := "- " + strings.Join(route.Methods, ", ") + " " + route.URL
		if route.Authenticated {
			line += " (authenticated for you, so it needs no token)"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
