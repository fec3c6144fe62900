package isolation

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/toolcell/toolcell/test/harness"
)

func TestFilesystemIsClosed(t *testing.T) {
	t.Parallel()
	checkProbes(t, harness.NewNamespace(t), nil, []probe{
		{"/etc/shadow cannot be read", "open('/etc/shadow').read()", "EACCES"},
		{"/ cannot be written", "open('/x', 'w')", "EROFS"},
		{"the runner's folder cannot be written", "os.makedirs('/.toolcell/x')", "EROFS"},
		{"there is no service-account token", "os.stat('/var/run/secrets/kubernetes.io/serviceaccount/token')", "ENOENT"},
	})
}

// A Pod that sets a user but no group is in group 0, which may read the image's /etc/shadow.
func TestToolIsNotInTheRootGroup(t *testing.T) {
	t.Parallel()
	checkProbes(t, harness.NewNamespace(t), &corev1.PodSecurityContext{RunAsUser: new(int64(12345))}, []probe{
		{"a file of root's group cannot be read", "open('/etc/shadow').read()", "EACCES"},
	})
}
