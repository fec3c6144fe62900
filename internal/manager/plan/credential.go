package plan

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/http/httpguts"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// MaxCredentialBytes bounds the credentials of one Tool together.
const MaxCredentialBytes = 16 << 10

// connectionHeaders say how a request travels, so they are the proxy's to set.
var connectionHeaders = []string{"Host", "Content-Length", "Transfer-Encoding", "Connection", "Keep-Alive", "Upgrade", "Te", "Trailer", "Expect", "Proxy-Authorization"}

func headerOf(c *v1alpha1.Credential) string {
	return http.CanonicalHeaderKey(cmp.Or(c.Header, "Authorization"))
}

// checkCredential's errors begin with the field at fault.
func checkCredential(c *v1alpha1.Credential) error {
	switch header := headerOf(c); {
	case len(validation.IsDNS1123Subdomain(c.SecretKeyRef.Name)) > 0:
		return fmt.Errorf("credential.secretKeyRef.name: %q is no name of a Secret; give the name alone, of one in Toolcell's namespace", c.SecretKeyRef.Name)
	case !httpguts.ValidHeaderFieldName(header) || slices.Contains(connectionHeaders, header):
		return fmt.Errorf("credential.header: %q cannot carry a credential; name a header such as Authorization or X-Api-Key", c.Header)
	case strings.ContainsFunc(c.Prefix, isNotPrintable):
		return errors.New("credential.prefix: may hold only printable ASCII")
	case strings.EqualFold(c.Prefix, "Bearer") || strings.EqualFold(c.Prefix, "Basic"):
		return fmt.Errorf("credential.prefix: lacks its space; write %q, with the quotes", c.Prefix+" ")
	case strings.Contains(c.Username, ":") || strings.ContainsFunc(c.Username, unicode.IsControl):
		return errors.New("credential.username: can hold neither a colon nor a control character")
	}
	return nil
}

func isNotPrintable(r rune) bool { return r < ' ' || r > '~' }

// HeaderValue makes the header's value from a Secret's. Its errors go on from "the value", and show none of it.
func HeaderValue(c *v1alpha1.Credential, secret []byte) (string, error) {
	// echo and editors add a line break, and some editors a byte order mark.
	value := strings.TrimSpace(strings.TrimPrefix(string(secret), "\ufeff"))
	switch {
	case value == "":
		return "", errors.New("is empty")
	case strings.Contains(value, "\x00"):
		return "", errors.New("holds a NUL, as text in UTF-16 does; save it as UTF-8")
	case strings.ContainsAny(value, "\r\n"):
		return "", errors.New("has more than one line, which a header cannot")
	case c.Username != "":
		return "Basic " + base64.StdEncoding.EncodeToString([]byte(c.Username+":"+value)), nil
	case strings.ContainsFunc(value, isNotPrintable):
		return "", errors.New("holds a character other than printable ASCII, which a header cannot")
	}
	return c.Prefix + value, nil
}
