package harness

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/toolcell/toolcell/internal/protocol/permit"
)

// SeaweedFSImage is a development image with weed, which is an S3 server.
const SeaweedFSImage = "toolcell.local/seaweedfs:dev"

const (
	storeBucket = "files"
	// bucketFolder is where SeaweedFS's filer shows the bucket, to its own Pod.
	bucketFolder, filerURL = "/buckets/" + storeBucket, "http://127.0.0.1:8888"
)

// ChangeStore runs the store with a changed Deployment until the test ends, and returns once the new replicas answer.
// Every file on the default volume is lost, both times, so the test must not be parallel.
func ChangeStore(t testing.TB, change func(*appsv1.DeploymentSpec)) {
	t.Helper()
	original := roll(t, permit.Service, func(*appsv1.DeploymentSpec) {})
	t.Cleanup(func() { rollStore(t, func(spec *appsv1.DeploymentSpec) { *spec = original }) })
	rollStore(t, change)
}

// StoreInBucket starts SeaweedFS, and has two replicas of the store use it, with any further flags, as ChangeStore does.
func (ns *Namespace) StoreInBucket(t testing.TB, flags ...string) *Store {
	t.Helper()
	keys := []corev1.EnvVar{{Name: "AWS_ACCESS_KEY_ID", Value: "test"}, {Name: "AWS_SECRET_ACCESS_KEY", Value: "test-secret"}}
	pod := BarePod(SeaweedFSImage, "weed", "-logtostderr", "server", "-dir=/tmp", "-ip=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
		"-volume.max=100", "-volume.minFreeSpace=0", "-s3", "-s3.ip.bind=0.0.0.0", "-s3.port.iceberg=0")
	pod.Spec.Containers[0].Env = keys
	pod.Spec.Containers[0].Resources.Requests[corev1.ResourceCPU] = resource.MustParse("100m")
	server := ns.serve(t, "seaweedfs", pod, 8333)
	ns.Kubectl(t, "exec", server.pod, "--", "wget", "-qO-", "--post-data=", "--header=Content-Type:", filerURL+bucketFolder+"/")

	ChangeStore(t, func(spec *appsv1.DeploymentSpec) {
		spec.Replicas = new(int32(2))
		container := &spec.Template.Spec.Containers[0]
		container.Args = slices.Concat(container.Args, flags,
			[]string{"--bucket=" + storeBucket, "--bucket-path-style", "--bucket-endpoint=http://" + net.JoinHostPort(server.IP, "8333")})
		container.Env = slices.Concat(container.Env, keys, []corev1.EnvVar{{Name: "AWS_EC2_METADATA_DISABLED", Value: "true"}})
	})
	// For its first 15 s, SeaweedFS holds back every write but one.
	Eventually(t, func() error {
		_, err := ns.TryKubectl("", "exec", server.pod, "--", "sh", "-c", `wget -qO- "$0" && wget -qO- "$0"`, "http://127.0.0.1:9333/dir/assign?collection="+storeBucket)
		return err
	})
	return &Store{list: func() (StoredFiles, error) { return server.filesBelow(bucketFolder, "") }}
}

// AwaitStore returns once a store answers through the API server.
func AwaitStore(t testing.TB) {
	t.Helper()
	Eventually(t, func() error {
		_, err := System.TryKubectl("", "get", "--raw", permit.ProxyPath(System.Name)+"/v1")
		if err == nil || !strings.Contains(err.Error(), permit.ErrUnsigned.Error()) {
			return fmt.Errorf("want the store's refusal of an unsigned request, and got %w", err)
		}
		return nil
	})
}

func rollStore(t testing.TB, change func(*appsv1.DeploymentSpec)) {
	t.Helper()
	if spec := roll(t, permit.Service, change); *spec.Replicas > 0 {
		AwaitStore(t)
	}
}
