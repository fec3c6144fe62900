package wire

// What the runner and the proxy say to each other, in HTTP.
const (
	// ProxyPort is the one port that a sandbox's NetworkPolicy admits.
	ProxyPort = 3128
	// VouchPath answers with the address of the proxy's canary, if that is listening.
	VouchPath = "/v1/canary"
	// DecisionHeader is on every answer to a proxied request, and holds a Decision.
	DecisionHeader = "Toolcell-Decision"
	// TargetHeader holds the destination in normal form, as host:port.
	TargetHeader = "Toolcell-Target"
	// WhyHeader repeats the text of a refusal, which HTTPS clients hide.
	WhyHeader = "Toolcell-Why"
	// RouteHeader and MethodHeader are on the answer to a plain HTTP request for a host that has routes.
	RouteHeader, MethodHeader = "Toolcell-Route", "Toolcell-Method"
	// NotesHeader on a CONNECT offers a relay.Framed connection, without which no route is served. On the answer, it says that the
	// connection is one. The proxy's notes are Reports, and the runner's are newer grants.
	NotesHeader = "Toolcell-Notes"
	// CutHeader, on any other answer that allows, holds a URL below CutsPath at the replica's own address. If that replica
	// cuts the connection, the URL answers with a WhyHeader for a while.
	CutHeader, CutsPath = "Toolcell-Cut", "/v1/cuts/"
)

// Report tells the runner what became of one request on a connection whose TLS the proxy ends.
type Report struct {
	Route    string   `json:"route,omitempty"`
	Method   string   `json:"method,omitempty"`
	Decision Decision `json:"decision"`
	Why      string   `json:"why,omitempty"`
	// Cut says that this is no new request: the one before was allowed, and has now been cut.
	Cut bool `json:"cut,omitempty"`
}

// ToolLeft is why a request failed whose client closed its connection first.
const ToolLeft = "the tool did not wait for the answer, and the request may have arrived"

// MaxTallies is how many destinations a runner lists.
const MaxTallies = 50

// Decision is what became of a request. The values are those of status.egress.
type Decision string

// The decisions.
const (
	Allowed Decision = "Allowed"
	Denied  Decision = "Denied"
	Failed  Decision = "Failed"
)

// SealOrder starts the check that the Pod's NetworkPolicy is in force. It is sent once the Pod's IP is published.
type SealOrder struct {
	// Proxy is the IP and port of the proxy's Service.
	Proxy string `json:"proxy"`
	// Kubelet is the IP and port that must not answer on the Pod's node, or empty if that is waived.
	Kubelet string `json:"kubelet,omitempty"`
}

// Seal is how the check stands. While it is neither sealed nor has a Stop, it is going well.
type Seal struct {
	Sealed        bool `json:"sealed,omitempty"`
	KubeletWaived bool `json:"kubeletWaived,omitempty"`
	Stop
}

// Network is a job's way out. A job without one can make no IP socket.
type Network struct {
	// Grant is for the proxy. The tool never sees it.
	Grant string `json:"grant"`
	// GrantExpires is as in a Renewal. It is set for a call that brings its session a grant, with today's credentials.
	GrantExpires int64 `json:"grantExpires,omitempty"`
	// Authority is the PEM certificate that the tool must trust for its routes. It is empty if there are none.
	Authority string   `json:"authority,omitempty"`
	Tunnels   []Tunnel `json:"tunnels,omitempty"`
	// AllowsHosts is false if the job has only loopback and tunnels. It chooses variables, and permits nothing.
	AllowsHosts bool `json:"allowsHosts,omitempty"`
}

// Tunnel forwards a loopback port to host:port.
type Tunnel struct {
	LocalPort int32  `json:"localPort"`
	To        string `json:"to"`
}

// Egress is the tallies so far. It replaces those of an earlier frame.
type Egress struct {
	Tallies []Tally `json:"tallies"`
	// Omitted counts the requests to further destinations.
	Omitted int64 `json:"omitted,omitempty"`
}

// Tally counts the requests to one destination, by one route and method, that met one decision.
type Tally struct {
	Host     string   `json:"host"`
	Port     int32    `json:"port"`
	Route    string   `json:"route,omitempty"`
	Method   string   `json:"method,omitempty"`
	Decision Decision `json:"decision"`
	Why      string   `json:"why,omitempty"`
	Requests int64    `json:"requests"`
	// Cut counts the allowed requests that the proxy ended later. Why is then about the first of those.
	Cut           int64 `json:"cut,omitempty"`
	BytesSent     int64 `json:"bytesSent"`
	BytesReceived int64 `json:"bytesReceived"`
}
