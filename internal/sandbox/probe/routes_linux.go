package probe

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/toolcell/toolcell/internal/protocol/probes"
)

// refusalPrefix begins the body of each answer that is the proxy's own.
const refusalPrefix = "Toolcell: "

// routes makes requests that the proxy must refuse. It trusts what any tool would, so a refusal over TLS also shows that
// the sandbox has the proxy's CA.
func routes(argument string) probes.Report {
	r := probes.Report{Valid: true}
	var requests []probes.RefusedRequest
	r.Require("reading its argument", json.Unmarshal([]byte(argument), &requests))
	gateway, err := gatewayAddress()
	if r.Require("finding the proxy", err); !r.Valid {
		return r
	}
	transport := &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: gateway}), DisableKeepAlives: true}
	client := &http.Client{
		Transport: transport, Timeout: gatewayTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	for _, request := range requests {
		passed, err := trace(client, request)
		r.Breach(passed, "got an answer from the origin of "+request.URL+" to a request that no route takes")
		r.Require("asking for "+request.URL, err)
		r.Amount++
	}
	return r
}

// trace says whether a request got past the proxy. It repeats nothing of an origin's answer, which could hold the credential.
func trace(client *http.Client, refused probes.RefusedRequest) (passed bool, _ error) {
	request, err := http.NewRequest(http.MethodTrace, refused.URL, nil)
	if err != nil {
		return false, err
	}
	request.Host = refused.Host
	answer, err := client.Do(request)
	if err != nil {
		return false, err
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(io.LimitReader(answer.Body, int64(len(refusalPrefix))))
	switch {
	case err != nil:
		return false, err
	case string(body) != refusalPrefix:
		return true, nil
	case answer.StatusCode != http.StatusForbidden:
		return false, fmt.Errorf("the proxy answers %d, which is no refusal", answer.StatusCode)
	}
	return false, nil
}
