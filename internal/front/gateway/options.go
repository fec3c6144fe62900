package gateway

import (
	"errors"
	"flag"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/toolcell/toolcell/internal/front/conversation"
	"github.com/toolcell/toolcell/internal/front/e2b"
	"github.com/toolcell/toolcell/internal/front/mcp"
)

// Options are what an operator can choose. Define gives them their defaults.
type Options struct {
	// AllowedOrigins are the web pages that may call the gateway, as https://host.
	AllowedOrigins []string
	MaxConnections int
	// RequestsPerSecond and MaxRequests hold for each ServiceAccount.
	RequestsPerSecond, MaxRequests int
	MCP                            mcp.Options
	E2B                            e2b.Options
}

// Define adds the flags.
func (o *Options) Define(flags *flag.FlagSet) {
	flags.Func("allow-origin", "An `origin` whose web pages may call the gateway, such as https://app.example.com; may be repeated", o.allowOrigin)
	flags.IntVar(&o.MaxConnections, "max-connections", 2048, "The most connections, and the most requests, at once")
	flags.IntVar(&o.RequestsPerSecond, "rate", 100, "The most requests in a second from one ServiceAccount, which may use five seconds' worth at once")
	flags.IntVar(&o.MaxRequests, "max-requests", 256, "The most requests at once from one ServiceAccount")

	flags.IntVar(&o.MCP.StderrTailBytes, "mcp-stderr-tail", 2000, "How many bytes of the end of stderr a model sees over MCP")
	flags.IntVar(&o.MCP.MaxAnswerBytes, "mcp-max-answer", mcp.DefaultMaxAnswerBytes, "The most bytes of text and files in one MCP answer; 0 for no cap")
	flags.BoolVar(&o.MCP.FreshPods, "mcp-fresh-pods", false, "Give each MCP call a fresh Pod, even if its Tool has sessions")
	flags.DurationVar(&o.MCP.Idle, "mcp-idle", conversation.DefaultIdle, "How long the session of an MCP handle lasts with no call")
	flags.DurationVar(&o.MCP.TTL, "mcp-ttl", time.Hour, "How long the execution of an MCP call is kept")

	flags.DurationVar(&o.E2B.TTL, "e2b-ttl", 10*time.Minute, "How long the execution of an E2B operation is kept, at most")
	flags.IntVar(&o.E2B.History, "e2b-history", 50, "How many finished executions of one E2B sandbox each replica keeps")
	flags.Int64Var(&o.E2B.MaxUploadBytes, "max-upload", 1<<30, "The most `bytes` in one upload")
	flags.Int64Var(&o.E2B.MaxSpoolBytes, "max-spool", 4<<30, "The most `bytes` that all uploads hold in the temporary folder at once")
}

func (o *Options) allowOrigin(origin string) error {
	parsed, err := url.Parse(strings.ToLower(origin))
	if err != nil || parsed.Scheme == "" || parsed.Host == "" || strings.Contains(parsed.Host, "*") || strings.Trim(parsed.Path, "/") != "" {
		return fmt.Errorf("%q is no origin; give a scheme and one host, such as https://app.example.com", origin)
	}
	o.AllowedOrigins = append(o.AllowedOrigins, parsed.Scheme+"://"+parsed.Host)
	return nil
}

// Check names a flag whose value cannot be used. Serve calls it too.
func (o *Options) Check() error {
	switch {
	case min(o.MaxConnections, o.RequestsPerSecond, o.MaxRequests) < 1:
		return errors.New("--max-connections, --rate and --max-requests must be 1 or more")
	case min(o.MCP.StderrTailBytes, o.MCP.MaxAnswerBytes, o.E2B.History) < 0:
		return errors.New("--mcp-stderr-tail, --mcp-max-answer and --e2b-history must be 0 or more")
	case o.MCP.Idle < time.Second || o.MCP.Idle > 24*time.Hour:
		return errors.New("--mcp-idle must be from 1s to 24h")
	case min(o.MCP.TTL, o.E2B.TTL) < time.Minute:
		return errors.New("--mcp-ttl and --e2b-ttl must be 1m or more, since a result's stored output is read after it finishes")
	case o.MCP.TTL < o.MCP.Idle:
		return errors.New("--mcp-ttl must be at least --mcp-idle, since a handle's next call reads what became of one that was cancelled")
	case o.E2B.MaxUploadBytes < 1 || o.E2B.MaxSpoolBytes < o.E2B.MaxUploadBytes:
		return errors.New("--max-upload must be 1 or more, and --max-spool at least as much")
	}
	return nil
}
