package plan_test

import (
	"fmt"
	"testing"

	"github.com/toolcell/toolcell/internal/manager/plan"
)

func TestEgressNeedsEveryGrant(t *testing.T) {
	const wide, narrow = `egress: {hosts: ["*"]}`, `egress: {hosts: ["*.a.test", "db.test:5432"]}`
	for name, c := range map[string]struct {
		network  string
		policies []string
		want     string
	}{
		"no grant means no egress":          {`allow: [x.a.test]`, []string{`{}`}, "no ToolPolicy grants egress"},
		"a tunnel needs a grant too":        {`tunnels: [{localPort: 5432, to: "db.test:5432"}]`, nil, "no ToolPolicy grants egress"},
		"what all grants cover is admitted": {`allow: [X.a.test.], tunnels: [{localPort: 5432, to: "db.test:5432"}]`, []string{wide, `{}`, narrow}, ""},
		"the narrowest grant decides":       {`allow: [b.test]`, []string{wide, narrow}, `"p1", spec.egress: b.test is not within`},
		"a port must be granted":            {`tunnels: [{localPort: 5432, to: "db.test:22"}]`, []string{narrow}, "db.test:22 is not within"},
		"an unreadable grant refuses":       {`allow: [a.test]`, []string{`egress: {hosts: ["*", "a b"]}`}, "hosts[1]"},
		"a URL is refused with a spelling":  {`allow: ["https://a.test/v1"]`, []string{wide}, `write "a.test"`},
		"a tunnel takes no wildcard":        {`tunnels: [{localPort: 5432, to: "*.a.test:1"}]`, []string{wide}, "tunnels[0].to"},
	} {
		t.Run(name, func(t *testing.T) {
			_, got := plan.ForTool(registered(t, `sandbox: {network: {`+c.network+`}}`), selected(t, c.policies...))
			refusedWith(t, got, c.want)
		})
	}
}

func TestPrivateRangesAreThoseThatEveryGrantNames(t *testing.T) {
	for want, ranges := range map[string][]string{
		"[10.0.0.0/8]":              {"[10.1.2.3/8]"},
		"[10.1.0.0/16 10.2.3.0/24]": {"[10.1.0.0/16, 10.2.0.0/16, 'fd00::/8']", "[10.0.0.0/8]", "[10.2.3.0/24, 10.0.0.0/15]"},
		"[]":                        {"[10.0.0.0/8]", "null", "[10.0.0.0/8]"},
	} {
		specs := []string{`{}`}
		for _, text := range ranges {
			specs = append(specs, `egress: {hosts: ["*"], privateCIDRs: `+text+`}`)
		}
		p, refusal := plan.ForTool(registered(t, `sandbox: {network: {allow: [a.test]}}`), selected(t, specs...))
		if refusal != nil {
			t.Fatal(refusal)
		}
		if got := fmt.Sprint(p.Network.PrivateCIDRs); got != want {
			t.Errorf("%q: got %s, want %s", ranges, got, want)
		}
	}
}
