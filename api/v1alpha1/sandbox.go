package v1alpha1

// Sandbox describes where a call runs: the image, the command, and what it may use.
type Sandbox struct {
	// Image is the container image. It needs no shell and nothing of Toolcell's.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Image string `json:"image"`

	// Command is the program to run, with its first arguments. It replaces the image's ENTRYPOINT and CMD;
	// the image's ENV is kept. No shell reads it, and nothing in it is expanded.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=16384
	// +listType=atomic
	Command []string `json:"command"`

	// ScriptName is the file in the working directory that the script is saved as. Default: script.
	// If the call brings a file of that name, the script's name gets the prefix call-.
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`
	// +optional
	ScriptName string `json:"scriptName,omitempty"`

	// Limits bound what one execution may use.
	// +optional
	Limits *Limits `json:"limits,omitempty"`

	// ScratchPaths, in a Tool, are further folders to write in, such as /home/user. Each belongs to the tool's user, starts
	// empty, hides what the image has there, and holds limits.scratch. None can be a system folder.
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:items:MaxLength=255
	// +listType=atomic
	// +optional
	ScratchPaths []string `json:"scratchPaths,omitempty"`

	// Network opens the network as far as it says. Without it the tool can create no IP socket at all.
	// With it, even empty, the tool has loopback, and the hosts that it lists through the egress proxy.
	// +optional
	Network *Network `json:"network,omitempty"`

	// RuntimeClassName selects a container runtime, such as gVisor or Kata Containers.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	RuntimeClassName string `json:"runtimeClassName,omitempty"`
}

// MaxOutputBytes is the most that limits.output can be.
const MaxOutputBytes = 1 << 20

// Limits are amounts of the resources that an execution uses.
type Limits struct {
	// CPU is a number of cores, such as 500m, 0.5 or 2. A sandbox has 500m by default.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	CPU CPU `json:"cpu,omitempty"`

	// Memory covers the tool's processes and its scratch files. At least 32Mi; a sandbox has 256Mi by default.
	// +optional
	Memory Size `json:"memory,omitempty"`

	// Scratch is the size of each of /work, /tmp and /dev/shm. What they hold counts as memory, and can be
	// executed. At least 1Mi; a sandbox has 64Mi by default.
	// +optional
	Scratch Size `json:"scratch,omitempty"`

	// Disk, in a Tool, puts /work on the node's disk, with this size in place of scratch. What it holds is then not memory.
	// A tool that writes more is stopped, a moment later. At least 1Mi; a sandbox has none by default.
	// +optional
	Disk Size `json:"disk,omitempty"`

	// Processes counts processes and threads together. A sandbox has 64 by default.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=32768
	// +optional
	Processes *int32 `json:"processes,omitempty"`

	// Output is how much of stdout, stderr, displays and file contents, together, is kept in the status. The files
	// come last. At most 1Mi; a sandbox has 256Ki by default.
	// +optional
	Output Size `json:"output,omitempty"`
}

// Network lists what a tool may reach. A ToolPolicy must grant each host and route.
type Network struct {
	// Allow lists the hosts that the tool may reach through HTTP_PROXY and HTTPS_PROXY: names, wildcards and
	// IP addresses, each with an optional port. No port means 80 and 443. *.example.org matches at any depth,
	// but not example.org itself.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=300
	// +listType=atomic
	// +optional
	Allow []string `json:"allow,omitzero"`

	// Tunnels forward loopback ports to hosts, for clients that know no proxy, such as database drivers.
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=localPort
	// +optional
	Tunnels []Tunnel `json:"tunnels,omitzero"`

	// Routes, in a Tool, name routes of a ToolPolicy. The tool requests their URLs as it would any other, and the
	// proxy adds their credentials.
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=63
	// +listType=set
	// +optional
	Routes []string `json:"routes,omitzero"`
}

// Tunnel forwards a loopback port of the sandbox to one host and port.
type Tunnel struct {
	// LocalPort is the port on 127.0.0.1 that the tool connects to.
	// +kubebuilder:validation:Minimum=1024
	// +kubebuilder:validation:Maximum=65535
	LocalPort int32 `json:"localPort"`

	// To is the destination, as host:port.
	// +kubebuilder:validation:MaxLength=300
	To string `json:"to"`
}
