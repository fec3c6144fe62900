package client

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"weak"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// origins maps a weak pointer to each Result that has stored output to the Client that can fetch it. A field of Result
// would break the programs that write Result{e}, or compare results with go-cmp.
var origins sync.Map

// Result returns an execution, such as one from Executions, as a Result whose stored output this client fetches.
func (c *Client) Result(e *v1alpha1.ToolExecution) *Result {
	r := &Result{*e}
	if r.HasStoredOutput() {
		key := weak.Make(r)
		origins.Store(key, c)
		runtime.AddCleanup(r, func(key weak.Pointer[Result]) { origins.Delete(key) }, key)
	}
	return r
}

// HasStoredOutput says that a file or a whole stream is in the store, and goes when the execution is deleted.
func (r *Result) HasStoredOutput() bool {
	s := &r.Status
	return s.StdoutURL != "" || s.StderrURL != "" || s.UnlistedFiles != nil ||
		slices.ContainsFunc(s.Files, func(f v1alpha1.OutputFile) bool { return f.URL != "" })
}

func (r *Result) origin() (*Client, error) {
	c, found := origins.Load(weak.Make(r))
	if !found {
		return nil, fmt.Errorf("this Result of execution %s was built or copied, so it has no client to fetch from the store; get one with Client.Result", r.Name)
	}
	return c.(*Client), nil
}
