package harness

import (
	"fmt"
	"net/netip"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// PostgresImage is a development image with postgres, initdb and psql.
const PostgresImage = "toolcell.local/postgres:dev"

// Server is a bare Pod behind a Service.
type Server struct {
	// Host is the Service's full name, and IP its address.
	Host, IP string
	ns       *Namespace
	pod      string
}

// CIDR is the range that holds this server alone, for a policy's privateCIDRs.
func (s *Server) CIDR() string {
	address := netip.MustParseAddr(s.IP)
	return netip.PrefixFrom(address, address.BitLen()).String()
}

// Postgres starts a PostgreSQL on port 5432. Its user and its database are postgres.
func (ns *Namespace) Postgres(t testing.TB, name, password string) *Server {
	t.Helper()
	pod := BarePod(PostgresImage, "sh", "-ec", `
printf %s "$0" >/tmp/password
initdb --no-sync --no-locale -U postgres --auth=scram-sha-256 --pwfile=/tmp/password /tmp/data
echo 'host all all all scram-sha-256' >>/tmp/data/pg_hba.conf
exec postgres -D /tmp/data -h '*' -k /tmp -F`, password)
	// It refuses to run as root, and needs a user that /etc/passwd names.
	pod.Spec.SecurityContext = &corev1.PodSecurityContext{RunAsUser: new(int64(65534))}
	return ns.serve(t, name, pod, 5432)
}

// serve returns once a bare Pod has reached every port by name, so a sandbox that cannot was stopped by Toolcell.
func (ns *Namespace) serve(t testing.TB, name string, pod *corev1.Pod, ports ...int32) *Server {
	t.Helper()
	pod.GenerateName, pod.Labels = name+"-", map[string]string{"server": name}
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: name}, Spec: corev1.ServiceSpec{Selector: pod.Labels}}
	host := name + "." + ns.Name + ".svc.cluster.local"
	probe := ""
	for _, port := range ports {
		service.Spec.Ports = append(service.Spec.Ports, corev1.ServicePort{Name: fmt.Sprint("port-", port), Port: port})
		probe += fmt.Sprintf("until timeout 2 nc %s %d -e true; do sleep 0.2; done\n", host, port)
	}
	CreateForTest(t, service)
	pod = ns.startPod(t, pod, func(s corev1.ContainerStatus) bool { return s.Ready || s.State.Terminated != nil })
	if output, code := ns.RunPod(t, BarePod(BusyboxImage, "timeout", "90", "sh", "-c", probe)); code != 0 {
		t.Fatalf("%s does not answer:\n%s\nIts log:\n%s", host, output, ns.Kubectl(t, "logs", pod.Name))
	}
	return &Server{Host: host, IP: service.Spec.ClusterIP, ns: ns, pod: pod.Name}
}

// Allow sets the sandbox's network to the hosts. With none, it sets the empty network.
func (b *Builder) Allow(hosts ...string) *Builder {
	b.Spec.Sandbox.Network = &v1alpha1.Network{Allow: hosts}
	return b
}
