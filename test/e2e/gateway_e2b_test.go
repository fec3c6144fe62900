package e2e

import (
	"testing"

	"github.com/toolcell/toolcell/test/harness"
)

func TestTypeScriptExample(t *testing.T) {
	t.Parallel()
	harness.NewNamespace(t, restricted).RunTypeScriptExample(t, harness.GatewayURL(t))
}
