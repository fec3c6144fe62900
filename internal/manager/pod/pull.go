package pod

import (
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// publishGrace is how long a registry's refusal is waited out. It covers the kubelet's third pull, 30 to 45 s after its
// first, and so an image or a pull secret that was published together with the call.
const publishGrace = 50 * time.Second

// passingPullError matches a runtime's words for a registry that is away, busy or out of reach.
var passingPullError = regexp.MustCompile(`(?i)timed out|i/o timeout|handshake timeout|timeout awaiting|deadline exceeded|context canceled|` +
	`connection (refused|reset)|network is unreachable|no route to host|no such host|server misbehaving|temporary failure|[: ] EOF|unexpected EOF|` +
	`too ?many ?requests|rate limit|internal server error|bad gateway|service unavailable|gateway time-?out`)

// diagnosePull is nil unless a container waits for its image.
func diagnosePull(waiting *corev1.ContainerStateWaiting, since time.Time) *Obstacle {
	obstacle := Waiting(v1alpha1.ReasonImageUnavailable, "an image cannot be pulled; check its name and the pull secrets: %s", waiting.Message)
	switch waiting.Reason {
	case "InvalidImageName", "ErrImageNeverPull", "ImageInspectError", "SignatureValidationFailed":
		obstacle.Final = after(since, grace)
	case "ErrImagePull", "ImagePullBackOff", "RegistryUnavailable":
		switch {
		case strings.Contains(waiting.Message, "pull QPS exceeded"):
			// The kubelet's own rate limit says nothing about the image.
		case waiting.Reason == "RegistryUnavailable" || passingPullError.MatchString(waiting.Message):
			obstacle.Message = "an image cannot be pulled for now; check that the node can reach its registry: " + waiting.Message
			obstacle.FinalInPool = after(since, grace)
		default:
			obstacle.Final, obstacle.FinalInPool = after(since, publishGrace), after(since, grace)
		}
	default:
		return nil
	}
	return obstacle
}

// after is the zero time if since is.
func after(since time.Time, wait time.Duration) time.Time {
	if since.IsZero() {
		return since
	}
	return since.Add(wait)
}
