package modelapi

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

const maxNameLength = 64

// Name returns the name to offer a Tool under, within [a-zA-Z0-9_-]{1,64}. It depends on no other Tool, and
// differs for each. A name that is already acceptable stays as it is.
func Name(tool string) string {
	// A Tool's name has no underscore, so this makes no two alike.
	name := strings.ReplaceAll(tool, ".", "_")
	if len(name) <= maxNameLength {
		return name
	}
	// No Tool has a hyphen after a dot, so none is offered with "_-" unless it was shortened here.
	hash := sha256.Sum256([]byte(tool))
	suffix := fmt.Sprintf("_-%x", hash[:8])
	return name[:maxNameLength-len(suffix)] + suffix
}
