package proxy

import (
	"errors"
	"net/netip"
	"testing"

	"github.com/toolcell/toolcell/internal/protocol/grant"
)

func TestARouteHasItsOwnRangesAndSendsNoCredentialFarInClear(t *testing.T) {
	ranges := func(text string) []netip.Prefix { return []netip.Prefix{netip.MustParsePrefix(text)} }
	for _, c := range []struct {
		address, header string
		inClear         bool
		want            error
	}{
		{"10.1.0.1", "Authorization", true, nil},
		{"10.2.0.1", "Authorization", false, errPrivate},
		{"169.254.169.254", "Authorization", false, errNever},
		{"1.2.3.4", "Authorization", false, nil},
		{"1.2.3.4", "", true, nil},
		{"1.2.3.4", "Authorization", true, errInClear},
	} {
		req := request{
			grant: grant.Grant{PrivateCIDRs: ranges("10.2.0.0/16")}, inClear: c.inClear,
			route: openRoute{Route: grant.Route{Name: "api", Header: c.header, PrivateCIDRs: ranges("10.1.0.0/16")}},
		}
		if got := req.classify(netip.MustParseAddr(c.address)); !errors.Is(got, c.want) {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
