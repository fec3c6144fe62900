package e2b

import (
	"net/http"
	"time"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/front/identity"
)

const (
	// envdVersion tells the SDKs what they may ask of a sandbox. With this one they close stdin and stream uploads, and
	// themselves refuse metadata on files.
	envdVersion = "0.5.7"
	// noPortsDomain is what the SDKs make the host name of a port from. Without one they would use E2B's own, and send it
	// the access token. No name below .invalid resolves.
	noPortsDomain = "toolcell-serves-no-ports.invalid"
)

// description is a sandbox in every answer that has one. The Python SDK fails on a missing field that it does not use.
type description struct {
	ID          string            `json:"sandboxID"`
	Template    string            `json:"templateID"`
	Alias       string            `json:"alias"`
	ClientID    string            `json:"clientID"`
	EnvdVersion string            `json:"envdVersion"`
	Domain      string            `json:"domain"`
	State       string            `json:"state"`
	StartedAt   time.Time         `json:"startedAt"`
	EndAt       time.Time         `json:"endAt"`
	CPUCount    int64             `json:"cpuCount"`
	MemoryMB    int64             `json:"memoryMB"`
	DiskSizeMB  int64             `json:"diskSizeMB"`
	Metadata    map[string]string `json:"metadata,omitempty"`

	AccessToken  string `json:"envdAccessToken,omitempty"`
	TrafficToken string `json:"trafficAccessToken,omitempty"`
}

// descriptionOf takes a session that is ready.
func descriptionOf(s *v1alpha1.ToolSession) description {
	// The manager has written these, and a limit that is absent counts as none.
	limits := s.Status.Receipt.Limits
	millicores, _ := limits.CPU.Millis()
	memory, _ := limits.Memory.Bytes()
	disk, _ := limits.Disk.Bytes()
	return description{
		ID: s.Name, Template: s.Spec.ToolRef.Name, Alias: s.Spec.ToolRef.Name, EnvdVersion: envdVersion, Domain: noPortsDomain,
		State: "running", StartedAt: s.Status.StartTime.UTC(), EndAt: s.Status.ExpiryTime.UTC(),
		CPUCount: (millicores + 999) / 1000, MemoryMB: memory >> 20, DiskSizeMB: disk >> 20, Metadata: recordIn(s.Annotations).Metadata,
	}
}

// answerWithAccess describes a sandbox, with the tokens for requests to it.
func (a *API) answerWithAccess(w http.ResponseWriter, r *http.Request, status int, s *v1alpha1.ToolSession) (err error) {
	answer, token := descriptionOf(s), identity.CallerOf(r.Context()).Token
	whole := access{Token: token, UID: s.UID, Tool: s.Spec.ToolRef.Name, TimeoutSeconds: s.Status.Receipt.TimeoutSeconds, layout: recordIn(s.Annotations).layout}
	if answer.AccessToken, err = a.seal(accessToken, s.Name, whole); err != nil {
		return err
	}
	if answer.TrafficToken, err = a.seal(trafficToken, s.Name, access{Token: token}); err != nil {
		return err
	}
	writeJSON(w, status, answer)
	return nil
}
