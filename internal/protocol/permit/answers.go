package permit

import "net/http"

// Objects are the sizes of an execution's objects, by name. None is listed before it is whole.
type Objects map[string]int64

// Executions are those that have objects.
type Executions []Execution

// Execution names one.
type Execution struct {
	Namespace string `json:"namespace"`
	UID       string `json:"uid"`
}

// The status codes of the store's refusals. With any other, the request may be repeated.
const (
	// Forbidden is for a URL that is unsigned, altered or expired.
	Forbidden = http.StatusForbidden
	// WrongContent is for a PUT of another size or hash.
	WrongContent = http.StatusBadRequest
	// Gone is for a GET of an object that the store does not have.
	Gone = http.StatusGone
	// Full is for a store, or a namespace's quota, without room.
	Full = http.StatusInsufficientStorage
)

// Refusal has the form of a Kubernetes Status, so that kubectl and Kubernetes clients show its message.
type Refusal struct {
	Kind       string `json:"kind"`
	APIVersion string `json:"apiVersion"`
	Status     string `json:"status"`
	Message    string `json:"message"`
	Code       int    `json:"code"`
}

// Refuse makes a Refusal.
func Refuse(code int, message string) *Refusal {
	return &Refusal{Kind: "Status", APIVersion: "v1", Status: "Failure", Message: message, Code: code}
}

func (r *Refusal) Error() string { return r.Message }
