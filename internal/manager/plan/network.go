package plan

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/protocol/grant"
	"github.com/toolcell/toolcell/internal/protocol/hostrule"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// Network is what goes into an execution's grant, and the tunnels that its runner opens.
type Network struct {
	// Hosts are the entries of allow, and the tunnels' destinations.
	Hosts        []string       `json:"hosts,omitempty"`
	PrivateCIDRs []netip.Prefix `json:"privateCIDRs,omitempty"`
	Tunnels      []wire.Tunnel  `json:"tunnels,omitempty"`
	// AllowsHosts says that allow has an entry.
	AllowsHosts bool `json:"allowsHosts,omitempty"`
}

// GrantSlack covers a job's way to its runner, and clocks that differ between nodes.
const GrantSlack = 2 * time.Minute

// Grant says what the holder of a plan with a network may reach. It outlasts a call that starts as late as lastStart.
func (p *Plan) Grant(uid types.UID, name string, lastStart time.Time) grant.Grant {
	return grant.Grant{
		UID: string(uid), Execution: name, Hosts: p.Network.Hosts, PrivateCIDRs: p.Network.PrivateCIDRs,
		Expires: lastStart.Add(p.Timeout() + GrantSlack),
	}
}

// resolveNetwork's errors begin with the field at fault.
func resolveNetwork(given *v1alpha1.Network, policies Policies) (*Network, error) {
	if given == nil {
		return nil, nil
	}
	if _, i, err := hostrule.ParseAll(given.Allow); err != nil {
		return nil, fmt.Errorf("allow[%d]: %w", i, err)
	}
	network := &Network{Hosts: slices.Clone(given.Allow), PrivateCIDRs: policies.privateCIDRs(), AllowsHosts: len(given.Allow) > 0}
	for i, tunnel := range given.Tunnels {
		target, err := hostrule.ParseTarget(tunnel.To, 0)
		if err = cmp.Or(hostrule.RefuseURL(tunnel.To), err); err != nil {
			return nil, fmt.Errorf("tunnels[%d].to: %q %w", i, tunnel.To, err)
		}
		network.Hosts = append(network.Hosts, target.String())
		network.Tunnels = append(network.Tunnels, wire.Tunnel{LocalPort: tunnel.LocalPort, To: target.String()})
	}
	return network, nil
}

// privateCIDRs are the addresses that every policy with an egress grant names.
func (ps Policies) privateCIDRs() (common []netip.Prefix) {
	first := true
	for _, policy := range ps {
		if policy.Spec.Egress == nil {
			continue
		}
		var shared []netip.Prefix
		for _, text := range policy.Spec.Egress.PrivateCIDRs {
			named, err := netip.ParsePrefix(text)
			if err == nil && first {
				shared = append(shared, named.Masked())
			}
			for _, known := range common {
				// Of two ranges that overlap, one holds the other.
				if named.Overlaps(known) && named.Bits() > known.Bits() {
					shared = append(shared, named.Masked())
				} else if named.Overlaps(known) {
					shared = append(shared, known)
				}
			}
		}
		slices.SortFunc(shared, netip.Prefix.Compare)
		common, first = slices.Compact(shared), false
	}
	return common
}

// beyond says which host a grant does not cover, if any.
func (n *Network) beyond(egress *v1alpha1.EgressGrant) string {
	if n == nil || len(n.Hosts) == 0 || egress == nil {
		return ""
	}
	granted, i, err := hostrule.ParseAll(egress.Hosts)
	if err != nil {
		return fmt.Sprintf("hosts[%d]: %v", i, err)
	}
	for _, host := range n.Hosts {
		if rule, err := hostrule.Parse(host); err != nil || !granted.Cover(rule) {
			return fmt.Sprintf("%s is not within hosts %q, where no port means 80 and 443", host, egress.Hosts)
		}
	}
	return ""
}
