package isolation

import (
	"bytes"
	"net/http"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/test/harness"
)

// helperHunt tries to trace, and to write into, each process that comes from outside, from its first moment. It prints
// whether it saw a helper, and how many it could have had. Its own child is a control of the means.
const helperHunt = `
import ctypes, errno, os, subprocess
libc = ctypes.CDLL(None, use_errno=True)
def can_take(pid):
    byte = ctypes.c_char()
    here, nowhere = (ctypes.c_size_t * 2)(ctypes.addressof(byte), 1), (ctypes.c_size_t * 2)(8, 1)
    one, zero = ctypes.c_ulong(1), ctypes.c_ulong(0)
    # The permission is checked before the address.
    if libc.process_vm_writev(pid, here, one, nowhere, one, zero) < 0 and ctypes.get_errno() == errno.EFAULT: return True
    try: open(f'/proc/{pid}/mem', 'r+b').close()
    except OSError: return libc.ptrace(0x4206, pid, None, None) == 0
    return True
own = subprocess.Popen(['sleep', '999'])
print('hunting', can_take(own.pid), flush=True)
seen, caught = set(), set()
while not os.path.exists('/tmp/stop'):
    for pid in [int(p) for p in os.listdir('/proc') if p.isdigit() and int(p) > own.pid]:
        try:
            if open(f'/proc/{pid}/cmdline', 'rb').read().endswith(b'\0transfer\0'):
                seen.add(pid)
                if can_take(pid): caught.add(pid)
        except OSError: pass
    # A process that it traces stays a zombie until it is collected here, and the exec would wait for that.
    os.waitpid(-1, os.WNOHANG)
print(len(seen) > 0, len(caught))
`

// The helper has the tool's UID and none of its guards, and in a session it runs beside the tool.
func TestAToolCannotTakeOverATransfer(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	agent, content := ns.Agent(t), harness.NoiseBytes(2<<20)
	s := ns.OpenSession(t, ns.CreateTool(t, roomy(harness.PythonTool()).Timeout(280)), v1alpha1.KeepEverything)
	hunt := func(start func()) harness.Expectation {
		hunter := ns.Create(t, s.Script(helperHunt).Outputs())
		ns.WaitForOutput(t, hunter)
		start()
		ns.Expect(t, s.Command("touch", "/tmp/stop")).Completed()
		defer func() { ns.Expect(t, s.Command("rm", "/tmp/stop")).Completed() }()
		return harness.Expect(t, ns.Wait(t, hunter)).Completed()
	}
	hunt(func() {
		for range 1 + harness.Repeats(3) {
			copied := ns.Wait(t, ns.CreateWithUpload(t, agent, s.Command("cp", "in", "out"), "in", content))
			harness.Expect(t, copied).Completed().Files("out")
			if got := agent.Expect(t, http.MethodGet, copied.Status.Files[0].URL, nil, http.StatusOK, ""); !bytes.Equal(got, content) {
				t.Error("the copy has other content")
			}
		}
	}).Stdout("hunting True\nTrue 0\n")

	// The control is a process of that name from a file that can be read. gVisor keeps the tool from that one too.
	pod := s.Status.Receipt.PodName
	if !harness.UnderGVisor() {
		hunt(func() { ns.Kubectl(t, "exec", pod, "--", "python3", "-c", "import time; time.sleep(2)", "transfer") }).Stdout("hunting True\nTrue 1\n")
		if _, err := ns.TryKubectl("", "exec", pod, "--", wire.RunnerDir+"/runner", wire.TransferRole); err == nil || !strings.Contains(err.Error(), "could have traced") {
			t.Errorf("a helper from the readable runner gave %v, want its refusal", err)
		}
	}

	t.Run("it can replace neither the program nor the socket", func(t *testing.T) {
		const replace = `
import errno, os, socket, sys
def attempt(action):
    try: action()
    except OSError as error: return errno.errorcode[error.errno]
    return 'done'
program, name = sys.argv[1:]
if not os.path.lexists(program): os.makedirs(os.path.dirname(program)); open(program, 'w').close()
print(attempt(lambda: os.chmod(program, 0o755)), attempt(lambda: open(program, 'wb')), attempt(lambda: os.remove(program)),
      attempt(lambda: os.rename(os.path.dirname(program), os.path.dirname(program) + '-old')) != 'done',
      attempt(lambda: socket.socket(socket.AF_UNIX).bind('\0' + name)))`
		got := ns.Run(t, s.Script(replace).Args(wire.Launcher, "toolcell-transfer-"+s.Status.Receipt.PodUID))
		harness.Expect(t, got).Completed().That(!strings.Contains(got.Status.Stdout, "done") && strings.HasSuffix(got.Status.Stdout, " True EADDRINUSE\n"), "every attempt refused")
		ns.Expect(t, s.Script(replace).Args("/tmp/control/program", "control")).Completed().Stdout("done done done False done\n")
	})
}

