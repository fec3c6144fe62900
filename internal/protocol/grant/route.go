package grant

import "net/netip"

// Route is some paths and methods of one origin, which package route matches. A proxy that does not know routes opens none.
type Route struct {
	Name    string   `json:"name"`
	URL     string   `json:"url"`
	Methods []string `json:"methods"`
	// PrivateCIDRs are the non-public addresses that its host may resolve to.
	PrivateCIDRs []netip.Prefix `json:"privateCIDRs,omitempty"`
	// CABundle replaces the usual roots for its origin.
	CABundle string `json:"caBundle,omitempty"`
	// Header is empty for a route without a credential. Credential is that header's value, sealed by a RouteKey. It is
	// absent if the manager could not read it, and then the route serves nothing.
	Header     string `json:"header,omitempty"`
	Credential []byte `json:"credential,omitempty"`
}
