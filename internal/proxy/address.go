package proxy

import (
	"errors"
	"net/netip"
	"slices"

	"code.dny.dev/ssrf"
)

var (
	public = ssrf.New()
	// cloudMetadata are the providers' endpoints that are not link-local: AWS and Google over IPv6, Alibaba, and Azure's host agent.
	cloudMetadata = []netip.Addr{
		netip.MustParseAddr("fd00:ec2::254"), netip.MustParseAddr("fd00:ec2::23"), netip.MustParseAddr("fd20:ce::254"),
		netip.MustParseAddr("100.100.100.200"), netip.MustParseAddr("168.63.129.16"),
	}
	thisNetwork = netip.MustParsePrefix("0.0.0.0/8")
	nat64       = netip.MustParsePrefix("64:ff9b::/96")

	errNever   = errors.New("a loopback, link-local or metadata address, which no policy can allow")
	errPrivate = errors.New("a private address; name its range in a ToolPolicy's egress.privateCIDRs")
	errInClear = errors.New("a public address, to which no credential is sent without TLS; give the route an https:// URL")
)

// Classify returns nil if an address may be dialled under a grant with these private ranges. It dials nothing.
func Classify(address netip.Addr, private []netip.Prefix) error {
	address = address.Unmap()
	if nat64.Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:])) // That is where the gateway connects.
	}
	switch {
	case !address.IsGlobalUnicast() || address.Zone() != "" || thisNetwork.Contains(address) || slices.Contains(cloudMetadata, address):
		return errNever
	case within(address, private):
		return nil
	case public.SafeAddr(address) != nil:
		return errPrivate
	}
	return nil
}

func within(address netip.Addr, ranges []netip.Prefix) bool {
	return slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(address) })
}