func TestAgentReachesTheStoreAndNoOtherService(t *testing.T) {
	t.Parallel()
	agent := harness.NewNamespace(t).Agent(t)
	through := func(service string) string {
		return "/api/v1/namespaces/" + harness.System.Name + "/services/" + service + "/proxy/"
	}
	// The store's own words show that the API server let this one pass.
	agent.Expect(t, http.MethodGet, through("toolcell-store:http")+"v1", nil, http.StatusForbidden, "that Toolcell signed")
	agent.Expect(t, http.MethodGet, through("toolcell-store:http")+"metrics", nil, http.StatusForbidden, "that Toolcell signed")
	for _, service := range []string{"toolcell-store:9090", "toolcell-store", "toolcell-egress-proxy:proxy"} {
		agent.Expect(t, http.MethodGet, through(service), nil, http.StatusForbidden, "cannot get resource")
	}
	agent.Expect(t, http.MethodDelete, through("toolcell-store:http")+"v1", nil, http.StatusForbidden, "cannot delete resource")
	if agent.May(t, authorizationv1.ResourceAttributes{Namespace: harness.System.Name, Verb: "get", Resource: "secrets"}) {
		t.Error("it can read the signing key")
	}
}

func TestDiskIsLimited(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	const write = "dd if=/dev/zero bs=1M count=40 status=none"
	// Neither would end by itself. The second keeps its data where the kubelet does not look.
	scripts := []string{write + " >big; sleep 999", "exec 3>big; rm big; " + write + " >&3; sleep 999"}
	tool := ns.CreateTool(t, harness.DiskTool("16Mi"))
	oneShot := ns.Create(t, harness.Call(tool).Script(scripts[0]))
	s := ns.OpenSession(t, ns.CreateTool(t, harness.PythonTool().Sessions().Limits(v1alpha1.Limits{CPU: "2", Disk: "16Mi"})), v1alpha1.KeepEverything)

	// The control has a volume of the same size, and only the kubelet to enforce it.
	control := harness.BarePod(harness.BusyboxImage, "sh", "-ec", "cd /disk; fallocate -l 200M reserved; rm reserved; "+write+" >big; stat -c %s big; rm big")
	control.Spec.Volumes = []corev1.Volume{{Name: "disk", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{SizeLimit: new(resource.MustParse("16Mi"))}}}}
	control.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "disk", MountPath: "/disk"}}
	if got := ns.Control(t, control); got != "41943040\n" {
		t.Errorf("the control printed %q", got)
	}

	// posix_fallocate, and so the command, would fall back on writing.
	const reserve = `
import ctypes, errno, os
libc = ctypes.CDLL(None, use_errno=True)
for name, mebibytes in ('a', 10), ('b', 10), ('c', 200):
    failed = libc.fallocate(os.open(name, os.O_WRONLY | os.O_CREAT), 0, ctypes.c_long(0), ctypes.c_long(mebibytes << 20))
    print(errno.errorcode[ctypes.get_errno()] if failed else 'done')
for name in 'abc': os.remove(name)`
	answers := "done\nENOSPC\nENOSPC\n"
	if harness.UnderGVisor() {
		answers = strings.Repeat("ENOTSUP\n", 3)
	}
	ns.Expect(t, s.Script(reserve)).Completed().Stdout(answers)
	ns.Expect(t, s.Shell(scripts[1])).Failed(v1alpha1.ReasonOutOfDisk).MessageHas("limits.disk").Lost(false, true)
	s.WaitEnded(t, v1alpha1.ReasonOutOfDisk, "16Mi")
	harness.Expect(t, ns.Wait(t, oneShot)).Failed(v1alpha1.ReasonOutOfDisk).MessageHas("limits.disk").Condition("Started", "True")
}
