package e2b

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolcell/toolcell/internal/front/identity"
)

// pageSize is E2B's default, and its most.
const pageSize = 100

// listQuery chooses a page of sandboxes.
type listQuery struct {
	metadata     map[string]string
	template     string
	onlyPaused   bool
	startedAfter time.Time
	oldestFirst  bool
	limit        int
	// after is the position of the last sandbox on the page before.
	after string
}

func parseListQuery(query url.Values) (q listQuery, err error) {
	q = listQuery{template: query.Get("template"), oldestFirst: query.Get("order") == "asc", limit: pageSize, after: query.Get("nextToken")}
	q.onlyPaused = query.Has("state") && !slices.Contains(strings.Split(strings.Join(query["state"], ","), ","), "running")
	if query.Has("limit") {
		if q.limit, err = strconv.Atoi(query.Get("limit")); err != nil || q.limit < 1 || q.limit > pageSize {
			return q, badRequest("limit must be from 1 to %d", pageSize)
		}
	}
	if query.Has("startedAfter") {
		if q.startedAfter, err = time.Parse(time.RFC3339, query.Get("startedAfter")); err != nil {
			return q, badRequest("startedAfter must be a time such as 2006-01-02T15:04:05Z")
		}
	}
	if q.metadata, err = parseMetadata(query.Get("metadata")); err != nil {
		return q, badRequest("metadata must be pairs such as a=1&b=2: %.200v", err)
	}
	return q, nil
}

// parseMetadata undoes the SDKs' encoding: they escape each name and value, and then encode the pairs as a query.
func parseMetadata(encoded string) (map[string]string, error) {
	pairs, err := url.ParseQuery(encoded)
	if err != nil {
		return nil, err
	}
	metadata := map[string]string{}
	for escaped := range pairs {
		name, err := url.PathUnescape(escaped)
		if err != nil {
			return nil, err
		}
		if metadata[name], err = url.PathUnescape(pairs.Get(escaped)); err != nil {
			return nil, err
		}
	}
	return metadata, nil
}

func (q listQuery) matches(d description) bool {
	for name, wanted := range q.metadata {
		if value, found := d.Metadata[name]; !found || value != wanted {
			return false
		}
	}
	return !q.onlyPaused && (q.template == "" || q.template == d.Template) && !d.StartedAt.Before(q.startedAfter.Truncate(time.Second)) &&
		(q.after == "" || q.compare(positionOf(d), q.after) > 0)
}

// positionOf sorts as text. It stays true when sandboxes come and go between two pages.
func positionOf(d description) string { return fmt.Sprintf("%012d-%s", d.StartedAt.Unix(), d.ID) }

func (q listQuery) compare(a, b string) int {
	if q.oldestFirst {
		return strings.Compare(a, b)
	}
	return strings.Compare(b, a)
}

func list(w http.ResponseWriter, r *http.Request) error {
	query, err := parseListQuery(r.URL.Query())
	if err != nil {
		return err
	}
	sessions, err := identity.CallerOf(r.Context()).Client.SessionsLabelled(r.Context(), map[string]string{Label: "true"})
	if err != nil {
		return err
	}
	page := []description{}
	for i := range sessions {
		if !isOpenSandbox(&sessions[i]) {
			continue
		}
		if d := descriptionOf(&sessions[i]); query.matches(d) {
			page = append(page, d)
		}
	}
	slices.SortFunc(page, func(a, b description) int { return query.compare(positionOf(a), positionOf(b)) })
	// The first version of this request has no pages.
	if len(page) > query.limit && strings.HasPrefix(r.URL.Path, "/v2/") {
		page = page[:query.limit]
		w.Header().Set("X-Next-Token", positionOf(page[query.limit-1]))
	}
	writeJSON(w, http.StatusOK, page)
	return nil
}
