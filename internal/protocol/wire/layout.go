package wire

// What the manager, the setup container and the runner agree on about the folders of a sandbox Pod.
const (
	// WorkDir is the tool's working directory. The setup container has the whole volume there, and makes OwnedWork in it.
	WorkDir = "/work"
	// OwnedWork is the folder of that volume that the tool's container mounts. Root owns a volume's top folder.
	OwnedWork = "owned"
	// ScratchVolumes is where the setup container has the volumes of a Tool's scratchPaths, to make OwnedWork in each.
	ScratchVolumes = "/scratch"
	// HomeDir is the tool's home. It shares the size of /tmp.
	HomeDir = "/tmp/home"
	// HomeVariable tells the runner where to make the home. HOME itself is left to the image.
	HomeVariable = "TOOLCELL_HOME"
	// RunnerDir holds the runner.
	RunnerDir = "/.toolcell"
	// Runner is the runner's program, which a call can run in one of its roles.
	Runner = RunnerDir + "/runner"

	// SetupDir holds what the setup container leaves for the tool's container, where it is read-only.
	SetupDir = "/dev/.toolcell"
	// These files of SetupDir are mounted over their namesakes in /etc.
	PasswdFile, GroupFile, AddressOrderFile = "passwd", "group", "gai.conf"
	// Launcher is a copy of the runner that can be executed and not read. A session's launchers and the transfer helper
	// start from it.
	Launcher = SetupDir + "/launcher"
	// TerminationLog is where the kubelet mounts a file of the node's disk, which it does in every container, and lets
	// anyone write. Its folder can neither be searched nor, being read-only, be unlocked.
	TerminationLog = SetupDir + "/locked/termination-log"
)

// The runner's arguments in the setup container, and in that container's hook.
const (
	SetupRole, AwaitSetupRole = "setup", "await-setup"
	// CopyRunnerFlag has the setup copy the runner to RunnerDir.
	CopyRunnerFlag = "--copy-runner"
	// StayFlag has it run until the runner ends, as an ordinary container must for its Pod to be ready.
	StayFlag = "--stay"
)

// StartFault is why a runner exited before it took any order. It is the exit code, since the runner cannot write the
// termination log either.
type StartFault int32

// The faults. Go itself exits with 2.
const (
	NotPID1 StartFault = iota + 3
	CannotGuardItself
	TerminationLogWritable
	NoLauncher
	NoHome
	NoTransfers
)

// Error is empty for an exit code that is no StartFault.
func (f StartFault) Error() string {
	return map[StartFault]string{
		NotPID1:                "it must be PID 1 of its own PID namespace",
		CannotGuardItself:      "the kernel refused a call with which it guards itself",
		TerminationLogWritable: "a tool could fill the node's disk through the termination log",
		NoLauncher:             "it cannot start a second process",
		NoTransfers:            "it cannot listen on the Unix socket for large files",
		NoHome:                 "it cannot make the tool's home in /tmp",
	}[f]
}
