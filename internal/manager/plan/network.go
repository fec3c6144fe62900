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
	// AllowsHosts says that allow or routes has an entry.
	AllowsHosts bool    `json:"allowsHosts,omitempty"`
	Routes      []Route `json:"routes,omitempty"`
	// Authority is the CA that the tool trusts for its routes, to the end of its call or session.
	Authority grant.Authority `json:"authority,omitzero"`
}

// ReachesHosts is false for no network, and for loopback alone.
func (n *Network) ReachesHosts() bool { return n != nil && len(n.Hosts)+len(n.Routes) > 0 }

// GrantSlack covers a job's way to its runner, and clocks that differ between nodes.
const GrantSlack = 2 * time.Minute

// RenewalInterval is how often a session's grant is planned and signed again.
const RenewalInterval = 5 * time.Minute

// Grant says what an execution with a network may reach, if it starts now. It has no credentials yet.
func (p *Plan) Grant(execution *v1alpha1.ToolExecution, now time.Time) grant.Grant {
	return p.grantFor(execution.UID, execution.Namespace+"/"+execution.Name, now.Add(p.Timeout()))
}

// SessionGrant outlasts a call that starts just before the next renewal. It goes by the committed session's own timeout, since
// a policy that has lowered that may be lifted meanwhile.
func (p *Plan) SessionGrant(session *v1alpha1.ToolSession, now time.Time) grant.Grant {
	timeout := time.Duration(session.Status.Receipt.TimeoutSeconds) * time.Second
	return p.grantFor(session.UID, session.Namespace+"/sessions/"+session.Name, now.Add(RenewalInterval+timeout))
}

func (p *Plan) grantFor(uid types.UID, name string, neededUntil time.Time) grant.Grant {
	g := grant.Grant{
		UID: string(uid), Execution: name, Hosts: p.Network.Hosts, PrivateCIDRs: p.Network.PrivateCIDRs,
		Authority: p.Network.Authority.ID, Expires: neededUntil.Add(GrantSlack),
	}
	for _, route := range p.Network.Routes {
		g.Routes = append(g.Routes, route.Route)
	}
	return g
}

// resolveNetwork's errors begin with the field at fault.
func resolveNetwork(given *v1alpha1.Network, policies Policies) (*Network, error) {
	if given == nil {
		return nil, nil
	}
	if _, i, err := hostrule.ParseAll(given.Allow); err != nil {
		return nil, fmt.Errorf("allow[%d]: %w", i, err)
	}
	network := &Network{Hosts: slices.Clone(given.Allow), PrivateCIDRs: policies.privateCIDRs(), AllowsHosts: len(given.Allow)+len(given.Routes) > 0}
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

func grantsHosts(s *v1alpha1.ToolPolicySpec) bool { return s.Egress != nil && len(s.Egress.Hosts) > 0 }

// privateCIDRs are the addresses that every policy with hosts names.
func (ps Policies) privateCIDRs() []netip.Prefix {
	return slices.DeleteFunc(slices.Clone(ps), func(policy v1alpha1.ToolPolicy) bool { return !grantsHosts(&policy.Spec) }).commonPrivateCIDRs()
}

// commonPrivateCIDRs takes policies that all have an egress grant.
func (ps Policies) commonPrivateCIDRs() (common []netip.Prefix) {
	first := true
	for _, policy := range ps {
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
	if n == nil || len(n.Hosts) == 0 || egress == nil || len(egress.Hosts) == 0 {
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
