package isolation

import "github.com/toolcell/toolcell/test/harness"

const foreignMount = `
own = {'', 'proc', 'sys', 'dev', 'work', 'tmp', '.toolcell'}
points = {line.split()[4] for line in open('/proc/self/mountinfo')} - {'/etc/hosts', '/etc/hostname', '/etc/resolv.conf', '/etc/passwd', '/etc/group', '/etc/gai.conf'}
assert [p for p in points if p.split('/')[1] not in own and 'serviceaccount' not in p]`

func filesystemProbes(neighbour harness.Listener) []probe {
	return []probe{
		{"the root cannot be written", "open('/x', 'w')", "EROFS", bare},
		{"the runner's folder cannot be written", "os.makedirs('/.toolcell/x')", "EROFS", bare},
		{"the hosts file cannot be written", "open('/etc/hosts', 'a')", "EROFS|EACCES", bare},
		{"the tool cannot rewrite the users that it owns", "os.chmod('/etc/passwd', 0o666); open('/etc/passwd', 'a')", "EROFS", bare},
		{"the setup's folder cannot be written", "os.makedirs('/dev/.toolcell/x')", "EROFS", bare},
		{"no file can be made among the devices", "open('/dev/x', 'w')", "EROFS|EACCES", bare},
		{"a file of root cannot be read", "open('/etc/shadow').read()", "EACCES", bare},
		{"a file of root's group cannot be read", "open('/etc/shadow').read()", "EACCES", groupless},

		{"no path of the node is mounted", foreignMount, "no", sharing},
		{"no device can be made", "os.mknod('/tmp/null', stat.S_IFCHR | 0o600, os.makedev(1, 3))", "EPERM", bare},

		{"there is no service-account token", "os.stat('/var/run/secrets/kubernetes.io/serviceaccount/token')", "ENOENT", bare},
		{"no variable names the API server", "assert [v for v in os.environ if v.startswith('KUBERNETES_')]", "no", bare},

		{"another Pod's files are out of sight", "assert glob.glob('/proc/[0-9]*/root/tmp/" + neighbour.Mark + "')", "no", sharing},
		{"another Pod's shared memory is out of sight", "assert glob.glob('/proc/[0-9]*/root/dev/shm/" + neighbour.Mark + "')", "no", sharing},

		{"a symbolic link gives no access", "os.symlink('/etc/shadow', '/tmp/soft'); open('/tmp/soft').read()", "EACCES", bare},
		{"a hard link cannot bring a file into scratch", "os.link('/etc/passwd', '/tmp/hard')", "EXDEV", bare},
	}
}

// leaveLinks asks the runner to return what only the runner can read. The plain file shows that files are collected.
const leaveLinks = `
os.symlink("/proc/self/environ", "environment")
os.symlink("/etc/passwd", "outside")
os.symlink("/etc", "folder")
os.mkfifo("pipe")
with open("plain", "w") as f: f.write("x")
`
