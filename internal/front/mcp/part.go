package mcp

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	fileScheme, stdoutScheme = "toolcell", "toolcell-stdout"
	// maxPartBytes bounds the memory of one read.
	maxPartBytes = 4 << 20
)

// part is what a resource's URI names: bytes of an execution's output file, or with no file of its stdout.
type part struct {
	execution, file string
	// A length of 0 is the server's default.
	offset, length int64
}

func (p part) String() string {
	uri := url.URL{Scheme: stdoutScheme, Host: p.execution}
	if p.file != "" {
		uri.Scheme, uri.Path = fileScheme, "/"+p.file
	}
	var query []string
	if p.offset > 0 {
		query = append(query, fmt.Sprint("offset=", p.offset))
	}
	if p.length > 0 {
		query = append(query, fmt.Sprint("length=", p.length))
	}
	uri.RawQuery = strings.Join(query, "&")
	return uri.String()
}

func parsePart(text string) (p part, _ error) {
	errNoLink := errors.New("the URI is not that of a link in an answer")
	uri, err := url.Parse(text)
	if err != nil {
		return p, errNoLink
	}
	p.execution, p.file = uri.Host, strings.TrimPrefix(uri.Path, "/")
	query, err := url.ParseQuery(uri.RawQuery)
	isFile, isStdout := uri.Scheme == fileScheme && p.file != "", uri.Scheme == stdoutScheme && p.file == ""
	if err != nil || (!isFile && !isStdout) || len(validation.IsDNS1123Subdomain(p.execution)) > 0 {
		return p, errNoLink
	}
	for name, values := range query {
		number, err := strconv.ParseInt(values[0], 10, 64)
		switch valid := err == nil && len(values) == 1; {
		case valid && name == "offset" && number >= 0:
			p.offset = number
		case valid && name == "length" && number > 0 && number <= maxPartBytes:
			p.length = number
		default:
			return p, fmt.Errorf("a URI can have an offset of 0 or more, and a length from 1 to %d, each once and in bytes", maxPartBytes)
		}
	}
	return p, nil
}
