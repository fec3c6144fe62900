# Generated from config/default by make generate. DO NOT EDIT.
apiVersion: v1
kind: Namespace
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
    pod-security.kubernetes.io/enforce: restricted
  name: toolcell-system
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolexecutions.toolcell.dev
spec:
  group: toolcell.dev
  names:
    categories:
    - toolcell
    kind: ToolExecution
    listKind: ToolExecutionList
    plural: toolexecutions
    shortNames:
    - tex
    singular: toolexecution
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.toolRef.name
      name: Tool
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.reason
      name: Reason
      type: string
    - jsonPath: .status.exitCode
      name: Exit
      type: integer
    - jsonPath: .status.usage.durationMillis
      name: Millis
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.receipt.start
      name: Start
      priority: 1
      type: string
    - jsonPath: .spec.sessionRef.name
      name: Session
      priority: 1
      type: string
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    - jsonPath: .status.caller
      name: Caller
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ToolExecution is one call of a tool. Toolcell runs it at most once, in a Pod that serves nothing else or
          in the session that it names, and writes the result to its status.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec says what to run. Only cancel and ttlSecondsAfterFinished
              can change.
            properties:
              call:
                default: {}
                description: Call is what this execution brings. Its script, arguments,
                  input, environment and files may total 192 KiB.
                properties:
                  args:
                    description: Args follow the command and the script. No shell
                      reads them.
                    items:
                      maxLength: 131071
                      type: string
                    maxItems: 1024
                    type: array
                    x-kubernetes-list-type: atomic
                  command:
                    description: |-
                      Command, in a session, is a program and its arguments, to run in place of the Tool's command and a script. No
                      shell reads it. With keep: Everything it runs at once, beside any script.
                    items:
                      maxLength: 131071
                      type: string
                    maxItems: 1024
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                  env:
                    description: Env sets environment variables. Nothing in a value
                      is expanded.
                    items:
                      description: EnvVar is an environment variable with a literal
                        value.
                      properties:
                        name:
                          description: Name is the variable's name.
                          maxLength: 255
                          pattern: ^[A-Za-z_][A-Za-z0-9_.-]*$
                          type: string
                        value:
                          description: 'Value is the variable''s value. Default: empty.'
                          maxLength: 130000
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 128
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  files:
                    description: Files are put in the working directory. Those that
                      are uploaded do not count against the 192 KiB.
                    items:
                      description: InputFile is a file or a folder for the working
                        directory. Its content is in text or base64, or else is uploaded.
                      properties:
                        archive:
                          description: |-
                            Archive says that the content is an archive, to be unpacked into a folder of this name. It may hold 50,000 files
                            and folders, and no links.
                          enum:
                          - tar
                          - tar.gz
                          type: string
                        base64:
                          description: Base64 is the content, as standard base64.
                          maxLength: 270000
                          type: string
                        executable:
                          description: 'Executable says whether the file can be executed.
                            Default: true. The files of an archive have their own
                            modes.'
                          type: boolean
                        name:
                          description: Name is a path below the working directory,
                            such as data.csv or in/a.png.
                          maxLength: 255
                          minLength: 1
                          type: string
                          x-kubernetes-validations:
                          - message: must be a relative path such as in/a.png, with
                              no empty, . or .. part
                            rule: '!self.matches(''(^|/)[.]{0,2}(/|$)'')'
                        sha256:
                          description: SHA256 is the hash of the content that will
                            be uploaded, in lower-case hex.
                          maxLength: 64
                          pattern: ^[0-9a-f]{64}$
                          type: string
                        size:
                          description: |-
                            Size is the length in bytes of content that will be uploaded. The execution waits, without a Pod, until each URL in
                            status.uploads has had its PUT.
                          format: int64
                          maximum: 1125899906842624
                          minimum: 0
                          type: integer
                        text:
                          description: Text is the content, as text.
                          maxLength: 196608
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of text and base64, or for an upload
                          size and sha256
                        rule: '(has(self.text) ? 1 : 0) + (has(self.base64) ? 1 :
                          0) + (has(self.size) ? 1 : 0) == 1'
                      - message: an upload needs both size and sha256
                        rule: has(self.size) == has(self.sha256)
                    maxItems: 1000
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  filesFrom:
                    description: |-
                      FilesFrom adds the output files of other executions in this namespace, and waits for them to finish.
                      Of two files with one name, the later execution's wins, and one in files wins over both.
                    items:
                      description: FileSource names an execution whose output files
                        another one starts with.
                      properties:
                        execution:
                          description: Execution is the name of a ToolExecution in
                            this namespace.
                          maxLength: 253
                          pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                          type: string
                      required:
                      - execution
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  input:
                    description: |-
                      Input is any JSON value, written to the tool's stdin. Kubernetes rewrites it: 1.0 becomes 1, very large
                      integers are rounded, and kubectl apply drops nulls. To keep JSON exact, send it as stdin.
                    nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                  outputs:
                    description: |-
                      Outputs are patterns, such as *.png or out/**, for the files to return from the working directory.
                      Default: the new or changed files at its top level that are not hidden. An empty list returns none.
                      No wildcard matches the script, unless the tool has changed it.
                    items:
                      maxLength: 255
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  queueTimeoutSeconds:
                    description: |-
                      QueueTimeoutSeconds bounds the wait for its uploads, in the queue, for the executions in filesFrom, and for its
                      session and its turn there. Default: 3600.
                    format: int32
                    maximum: 604800
                    minimum: 1
                    type: integer
                  script:
                    description: |-
                      Script is saved in the working directory, with LF line ends and no byte order mark. What runs is the command,
                      then that file, then args.
                    maxLength: 196608
                    type: string
                  startTimeoutSeconds:
                    description: |-
                      StartTimeoutSeconds bounds the time from leaving the queue to the tool's start. Stored files have as long again
                      to reach the Pod. Default: 300.
                    format: int32
                    maximum: 86400
                    minimum: 1
                    type: integer
                  stdin:
                    description: Stdin is exact text for the tool's stdin. Set either
                      this or input.
                    maxLength: 196608
                    type: string
                  timeoutSeconds:
                    description: 'TimeoutSeconds bounds the tool''s run, from its
                      start. Default: 30, or the Tool''s, which it can only lower.'
                    format: int32
                    maximum: 86400
                    minimum: 1
                    type: integer
                  workingDir:
                    description: |-
                      WorkingDir, in a session, is the working directory of this call: a folder that exists, absolute or below /work.
                      Its script, files and outputs are there too. Default: /work.
                    maxLength: 1024
                    type: string
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-validations:
                - message: cannot change; create another ToolExecution
                  rule: self == oldSelf || (self != self && oldSelf != oldSelf &&
                    [dyn(self.?script), dyn(self.?command), dyn(self.?workingDir),
                    dyn(self.?args), dyn(self.?stdin), dyn(self.?files), dyn(self.?filesFrom),
                    dyn(self.?outputs), dyn(self.?env), dyn(self.?timeoutSeconds),
                    dyn(self.?startTimeoutSeconds), dyn(self.?queueTimeoutSeconds)]
                    == [dyn(oldSelf.?script), dyn(oldSelf.?command), dyn(oldSelf.?workingDir),
                    dyn(oldSelf.?args), dyn(oldSelf.?stdin), dyn(oldSelf.?files),
                    dyn(oldSelf.?filesFrom), dyn(oldSelf.?outputs), dyn(oldSelf.?env),
                    dyn(oldSelf.?timeoutSeconds), dyn(oldSelf.?startTimeoutSeconds),
                    dyn(oldSelf.?queueTimeoutSeconds)])
                - message: 'script, stdin and files may total 192 KiB; upload a large
                    file: give it size and sha256 in place of its content'
                  rule: '(has(self.script) ? size(self.script) : 0) + (has(self.stdin)
                    ? size(self.stdin) : 0) + (has(self.files) ? self.files.map(f,
                    has(f.text) ? size(f.text) : 0).sum() : 0) <= 196608'
              cancel:
                description: Cancel stops the execution and keeps its output so far.
                  It cannot be unset.
                type: boolean
              sandbox:
                description: Sandbox describes the tool in place. Set either this
                  or toolRef.
                properties:
                  command:
                    description: |-
                      Command is the program to run, with its first arguments. It replaces the image's ENTRYPOINT and CMD;
                      the image's ENV is kept. No shell reads it, and nothing in it is expanded.
                    items:
                      maxLength: 16384
                      type: string
                    maxItems: 64
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                  image:
                    description: Image is the container image. It needs no shell and
                      nothing of Toolcell's.
                    maxLength: 512
                    minLength: 1
                    type: string
                  limits:
                    description: Limits bound what one execution may use.
                    properties:
                      cpu:
                        description: CPU is a number of cores, such as 500m, 0.5 or
                          2. A sandbox has 500m by default.
                        x-kubernetes-preserve-unknown-fields: true
                      disk:
                        description: |-
                          Disk, in a Tool, puts /work on the node's disk, with this size in place of scratch. What it holds is then not memory.
                          A tool that writes more is stopped, a moment later. At least 1Mi; a sandbox has none by default.
                        maxLength: 24
                        type: string
                        x-kubernetes-validations:
                        - messageExpression: self + ' means thousandths of a byte;
                            did you mean ' + self.replace('m', 'Mi') + '?'
                          rule: '!self.matches(''^[0-9]+m$'')'
                        - message: must be a positive size such as 256Mi, 1.5Gi or
                            512M
                          rule: self.matches('^[0-9]+m$') || self.matches('^[0-9]{1,13}([.][0-9]{1,3})?(k|[MGT]|[KMGT]i)?$')
                      memory:
                        description: Memory covers the tool's processes and its scratch
                          files. At least 32Mi; a sandbox has 256Mi by default.
                        maxLength: 24
                        type: string
                        x-kubernetes-validations:
                        - messageExpression: self + ' means thousandths of a byte;
                            did you mean ' + self.replace('m', 'Mi') + '?'
                          rule: '!self.matches(''^[0-9]+m$'')'
                        - message: must be a positive size such as 256Mi, 1.5Gi or
                            512M
                          rule: self.matches('^[0-9]+m$') || self.matches('^[0-9]{1,13}([.][0-9]{1,3})?(k|[MGT]|[KMGT]i)?$')
                      output:
                        description: |-
                          Output is how much of stdout, stderr, displays and file contents, together, is kept in the status. The files
                          come last. At most 1Mi; a sandbox has 256Ki by default.
                        maxLength: 24
                        type: string
                        x-kubernetes-validations:
                        - messageExpression: self + ' means thousandths of a byte;
                            did you mean ' + self.replace('m', 'Mi') + '?'
                          rule: '!self.matches(''^[0-9]+m$'')'
                        - message: must be a positive size such as 256Mi, 1.5Gi or
                            512M
                          rule: self.matches('^[0-9]+m$') || self.matches('^[0-9]{1,13}([.][0-9]{1,3})?(k|[MGT]|[KMGT]i)?$')
                      processes:
                        description: Processes counts processes and threads together.
                          A sandbox has 64 by default.
                        format: int32
                        maximum: 32768
                        minimum: 1
                        type: integer
                      scratch:
                        description: |-
                          Scratch is the size of each of /work, /tmp and /dev/shm. What they hold counts as memory, and can be
                          executed. At least 1Mi; a sandbox has 64Mi by default.
                        maxLength: 24
                        type: string
                        x-kubernetes-validations:
                        - messageExpression: self + ' means thousandths of a byte;
                            did you mean ' + self.replace('m', 'Mi') + '?'
                          rule: '!self.matches(''^[0-9]+m$'')'
                        - message: must be a positive size such as 256Mi, 1.5Gi or
                            512M
                          rule: self.matches('^[0-9]+m$') || self.matches('^[0-9]{1,13}([.][0-9]{1,3})?(k|[MGT]|[KMGT]i)?$')
                    type: object
                  network:
                    description: |-
                      Network opens the network as far as it says. Without it the tool can create no IP socket at all.
                      With it, even empty, the tool has loopback, and the hosts that it lists through the egress proxy.
                    properties:
                      allow:
                        description: |-
                          Allow lists the hosts that the tool may reach through HTTP_PROXY and HTTPS_PROXY: names, wildcards and
                          IP addresses, each with an optional port. No port means 80 and 443. *.example.org matches at any depth,
                          but not example.org itself.
                        items:
                          maxLength: 300
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                      routes:
                        description: |-
                          Routes, in a Tool, name routes of a ToolPolicy. The tool requests their URLs as it would any other, and the
                          proxy adds their credentials.
                        items:
                          maxLength: 63
                          type: string
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: set
                      tunnels:
                        description: Tunnels forward loopback ports to hosts, for
                          clients that know no proxy, such as database drivers.
                        items:
                          description: Tunnel forwards a loopback port of the sandbox
                            to one host and port.
                          properties:
                            localPort:
                              description: LocalPort is the port on 127.0.0.1 that
                                the tool connects to.
                              format: int32
                              maximum: 65535
                              minimum: 1024
                              type: integer
                            to:
                              description: To is the destination, as host:port.
                              maxLength: 300
                              type: string
                          required:
                          - localPort
                          - to
                          type: object
                        maxItems: 16
                        type: array
                        x-kubernetes-list-map-keys:
                        - localPort
                        x-kubernetes-list-type: map
                    type: object
                  runtimeClassName:
                    description: RuntimeClassName selects a container runtime, such
                      as gVisor or Kata Containers.
                    maxLength: 253
                    type: string
                  scratchPaths:
                    description: |-
                      ScratchPaths, in a Tool, are further folders to write in, such as /home/user. Each belongs to the tool's user, starts
                      empty, hides what the image has there, and holds limits.scratch. None can be a system folder.
                    items:
                      maxLength: 255
                      type: string
                    maxItems: 8
                    type: array
                    x-kubernetes-list-type: atomic
                  scriptName:
                    description: |-
                      ScriptName is the file in the working directory that the script is saved as. Default: script.
                      If the call brings a file of that name, the script's name gets the prefix call-.
                    maxLength: 128
                    pattern: ^[A-Za-z0-9_][A-Za-z0-9_.-]*$
                    type: string
                required:
                - command
                - image
                type: object
                x-kubernetes-validations:
                - message: cannot change; create another ToolExecution
                  rule: self == oldSelf
              sessionRef:
                description: SessionRef names a ToolSession of that Tool, in which
                  the call runs. Without it the call gets a fresh Pod.
                properties:
                  name:
                    description: Name is the session's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                    type: string
                  uid:
                    description: UID, if set, must be the session's, so that the call
                      cannot run in a later session of that name.
                    maxLength: 64
                    type: string
                required:
                - name
                type: object
                x-kubernetes-validations:
                - message: cannot change; create another ToolExecution
                  rule: self == oldSelf
              toolRef:
                description: ToolRef names a Tool in this namespace. Set either this
                  or sandbox.
                properties:
                  name:
                    description: Name is the Tool's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
                x-kubernetes-validations:
                - message: cannot change; create another ToolExecution
                  rule: self == oldSelf
              ttlSecondsAfterFinished:
                description: |-
                  TTLSecondsAfterFinished is how long the finished execution is kept. Default: 3600. -1 keeps it for good,
                  which GitOps needs: otherwise the deleted object is created, and run, again.
                format: int32
                minimum: -1
                type: integer
            type: object
            x-kubernetes-validations:
            - message: set exactly one of toolRef and sandbox
              rule: has(self.toolRef) != has(self.sandbox)
            - message: toolRef and sandbox cannot change; create another ToolExecution
              rule: has(self.toolRef) == has(oldSelf.toolRef)
            - fieldPath: .cancel
              message: a cancellation cannot be undone; create another ToolExecution
              rule: '!(has(oldSelf.cancel) && oldSelf.cancel) || (has(self.cancel)
                && self.cancel)'
            - message: sessionRef cannot change; create another ToolExecution
              rule: has(self.sessionRef) == has(oldSelf.sessionRef)
            - fieldPath: .sessionRef
              message: a call in a session needs toolRef, with the session's Tool
              rule: '!has(self.sessionRef) || has(self.toolRef)'
          status:
            description: Status holds the progress, and then the result.
            properties:
              admissionTime:
                description: AdmissionTime is when the execution left the queue.
                format: date-time
                type: string
              caller:
                description: |-
                  Caller is the user who created the execution, also if it never ran. It is the annotation toolcell.dev/caller, and
                  is absent unless admission has checked that.
                type: string
              completionTime:
                description: CompletionTime is when the execution finished.
                format: date-time
                type: string
              conditions:
                description: |-
                  Conditions are Started, Finished and Succeeded. Once finished, Started=False means that the code never
                  ran, so a retry is safe, and Started=Unknown that it may have.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              displays:
                description: |-
                  Displays are what a kernel's cell showed, in order, with the value of its last expression last. At most 100
                  are listed.
                items:
                  description: 'Display is something that a cell showed: an argument
                    of display, a figure, or the value of its last expression.'
                  properties:
                    base64:
                      description: Base64 is that form. It is absent when it did not
                        fit in limits.output. Go clients hold it decoded.
                      format: byte
                      type: string
                    mediaType:
                      description: |-
                        MediaType is that of the value's richer form, if it has one: image/png, image/jpeg, image/gif, image/svg+xml,
                        text/html, text/markdown, text/latex, application/json or application/pdf.
                      type: string
                    result:
                      description: Result says that this is the value of the cell's
                        last expression.
                      type: boolean
                    size:
                      description: Size is the length of that form in bytes.
                      format: int64
                      type: integer
                    text:
                      description: Text is the value as plain text.
                      type: string
                    truncated:
                      description: Truncated says that the middle of the text was
                        left out. A line in its place says so.
                      type: boolean
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              displaysOmitted:
                description: DisplaysOmitted counts the displays that are not listed.
                format: int64
                type: integer
              egress:
                description: Egress tallies the tool's traffic by destination. At
                  most 50 are listed.
                items:
                  description: Egress tallies the requests to one destination that
                    met one decision.
                  properties:
                    bytesReceived:
                      description: BytesReceived counts what the tool received.
                      format: int64
                      type: integer
                    bytesSent:
                      description: BytesSent counts what the tool sent.
                      format: int64
                      type: integer
                    cut:
                      description: Cut counts those that the proxy allowed and ended
                        later, as for its limit on bytes. The message says why.
                      format: int64
                      type: integer
                    decision:
                      description: Decision is Allowed, Denied, or Failed for an allowed
                        destination that could not be reached.
                      type: string
                    host:
                      description: Host is the name or address that the tool asked
                        for.
                      type: string
                    method:
                      description: Method is the requests' HTTP method, on a host
                        that has a route.
                      type: string
                    port:
                      description: Port is the port that it asked for.
                      format: int32
                      type: integer
                    requests:
                      description: Requests counts HTTP requests and tunnelled connections.
                      format: int64
                      type: integer
                    route:
                      description: Route is the route that covers the requests' paths,
                        if one does.
                      type: string
                  required:
                  - bytesReceived
                  - bytesSent
                  - decision
                  - host
                  - port
                  - requests
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              egressOmitted:
                description: EgressOmitted counts the requests to destinations that
                  are not listed.
                format: int64
                type: integer
              error:
                description: Error is the exception that ended a kernel's cell.
                properties:
                  name:
                    description: Name is the exception's class, such as KeyError.
                    type: string
                  traceback:
                    description: Traceback is what Python prints for it, which is
                      on stderr too. The middle of a long one is left out.
                    type: string
                  value:
                    description: Value is its message.
                    type: string
                required:
                - name
                type: object
              exitCode:
                description: ExitCode is the tool's exit code, or 128 plus the signal
                  that ended it.
                format: int32
                type: integer
              files:
                description: Files are the output files, by name. At most 1,000 are
                  listed, or 100 without a store.
                items:
                  description: OutputFile is a file that the tool left in its working
                    directory.
                  properties:
                    base64:
                      description: |-
                        Base64 is the content. It is absent when the file is empty, or did not fit in limits.output.
                        Go clients hold it decoded.
                      format: byte
                      type: string
                    executable:
                      description: |-
                        Executable says whether the file's owner could execute it. filesFrom keeps that, and takes a file without
                        this field for executable.
                      type: boolean
                    mediaType:
                      description: MediaType is guessed from the content and the name.
                      type: string
                    name:
                      description: Name is the path below the working directory.
                      type: string
                    notStored:
                      description: |-
                        NotStored says why content that did not fit has no URL either: TooLarge, StoreUnavailable, StoreFull, Changed or
                        Lost. The status's message has the particulars.
                      type: string
                    sha256:
                      description: SHA256 is the hash of the content, in hex.
                      type: string
                    size:
                      description: Size is the file's length in bytes.
                      format: int64
                      type: integer
                    url:
                      description: |-
                        URL is a path on the API server that serves content which did not fit, for as long as the execution exists.
                        Whoever has it, and any identity in the cluster, can read the file.
                      type: string
                  required:
                  - name
                  - sha256
                  - size
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              filesOmitted:
                description: FilesOmitted counts the output files that are not listed.
                format: int64
                type: integer
              kernelRestarted:
                description: |-
                  KernelRestarted says that the session's kernel died or had to be killed, during this call or since the cell before.
                  Its variables are gone, and its files are not. The message says when it happened.
                type: boolean
              message:
                description: Message gives the cause, and what to change.
                type: string
              phase:
                description: Phase is Pending, Running, Succeeded or Failed.
                enum:
                - Pending
                - Running
                - Succeeded
                - Failed
                type: string
              reason:
                description: |-
                  Reason is one word for why the execution is in its phase, such as Completed or TimedOut.
                  Later versions may add reasons.
                type: string
              receipt:
                description: Receipt records where, and under which terms, the call
                  ran.
                properties:
                  caller:
                    description: Caller is the user who made the call or opened the
                      session, as in status.caller.
                    type: string
                  containerID:
                    description: ContainerID is the runtime's name for the container.
                    type: string
                  hadSecret:
                    description: |-
                      HadSecret says whether the tool ran with a Secret in its environment, in which case its stderr is not for a
                      model to see. It is absent from a receipt that a manager wrote before this field existed.
                    type: boolean
                  imageID:
                    description: ImageID is the image that the runtime resolved.
                    type: string
                  inputSHA256:
                    description: InputSHA256 is the hash of spec.call as canonical
                      JSON (RFC 8785).
                    type: string
                  keep:
                    description: Keep is what that session kept between its calls.
                    type: string
                  kubeletCheckWaived:
                    description: KubeletCheckWaived says that the seal check left
                      out the node's kubelet port, by the manager's setting.
                    type: boolean
                  limits:
                    description: Limits are the limits that were in force.
                    properties:
                      cpu:
                        description: CPU is a number of cores, such as 500m, 0.5 or
                          2. A sandbox has 500m by default.
                        x-kubernetes-preserve-unknown-fields: true
                      disk:
                        description: |-
                          Disk, in a Tool, puts /work on the node's disk, with this size in place of scratch. What it holds is then not memory.
                          A tool that writes more is stopped, a moment later. At least 1Mi; a sandbox has none by default.
                        maxLength: 24
                        type: string
                        x-kubernetes-validations:
                        - messageExpression: self + ' means thousandths of a byte;
                            did you mean ' + self.replace('m', 'Mi') + '?'
                          rule: '!self.matches(''^[0-9]+m$'')'
                        - message: must be a positive size such as 256Mi, 1.5Gi or
                            512M
                          rule: self.matches('^[0-9]+m$') || self.matches('^[0-9]{1,13}([.][0-9]{1,3})?(k|[MGT]|[KMGT]i)?$')
                      memory:
                        description: Memory covers the tool's processes and its scratch
                          files. At least 32Mi; a sandbox has 256Mi by default.
                        maxLength: 24
                        type: string
                        x-kubernetes-validations:
                        - messageExpression: self + ' means thousandths of a byte;
                            did you mean ' + self.replace('m', 'Mi') + '?'
                          rule: '!self.matches(''^[0-9]+m$'')'
                        - message: must be a positive size such as 256Mi, 1.5Gi or
                            512M
                          rule: self.matches('^[0-9]+m$') || self.matches('^[0-9]{1,13}([.][0-9]{1,3})?(k|[MGT]|[KMGT]i)?$')
                      output:
                        description: |-
                          Output is how much of stdout, stderr, displays and file contents, together, is kept in the status. The files
                          come last. At most 1Mi; a sandbox has 256Ki by default.
                        maxLength: 24
                        type: string
                        x-kubernetes-validations:
                        - messageExpression: self + ' means thousandths of a byte;
                            did you mean ' + self.replace('m', 'Mi') + '?'
                          rule: '!self.matches(''^[0-9]+m$'')'
                        - message: must be a positive size such as 256Mi, 1.5Gi or
                            512M
                          rule: self.matches('^[0-9]+m$') || self.matches('^[0-9]{1,13}([.][0-9]{1,3})?(k|[MGT]|[KMGT]i)?$')
                      processes:
                        description: Processes counts processes and threads together.
                          A sandbox has 64 by default.
                        format: int32
                        maximum: 32768
                        minimum: 1
                        type: integer
                      scratch:
                        description: |-
                          Scratch is the size of each of /work, /tmp and /dev/shm. What they hold counts as memory, and can be
                          executed. At least 1Mi; a sandbox has 64Mi by default.
                        maxLength: 24
                        type: string
                        x-kubernetes-validations:
                        - messageExpression: self + ' means thousandths of a byte;
                            did you mean ' + self.replace('m', 'Mi') + '?'
                          rule: '!self.matches(''^[0-9]+m$'')'
                        - message: must be a positive size such as 256Mi, 1.5Gi or
                            512M
                          rule: self.matches('^[0-9]+m$') || self.matches('^[0-9]{1,13}([.][0-9]{1,3})?(k|[MGT]|[KMGT]i)?$')
                    type: object
                  network:
                    description: |-
                      Network is SocketsDenied for a tool without IP sockets, and PolicyVerified for one whose
                      NetworkPolicy was seen to hold.
                    type: string
                  nodeName:
                    description: NodeName is the node that the Pod ran on.
                    type: string
                  planSHA256:
                    description: 'PlanSHA256 covers all that decided the run: the
                      call, inherited files, the sandbox and the Tool''s code.'
                    type: string
                  podName:
                    description: PodName is the Pod that served this execution or
                      its session, and no other.
                    type: string
                  podUID:
                    description: PodUID is that Pod's UID.
                    type: string
                  runnerInstance:
                    description: RunnerInstance identifies the one process that could
                      accept the call.
                    type: string
                  runtimeClassName:
                    description: RuntimeClassName is the Pod's runtime class.
                    type: string
                  sessionUID:
                    description: SessionUID is the session that the call shared its
                      Pod with.
                    type: string
                  start:
                    description: Start is Warm if the Pod came from the Tool's pool,
                      and otherwise Cold. For a call in a session it is Session.
                    type: string
                  timeoutSeconds:
                    description: TimeoutSeconds is the timeout that was in force.
                    format: int32
                    type: integer
                  toolGeneration:
                    description: ToolGeneration is the version of the Tool that ran.
                    format: int64
                    type: integer
                required:
                - containerID
                - imageID
                - inputSHA256
                - limits
                - network
                - nodeName
                - planSHA256
                - podName
                - podUID
                - runnerInstance
                - start
                - timeoutSeconds
                type: object
              sequence:
                description: Sequence orders the calls of one session that were created
                  in the same second. It grows, with gaps.
                format: int64
                type: integer
              sessionEnded:
                description: SessionEnded says that the call's session was absent,
                  had ended, or ended during the call. Its state is gone.
                type: boolean
              startTime:
                description: StartTime is when the call was handed to its Pod.
                format: date-time
                type: string
              stderr:
                description: Stderr is what was kept of the tool's standard error,
                  as text. While the tool runs, it holds the beginning.
                type: string
              stderrBase64:
                description: StderrBase64 is the exact bytes kept. It is set only
                  when they had to be altered to be text.
                format: byte
                type: string
              stderrBytes:
                description: StderrBytes counts all that the tool wrote to stderr,
                  kept or not. It is set at the finish.
                format: int64
                type: integer
              stderrHeadBytes:
                description: StderrHeadBytes is, when truncated, how many of the kept
                  bytes come before the cut.
                format: int64
                type: integer
              stderrTail:
                description: StderrTail is, while the tool runs, the most recent of
                  what stderr holds beyond that beginning.
                properties:
                  base64:
                    description: Base64 is the exact bytes. It is set only when they
                      had to be altered to be text.
                    format: byte
                    type: string
                  offset:
                    description: Offset counts the bytes of the stream that come before
                      these.
                    format: int64
                    type: integer
                  text:
                    description: Text is at most 16 KiB of the stream.
                    type: string
                required:
                - offset
                - text
                type: object
              stderrTruncated:
                description: StderrTruncated says that only the head and the tail
                  were kept.
                type: boolean
              stderrURL:
                description: |-
                  StderrURL, when truncated, is a path on the API server that serves the whole stream. It is absent without a store,
                  or for a cause that the message gives.
                type: string
              stdout:
                description: Stdout is what was kept of the tool's standard output,
                  as text. While the tool runs, it holds the beginning.
                type: string
              stdoutBase64:
                description: StdoutBase64 is the exact bytes kept. It is set only
                  when they had to be altered to be text.
                format: byte
                type: string
              stdoutBytes:
                description: StdoutBytes counts all that the tool wrote to stdout,
                  kept or not. It is set at the finish.
                format: int64
                type: integer
              stdoutHeadBytes:
                description: StdoutHeadBytes is, when truncated, how many of the kept
                  bytes come before the cut.
                format: int64
                type: integer
              stdoutTail:
                description: StdoutTail is, while the tool runs, the most recent of
                  what stdout holds beyond that beginning.
                properties:
                  base64:
                    description: Base64 is the exact bytes. It is set only when they
                      had to be altered to be text.
                    format: byte
                    type: string
                  offset:
                    description: Offset counts the bytes of the stream that come before
                      these.
                    format: int64
                    type: integer
                  text:
                    description: Text is at most 16 KiB of the stream.
                    type: string
                required:
                - offset
                - text
                type: object
              stdoutTruncated:
                description: StdoutTruncated says that only the head and the tail
                  were kept.
                type: boolean
              stdoutURL:
                description: |-
                  StdoutURL, when truncated, is a path on the API server that serves the whole stream. It is absent without a store,
                  or for a cause that the message gives.
                type: string
              terms:
                description: |-
                  Terms is the manager's copy of what it committed to, so that a change to the Tool cannot affect a
                  running call. It is removed at the finish. Its format is private.
                type: string
              unlistedFiles:
                description: UnlistedFiles holds output files that are not listed.
                  If its count is that of filesOmitted, it holds them all.
                properties:
                  count:
                    description: Count is how many files it holds.
                    format: int64
                    type: integer
                  sha256:
                    description: SHA256 is the hash of the archive, in hex.
                    type: string
                  size:
                    description: Size is the archive's length in bytes.
                    format: int64
                    type: integer
                  url:
                    description: URL is as a file's.
                    type: string
                required:
                - count
                - sha256
                - size
                - url
                type: object
              uploads:
                description: Uploads, while the execution waits for them, say where
                  to send the files that the call gave no content for.
                items:
                  description: Upload is where to send the content of one of the call's
                    files.
                  properties:
                    name:
                      description: Name is the file's.
                      type: string
                    url:
                      description: URL is a path on the API server that takes a PUT
                        of exactly that content, until queueTimeoutSeconds have passed.
                      type: string
                  required:
                  - name
                  - url
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              usage:
                description: Usage is what the tool consumed.
                properties:
                  cpuMillis:
                    description: CPUMillis is the CPU time of the tool and its descendants.
                      In a session, it is that of all that ran during the call.
                    format: int64
                    type: integer
                  durationMillis:
                    description: |-
                      DurationMillis is the time from the tool's start to its end. With a kernel or prestart, this and cpuMillis
                      count from the call's arrival.
                    format: int64
                    type: integer
                  incomplete:
                    description: |-
                      Incomplete says that the whole container was killed for its memory. The tool then took at least these times,
                      and the peak is its limit.
                    type: boolean
                  peakMemoryBytes:
                    description: |-
                      PeakMemoryBytes is the most memory that the container held, scratch files included. gVisor does not tell it,
                      so there it is absent unless the limit was reached. In a session, it is the most since the Pod started.
                    format: int64
                    type: integer
                required:
                - cpuMillis
                - durationMillis
                type: object
            type: object
            x-kubernetes-map-type: atomic
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .status.phase
    - jsonPath: .spec.toolRef.name
    - jsonPath: .spec.sessionRef.name
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolpolicies.toolcell.dev
spec:
  group: toolcell.dev
  names:
    categories:
    - toolcell
    kind: ToolPolicy
    listKind: ToolPolicyList
    plural: toolpolicies
    singular: toolpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.inline
      name: Inline
      type: string
    - jsonPath: .spec.maxConcurrent
      name: Concurrent
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ToolPolicy bounds the executions, sessions and Tools of the namespaces that it selects. Every policy that selects a
          namespace must pass.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec holds the bounds. A change applies to calls that have
              not started.
            properties:
              egress:
                description: Egress grants the hosts and routes that sandboxes may
                  list. With no grant in any policy, they may list none.
                properties:
                  hosts:
                    description: |-
                      Hosts must cover every entry of a sandbox's allow and tunnels. They are written as allow is: no port means
                      80 and 443. A bare * is any host and any port. Without hosts, the policy neither grants nor bounds them.
                    items:
                      maxLength: 300
                      type: string
                    maxItems: 256
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                  privateCIDRs:
                    description: |-
                      PrivateCIDRs are the non-public addresses that those hosts and routes may resolve to. Loopback, link-local and
                      cloud metadata addresses are refused whatever this says.
                    items:
                      maxLength: 49
                      type: string
                      x-kubernetes-validations:
                      - message: must be an address range such as 10.20.0.0/24
                        rule: isCIDR(self)
                    maxItems: 64
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                  routes:
                    description: Routes are the APIs that the namespace's Tools may
                      name in sandbox.network.routes. No policy's hosts bound them.
                    items:
                      description: |-
                        Route opens some paths and methods of one origin, and nothing else there. The egress proxy adds its credential to
                        each request, so the tool never holds it.
                      properties:
                        caBundle:
                          description: CABundle holds the PEM certificates that the
                            origin's must chain to, in place of Mozilla's roots.
                          maxLength: 16384
                          type: string
                        credential:
                          description: Credential is added to each request. Without
                            one, the route is a rule on paths and methods.
                          properties:
                            header:
                              description: 'Header is the header''s name. Default:
                                Authorization.'
                              maxLength: 128
                              type: string
                            prefix:
                              description: Prefix goes before the value, such as "Bearer
                                ", with its space.
                              maxLength: 128
                              type: string
                            secretKeyRef:
                              description: |-
                                SecretKeyRef names a Secret in Toolcell's own namespace. White space around the value is dropped, and a change
                                applies to the next call.
                              properties:
                                key:
                                  description: Key is the key in its data.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                                name:
                                  description: Name is the Secret's.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                            username:
                              description: Username makes it basic authentication,
                                with the value as the password.
                              maxLength: 256
                              type: string
                          required:
                          - secretKeyRef
                          type: object
                          x-kubernetes-validations:
                          - message: username makes the prefix Basic; set one of the
                              two
                            rule: '!has(self.username) || !has(self.prefix)'
                        methods:
                          description: 'Methods are the HTTP methods that may be used,
                            in capitals. Default: GET and HEAD. TRACE and CONNECT
                            are refused.'
                          items:
                            maxLength: 16
                            pattern: ^[A-Z]+$
                            type: string
                          maxItems: 16
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: atomic
                        name:
                          description: Name is what a Tool lists in sandbox.network.routes.
                          maxLength: 63
                          pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?$
                          type: string
                        url:
                          description: |-
                            URL is the scheme, host, port and path prefix, such as https://api.example.com/v1/. The prefix covers whole
                            segments: /v1 covers /v1 and /v1/a, and not /v10. With http://, a credential goes only to privateCIDRs.
                          maxLength: 1024
                          type: string
                          x-kubernetes-validations:
                          - message: must begin with https:// or http://
                            rule: self.startsWith('https://') || self.startsWith('http://')
                      required:
                      - name
                      - url
                      type: object
                    maxItems: 64
                    minItems: 1
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                type: object
                x-kubernetes-validations:
                - message: set hosts, routes or both
                  rule: has(self.hosts) || has(self.routes)
              files:
                description: Files changes the limits on large files.
                properties:
                  maxCallSize:
                    description: 'MaxCallSize bounds all that one call brings, and
                      likewise all that it returns. Default: 2Gi.'
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - messageExpression: self + ' means thousandths of a byte; did
                        you mean ' + self.replace('m', 'Mi') + '?'
                      rule: '!self.matches(''^[0-9]+m$'')'
                    - message: must be a positive size such as 256Mi, 1.5Gi or 512M
                      rule: self.matches('^[0-9]+m$') || self.matches('^[0-9]{1,13}([.][0-9]{1,3})?(k|[MGT]|[KMGT]i)?$')
                  maxCount:
                    description: |-
                      MaxCount bounds the uploads of one call, and the output files that it stores one by one. An archive counts once.
                      Default: 1000.
                    format: int32
                    maximum: 1000
                    minimum: 1
                    type: integer
                  maxFileSize:
                    description: 'MaxFileSize bounds one file, and one stream. Default:
                      1Gi.'
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - messageExpression: self + ' means thousandths of a byte; did
                        you mean ' + self.replace('m', 'Mi') + '?'
                      rule: '!self.matches(''^[0-9]+m$'')'
                    - message: must be a positive size such as 256Mi, 1.5Gi or 512M
                      rule: self.matches('^[0-9]+m$') || self.matches('^[0-9]{1,13}([.][0-9]{1,3})?(k|[MGT]|[KMGT]i)?$')
                  namespaceQuota:
                    description: 'NamespaceQuota bounds what each namespace has in
                      the store at once. Default: 8Gi.'
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - messageExpression: self + ' means thousandths of a byte; did
                        you mean ' + self.replace('m', 'Mi') + '?'
                      rule: '!self.matches(''^[0-9]+m$'')'
                    - message: must be a positive size such as 256Mi, 1.5Gi or 512M
                      rule: self.matches('^[0-9]+m$') || self.matches('^[0-9]{1,13}([.][0-9]{1,3})?(k|[MGT]|[KMGT]i)?$')
                type: object
              images:
                description: |-
                  Images are patterns, one of which the image must match, such as registry.example.com/tools/* or python:3.*.
                  Both sides are normalised as a container runtime would. A pattern without a tag or digest matches any.
                items:
                  maxLength: 512
                  type: string
                maxItems: 256
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
              inline:
                description: 'Inline is Denied to admit only calls of registered Tools.
                  Default: Allowed.'
                enum:
                - Allowed
                - Denied
                type: string
              maxConcurrent:
                description: MaxConcurrent is how many executions of each namespace
                  may hold a Pod at once. The rest queue, oldest first.
                format: int32
                maximum: 1000000
                minimum: 1
                type: integer
              maxLimits:
                description: MaxLimits are the highest limits that a sandbox may set.
                  A default above one of them is lowered to it.
                properties:
                  cpu:
                    description: CPU is a number of cores, such as 500m, 0.5 or 2.
                      A sandbox has 500m by default.
                    x-kubernetes-preserve-unknown-fields: true
                  disk:
                    description: |-
                      Disk, in a Tool, puts /work on the node's disk, with this size in place of scratch. What it holds is then not memory.
                      A tool that writes more is stopped, a moment later. At least 1Mi; a sandbox has none by default.
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - messageExpression: self + ' means thousandths of a byte; did
                        you mean ' + self.replace('m', 'Mi') + '?'
                      rule: '!self.matches(''^[0-9]+m$'')'
                    - message: must be a positive size such as 256Mi, 1.5Gi or 512M
                      rule: self.matches('^[0-9]+m$') || self.matches('^[0-9]{1,13}([.][0-9]{1,3})?(k|[MGT]|[KMGT]i)?$')
                  memory:
                    description: Memory covers the tool's processes and its scratch
                      files. At least 32Mi; a sandbox has 256Mi by default.
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - messageExpression: self + ' means thousandths of a byte; did
                        you mean ' + self.replace('m', 'Mi') + '?'
                      rule: '!self.matches(''^[0-9]+m$'')'
                    - message: must be a positive size such as 256Mi, 1.5Gi or 512M
                      rule: self.matches('^[0-9]+m$') || self.matches('^[0-9]{1,13}([.][0-9]{1,3})?(k|[MGT]|[KMGT]i)?$')
                  output:
                    description: |-
                      Output is how much of stdout, stderr, displays and file contents, together, is kept in the status. The files
                      come last. At most 1Mi; a sandbox has 256Ki by default.
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - messageExpression: self + ' means thousandths of a byte; did
                        you mean ' + self.replace('m', 'Mi') + '?'
                      rule: '!self.matches(''^[0-9]+m$'')'
                    - message: must be a positive size such as 256Mi, 1.5Gi or 512M
                      rule: self.matches('^[0-9]+m$') || self.matches('^[0-9]{1,13}([.][0-9]{1,3})?(k|[MGT]|[KMGT]i)?$')
                  processes:
                    description: Processes counts processes and threads together.
                      A sandbox has 64 by default.
                    format: int32
                    maximum: 32768
                    minimum: 1
                    type: integer
                  scratch:
                    description: |-
                      Scratch is the size of each of /work, /tmp and /dev/shm. What they hold counts as memory, and can be
                      executed. At least 1Mi; a sandbox has 64Mi by default.
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - messageExpression: self + ' means thousandths of a byte; did
                        you mean ' + self.replace('m', 'Mi') + '?'
                      rule: '!self.matches(''^[0-9]+m$'')'
                    - message: must be a positive size such as 256Mi, 1.5Gi or 512M
                      rule: self.matches('^[0-9]+m$') || self.matches('^[0-9]{1,13}([.][0-9]{1,3})?(k|[MGT]|[KMGT]i)?$')
                type: object
              maxSessionSeconds:
                description: MaxSessionSeconds is the longest that a session may last.
                  Lowering it shortens those that are open.
                format: int32
                minimum: 1
                type: integer
              maxSessions:
                description: |-
                  MaxSessions is how many sessions of each namespace may hold a Pod at once. The rest queue, oldest first, and 0
                  refuses all. Neither sessions nor their calls count against maxConcurrent.
                format: int32
                maximum: 1000000
                minimum: 0
                type: integer
              maxTimeoutSeconds:
                description: MaxTimeoutSeconds is the longest timeout. The default
                  of 30 is lowered to it.
                format: int32
                minimum: 1
                type: integer
              maxWarm:
                description: MaxWarm is the most warm Pods that each Tool may keep.
                format: int32
                minimum: 0
                type: integer
              namespaceSelector:
                description: NamespaceSelector chooses the namespaces. Absent or empty,
                  it chooses all.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-validations:
                - message: an operator must be In, NotIn, Exists or DoesNotExist
                  rule: '!has(self.matchExpressions) || self.matchExpressions.all(e,
                    e.operator in [''In'', ''NotIn'', ''Exists'', ''DoesNotExist''])'
              requireDigest:
                description: RequireDigest admits only images that are pinned by digest.
                type: boolean
              runtimeClassNames:
                description: RuntimeClassNames are the runtime classes, one of which
                  a sandbox must name.
                items:
                  maxLength: 253
                  type: string
                maxItems: 32
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
              seccompProfiles:
                description: SeccompProfiles grants the Localhost profiles that a
                  Tool may name. With no grant in any policy, it may name none.
                items:
                  maxLength: 255
                  type: string
                maxItems: 32
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    app.kubernetes.io/part-of: toolcell
  name: tools.toolcell.dev
spec:
  group: toolcell.dev
  names:
    categories:
    - toolcell
    kind: Tool
    listKind: ToolList
    plural: tools
    singular: tool
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.warmReady
      name: Warm
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.sandbox.image
      name: Image
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Tool is a tool that an administrator defines once, and that executions
          in its namespace call by name.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec defines the tool. A change applies to calls that have
              not started.
            properties:
              description:
                description: Description tells a model what the tool does, and when
                  to use it.
                maxLength: 8192
                type: string
              env:
                description: Env sets environment variables for every call. Nothing
                  in a value is expanded.
                items:
                  description: ToolEnvVar is an environment variable, with a literal
                    value or one from a Secret.
                  properties:
                    name:
                      description: Name is the variable's name.
                      maxLength: 255
                      pattern: ^[A-Za-z_][A-Za-z0-9_.-]*$
                      type: string
                    value:
                      description: Value is the variable's value. Whoever can read
                        the Tool can read it.
                      maxLength: 16384
                      type: string
                    valueFrom:
                      description: ValueFrom takes the value from a Secret. It needs
                        a Function with an inputSchema.
                      properties:
                        secretKeyRef:
                          description: |-
                            SecretKeyRef names a key of a Secret in the Tool's namespace. The kubelet reads it as the Pod starts; the
                            manager never does.
                          properties:
                            key:
                              description: The key of the secret to select from.  Must
                                be a valid secret key.
                              type: string
                            name:
                              default: ""
                              description: |-
                                Name of the referent.
                                This field is effectively required, but due to backwards compatibility is
                                allowed to be empty. Instances of this type with an empty value here are
                                almost certainly wrong.
                                More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                              type: string
                            optional:
                              description: Specify whether the Secret or its key must
                                be defined
                              type: boolean
                          required:
                          - key
                          type: object
                          x-kubernetes-map-type: atomic
                      required:
                      - secretKeyRef
                      type: object
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: set either value or valueFrom
                    rule: '!(has(self.value) && has(self.valueFrom))'
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              inputSchema:
                description: InputSchema is a JSON Schema, of at most 64 KiB, that
                  each call's input must fit. It fills in no defaults.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              kernel:
                description: |-
                  Kernel, in an Interpreter, starts Python and imports modules ahead of each call. The call's script then runs as
                  a notebook cell, whose figures and last expression are returned in status.displays.
                properties:
                  language:
                    default: Python
                    description: Language is Python. The sandbox's command must start
                      Python 3.9 or later.
                    enum:
                    - Python
                    type: string
                  preload:
                    description: |-
                      Preload lists the modules to import ahead of the call, such as numpy or matplotlib.pyplot. A cell still needs
                      its own import statements, which then take no time.
                    items:
                      maxLength: 255
                      pattern: ^[A-Za-z_][A-Za-z0-9_]*(\.[A-Za-z0-9_]+)*$
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              outputSchema:
                description: OutputSchema is a JSON Schema, of at most 64 KiB. With
                  it, stdout must be one JSON value that fits.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              pod:
                description: Pod holds settings of the Pod that only a Tool may choose.
                properties:
                  data:
                    description: Data mounts volumes, read-only.
                    items:
                      description: DataVolume is a volume that a tool can read.
                      properties:
                        configMap:
                          description: ConfigMap names a ConfigMap in the Tool's namespace.
                            Each key becomes a file.
                          properties:
                            name:
                              description: Name is the ConfigMap's name.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                        mountPath:
                          description: MountPath is the directory that it appears
                            at, such as /data. It cannot be in /work, /tmp, /dev,
                            /proc or /sys.
                          maxLength: 255
                          type: string
                        persistentVolumeClaim:
                          description: PersistentVolumeClaim names a claim in the
                            Tool's namespace.
                          properties:
                            claimName:
                              description: ClaimName is the claim's name.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - claimName
                          type: object
                      required:
                      - mountPath
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of persistentVolumeClaim and configMap
                        rule: has(self.persistentVolumeClaim) != has(self.configMap)
                    maxItems: 16
                    type: array
                    x-kubernetes-list-map-keys:
                    - mountPath
                    x-kubernetes-list-type: map
                  imagePullSecrets:
                    description: ImagePullSecrets name Secrets that the kubelet pulls
                      the image with.
                    items:
                      description: |-
                        LocalObjectReference contains enough information to let you locate the
                        referenced object inside the same namespace.
                      properties:
                        name:
                          default: ""
                          description: |-
                            Name of the referent.
                            This field is effectively required, but due to backwards compatibility is
                            allowed to be empty. Instances of this type with an empty value here are
                            almost certainly wrong.
                            More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                          type: string
                      type: object
                      x-kubernetes-map-type: atomic
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: NodeSelector limits the Pods to nodes with these
                      labels.
                    maxProperties: 32
                    type: object
                  priorityClassName:
                    description: PriorityClassName sets the Pods' priority.
                    maxLength: 253
                    type: string
                  requests:
                    description: 'Requests replace what the scheduler reserves: by
                      default all of the memory limit, and a tenth of the CPU limit.'
                    properties:
                      cpu:
                        description: CPU is a number of cores, such as 100m or 0.5.
                        x-kubernetes-preserve-unknown-fields: true
                      memory:
                        description: Memory is a size such as 128Mi.
                        maxLength: 24
                        type: string
                        x-kubernetes-validations:
                        - messageExpression: self + ' means thousandths of a byte;
                            did you mean ' + self.replace('m', 'Mi') + '?'
                          rule: '!self.matches(''^[0-9]+m$'')'
                        - message: must be a positive size such as 256Mi, 1.5Gi or
                            512M
                          rule: self.matches('^[0-9]+m$') || self.matches('^[0-9]{1,13}([.][0-9]{1,3})?(k|[MGT]|[KMGT]i)?$')
                    type: object
                  runAsUser:
                    description: |-
                      RunAsUser fixes the UID and GID, for an image or data that needs one. Linux counts processes per UID, so Pods
                      that have it share limits.processes on a node, unless the manager runs with --user-namespaces.
                      The user's name is toolcell, whatever the image calls that UID.
                    format: int64
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  seccompProfile:
                    description: |-
                      SeccompProfile replaces the runtime's default profile with one on the node, which a ToolPolicy must name.
                      The runner's own filter is still added.
                    properties:
                      localhostProfile:
                        description: LocalhostProfile is the profile's path below
                          the kubelet's seccomp directory.
                        maxLength: 255
                        minLength: 1
                        type: string
                      type:
                        default: Localhost
                        description: Type is Localhost.
                        enum:
                        - Localhost
                        type: string
                    required:
                    - localhostProfile
                    type: object
                  tolerations:
                    description: Tolerations let the Pods onto tainted nodes.
                    items:
                      description: |-
                        The pod this Toleration is attached to tolerates any taint that matches
                        the triple <key,value,effect> using the matching operator <operator>.
                      properties:
                        effect:
                          description: |-
                            Effect indicates the taint effect to match. Empty means match all taint effects.
                            When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                          type: string
                        key:
                          description: |-
                            Key is the taint key that the toleration applies to. Empty means match all taint keys.
                            If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                          type: string
                        operator:
                          description: |-
                            Operator represents a key's relationship to the value.
                            Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                            Exists is equivalent to wildcard for value, so that a pod can
                            tolerate all taints of a particular category.
                            Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                          type: string
                        tolerationSeconds:
                          description: |-
                            TolerationSeconds represents the period of time the toleration (which must be
                            of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                            it is not set, which means tolerate the taint forever (do not evict). Zero and
                            negative values will be treated as 0 (evict immediately) by the system.
                          format: int64
                          type: integer
                        value:
                          description: |-
                            Value is the taint value the toleration matches to.
                            If the operator is Exists, the value should be empty, otherwise just a regular string.
                          type: string
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              prestart:
                description: |-
                  Prestart, in a Function, starts the process ahead of each call. It runs until it reads stdin, where the call's
                  input arrives. It can reach no host before that.
                type: boolean
              sandbox:
                description: Sandbox is where each call runs.
                properties:
                  command:
                    description: |-
                      Command is the program to run, with its first arguments. It replaces the image's ENTRYPOINT and CMD;
                      the image's ENV is kept. No shell reads it, and nothing in it is expanded.
                    items:
                      maxLength: 16384
                      type: string
                    maxItems: 64
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                  image:
                    description: Image is the container image. It needs no shell and
                      nothing of Toolcell's.
                    maxLength: 512
                    minLength: 1
                    type: string
                  limits:
                    description: Limits bound what one execution may use.
                    properties:
                      cpu:
                        description: CPU is a number of cores, such as 500m, 0.5 or
                          2. A sandbox has 500m by default.
                        x-kubernetes-preserve-unknown-fields: true
                      disk:
                        description: |-
                          Disk, in a Tool, puts /work on the node's disk, with this size in place of scratch. What it holds is then not memory.
                          A tool that writes more is stopped, a moment later. At least 1Mi; a sandbox has none by default.
                        maxLength: 24
                        type: string
                        x-kubernetes-validations:
                        - messageExpression: self + ' means thousandths of a byte;
                            did you mean ' + self.replace('m', 'Mi') + '?'
                          rule: '!self.matches(''^[0-9]+m$'')'
                        - message: must be a positive size such as 256Mi, 1.5Gi or
                            512M
                          rule: self.matches('^[0-9]+m$') || self.matches('^[0-9]{1,13}([.][0-9]{1,3})?(k|[MGT]|[KMGT]i)?$')
                      memory:
                        description: Memory covers the tool's processes and its scratch
                          files. At least 32Mi; a sandbox has 256Mi by default.
                        maxLength: 24
                        type: string
                        x-kubernetes-validations:
                        - messageExpression: self + ' means thousandths of a byte;
                            did you mean ' + self.replace('m', 'Mi') + '?'
                          rule: '!self.matches(''^[0-9]+m$'')'
                        - message: must be a positive size such as 256Mi, 1.5Gi or
                            512M
                          rule: self.matches('^[0-9]+m$') || self.matches('^[0-9]{1,13}([.][0-9]{1,3})?(k|[MGT]|[KMGT]i)?$')
                      output:
                        description: |-
                          Output is how much of stdout, stderr, displays and file contents, together, is kept in the status. The files
                          come last. At most 1Mi; a sandbox has 256Ki by default.
                        maxLength: 24
                        type: string
                        x-kubernetes-validations:
                        - messageExpression: self + ' means thousandths of a byte;
                            did you mean ' + self.replace('m', 'Mi') + '?'
                          rule: '!self.matches(''^[0-9]+m$'')'
                        - message: must be a positive size such as 256Mi, 1.5Gi or
                            512M
                          rule: self.matches('^[0-9]+m$') || self.matches('^[0-9]{1,13}([.][0-9]{1,3})?(k|[MGT]|[KMGT]i)?$')
                      processes:
                        description: Processes counts processes and threads together.
                          A sandbox has 64 by default.
                        format: int32
                        maximum: 32768
                        minimum: 1
                        type: integer
                      scratch:
                        description: |-
                          Scratch is the size of each of /work, /tmp and /dev/shm. What they hold counts as memory, and can be
                          executed. At least 1Mi; a sandbox has 64Mi by default.
                        maxLength: 24
                        type: string
                        x-kubernetes-validations:
                        - messageExpression: self + ' means thousandths of a byte;
                            did you mean ' + self.replace('m', 'Mi') + '?'
                          rule: '!self.matches(''^[0-9]+m$'')'
                        - message: must be a positive size such as 256Mi, 1.5Gi or
                            512M
                          rule: self.matches('^[0-9]+m$') || self.matches('^[0-9]{1,13}([.][0-9]{1,3})?(k|[MGT]|[KMGT]i)?$')
                    type: object
                  network:
                    description: |-
                      Network opens the network as far as it says. Without it the tool can create no IP socket at all.
                      With it, even empty, the tool has loopback, and the hosts that it lists through the egress proxy.
                    properties:
                      allow:
                        description: |-
                          Allow lists the hosts that the tool may reach through HTTP_PROXY and HTTPS_PROXY: names, wildcards and
                          IP addresses, each with an optional port. No port means 80 and 443. *.example.org matches at any depth,
                          but not example.org itself.
                        items:
                          maxLength: 300
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                      routes:
                        description: |-
                          Routes, in a Tool, name routes of a ToolPolicy. The tool requests their URLs as it would any other, and the
                          proxy adds their credentials.
                        items:
                          maxLength: 63
                          type: string
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: set
                      tunnels:
                        description: Tunnels forward loopback ports to hosts, for
                          clients that know no proxy, such as database drivers.
                        items:
                          description: Tunnel forwards a loopback port of the sandbox
                            to one host and port.
                          properties:
                            localPort:
                              description: LocalPort is the port on 127.0.0.1 that
                                the tool connects to.
                              format: int32
                              maximum: 65535
                              minimum: 1024
                              type: integer
                            to:
                              description: To is the destination, as host:port.
                              maxLength: 300
                              type: string
                          required:
                          - localPort
                          - to
                          type: object
                        maxItems: 16
                        type: array
                        x-kubernetes-list-map-keys:
                        - localPort
                        x-kubernetes-list-type: map
                    type: object
                  runtimeClassName:
                    description: RuntimeClassName selects a container runtime, such
                      as gVisor or Kata Containers.
                    maxLength: 253
                    type: string
                  scratchPaths:
                    description: |-
                      ScratchPaths, in a Tool, are further folders to write in, such as /home/user. Each belongs to the tool's user, starts
                      empty, hides what the image has there, and holds limits.scratch. None can be a system folder.
                    items:
                      maxLength: 255
                      type: string
                    maxItems: 8
                    type: array
                    x-kubernetes-list-type: atomic
                  scriptName:
                    description: |-
                      ScriptName is the file in the working directory that the script is saved as. Default: script.
                      If the call brings a file of that name, the script's name gets the prefix call-.
                    maxLength: 128
                    pattern: ^[A-Za-z0-9_][A-Za-z0-9_.-]*$
                    type: string
                required:
                - command
                - image
                type: object
              script:
                description: Script is a Function's own code, so that a small tool
                  needs no image build. What runs is the command, then this file.
                maxLength: 65536
                type: string
              sessions:
                description: |-
                  Sessions, in an Interpreter, lets callers open ToolSessions, which keep one Pod for many calls. Even empty, it
                  allows them. A call that names no session still gets a fresh Pod.
                properties:
                  maxLifetimeSeconds:
                    description: 'MaxLifetimeSeconds is the longest that a session
                      may last. Default: 3600.'
                    format: int32
                    maximum: 86400
                    minimum: 1
                    type: integer
                type: object
              timeoutSeconds:
                description: 'TimeoutSeconds bounds each run. A call can only lower
                  it. Default: 30.'
                format: int32
                maximum: 86400
                minimum: 1
                type: integer
              type:
                default: Function
                description: Type is Function, whose calls bring only JSON, as input
                  or stdin; or Interpreter, whose calls may set any field.
                enum:
                - Function
                - Interpreter
                type: string
              warm:
                default: 0
                description: Warm is how many started Pods to keep ready. Each serves
                  one call or session, and holds its full memory request while it
                  waits.
                format: int32
                maximum: 1000
                minimum: 0
                type: integer
            required:
            - sandbox
            type: object
            x-kubernetes-validations:
            - fieldPath: .script
              message: only a Function has a script of its own; an Interpreter's comes
                with each call
              rule: '!has(self.script) || self.type == ''Function'''
            - fieldPath: .env
              message: secretKeyRef needs a Function with an inputSchema; any other
                Tool would show the Secret to its caller's code
              rule: '!has(self.env) || self.env.all(e, !has(e.valueFrom)) || (self.type
                == ''Function'' && has(self.inputSchema))'
            - fieldPath: .kernel
              message: 'only an Interpreter has a kernel; set type: Interpreter, or
                give a Function prestart: true'
              rule: '!has(self.kernel) || self.type == ''Interpreter'''
            - fieldPath: .prestart
              message: only a Function can be prestarted, since an Interpreter's code
                comes with each call; give it a kernel
              rule: '!has(self.prestart) || !self.prestart || self.type == ''Function'''
            - fieldPath: .sessions
              message: 'only an Interpreter has sessions; set type: Interpreter'
              rule: '!has(self.sessions) || self.type == ''Interpreter'''
          status:
            description: Status says whether the tool can be called.
            properties:
              checkedRevision:
                description: |-
                  CheckedRevision names the last version of the spec whose kernel or prestarted process was seen to start. Its
                  format is private.
                type: string
              conditions:
                description: |-
                  Conditions are Ready, which explains a bad schema, a conflict with a policy or Pods that fail, before
                  anyone calls the tool; and, if it has a pool, Warm, which says whether that is full or what it waits for.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                description: ObservedGeneration is the version of the spec that this
                  status describes.
                format: int64
                type: integer
              routes:
                description: Routes say what the routes of sandbox.network open, for
                  callers that cannot read the policies.
                items:
                  description: RouteStatus tells a Tool's callers what one of its
                    routes opens.
                  properties:
                    authenticated:
                      description: Authenticated says that the proxy adds a credential,
                        so the tool needs none.
                      type: boolean
                    methods:
                      description: Methods are the HTTP methods that may be used there.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    name:
                      description: Name is the route's.
                      type: string
                    url:
                      description: URL is the prefix of the URLs that it opens.
                      type: string
                  required:
                  - methods
                  - name
                  - url
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              selector:
                description: Selector matches the Pods of the Tool's pool, idle or
                  in use, for an autoscaler.
                type: string
              warmReady:
                description: WarmReady counts the Pods that are started, sealed and
                  waiting for a call.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.warm
        statusReplicasPath: .status.warmReady
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolsessions.toolcell.dev
spec:
  group: toolcell.dev
  names:
    categories:
    - toolcell
    kind: ToolSession
    listKind: ToolSessionList
    plural: toolsessions
    shortNames:
    - tses
    singular: toolsession
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.toolRef.name
      name: Tool
      type: string
    - jsonPath: .spec.keep
      name: Keep
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.reason
      name: Reason
      type: string
    - jsonPath: .status.calls
      name: Calls
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.expiryTime
      name: Expires
      priority: 1
      type: string
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    - jsonPath: .status.caller
      name: Caller
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ToolSession holds one Pod of a Tool for many calls. Each call is a ToolExecution that names it in sessionRef.
          It never moves to another Pod: when its Pod ends, so does the session.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec says what to keep, and for how long. Only lifetimeSeconds,
              close and ttlSecondsAfterFinished can change.
            properties:
              close:
                description: Close ends the session, and any call that runs in it.
                  It cannot be unset.
                type: boolean
              env:
                description: Env sets environment variables for every call, over the
                  Tool's. They may total 64 KiB.
                items:
                  description: EnvVar is an environment variable with a literal value.
                  properties:
                    name:
                      description: Name is the variable's name.
                      maxLength: 255
                      pattern: ^[A-Za-z_][A-Za-z0-9_.-]*$
                      type: string
                    value:
                      description: 'Value is the variable''s value. Default: empty.'
                      maxLength: 130000
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 128
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              idleSeconds:
                description: 'IdleSeconds ends the session once no call has run for
                  so long. A background process is no call. Default: 300.'
                format: int32
                maximum: 86400
                minimum: 1
                type: integer
              keep:
                default: Everything
                description: |-
                  Keep is Everything, for files, variables and background processes to stay after a call. Or it is Nothing, for
                  each call to start clean without the cost of a new Pod, behind a weaker wall than a new Pod would be.
                enum:
                - Everything
                - Nothing
                type: string
                x-kubernetes-validations:
                - message: cannot change; create another ToolSession
                  rule: self == oldSelf
              lifetimeSeconds:
                description: |-
                  LifetimeSeconds ends the session so long after its startTime, even during a call. It can be raised or lowered,
                  within the Tool's sessions.maxLifetimeSeconds and each ToolPolicy's maxSessionSeconds. Default: 3600, or the
                  lowest of those.
                format: int32
                maximum: 86400
                minimum: 1
                type: integer
              queueTimeoutSeconds:
                description: 'QueueTimeoutSeconds bounds the wait in the queue. Default:
                  3600.'
                format: int32
                maximum: 604800
                minimum: 1
                type: integer
              startTimeoutSeconds:
                description: 'StartTimeoutSeconds bounds the time from leaving the
                  queue to having a Pod. Default: 300.'
                format: int32
                maximum: 86400
                minimum: 1
                type: integer
              toolRef:
                description: |-
                  ToolRef names a Tool in this namespace that has spec.sessions. Once the session has its Pod, editing or
                  deleting the Tool changes nothing.
                properties:
                  name:
                    description: Name is the Tool's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
                x-kubernetes-validations:
                - message: cannot change; create another ToolSession
                  rule: self == oldSelf
              ttlSecondsAfterFinished:
                description: 'TTLSecondsAfterFinished is how long the ended session
                  is kept. Default: 3600. -1 keeps it for good.'
                format: int32
                minimum: -1
                type: integer
            required:
            - toolRef
            type: object
            x-kubernetes-validations:
            - message: only lifetimeSeconds, close and ttlSecondsAfterFinished can
                change; create another ToolSession
              rule: '[dyn(self.?env), dyn(self.?idleSeconds), dyn(self.?startTimeoutSeconds),
                dyn(self.?queueTimeoutSeconds)] == [dyn(oldSelf.?env), dyn(oldSelf.?idleSeconds),
                dyn(oldSelf.?startTimeoutSeconds), dyn(oldSelf.?queueTimeoutSeconds)]'
            - fieldPath: .close
              message: a closed session cannot be opened again; create another ToolSession
              rule: '!(has(oldSelf.close) && oldSelf.close) || (has(self.close) &&
                self.close)'
          status:
            description: Status says whether the session takes calls, or why it has
              ended.
            properties:
              admissionTime:
                description: AdmissionTime is when the session left the queue.
                format: date-time
                type: string
              caller:
                description: |-
                  Caller is the user who created the session, also if it never opened. It is the annotation toolcell.dev/caller, and
                  is absent unless admission has checked that. Each call in the session has a caller of its own.
                type: string
              calls:
                description: Calls counts the calls that the session's Pod has taken.
                  Until the end, it may be two seconds behind.
                format: int64
                type: integer
              completionTime:
                description: CompletionTime is when the session ended.
                format: date-time
                type: string
              conditions:
                description: Conditions are Ready and Finished.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              egress:
                description: Egress tallies all of the session's traffic by destination,
                  between calls too. It is set at the end.
                items:
                  description: Egress tallies the requests to one destination that
                    met one decision.
                  properties:
                    bytesReceived:
                      description: BytesReceived counts what the tool received.
                      format: int64
                      type: integer
                    bytesSent:
                      description: BytesSent counts what the tool sent.
                      format: int64
                      type: integer
                    cut:
                      description: Cut counts those that the proxy allowed and ended
                        later, as for its limit on bytes. The message says why.
                      format: int64
                      type: integer
                    decision:
                      description: Decision is Allowed, Denied, or Failed for an allowed
                        destination that could not be reached.
                      type: string
                    host:
                      description: Host is the name or address that the tool asked
                        for.
                      type: string
                    method:
                      description: Method is the requests' HTTP method, on a host
                        that has a route.
                      type: string
                    port:
                      description: Port is the port that it asked for.
                      format: int32
                      type: integer
                    requests:
                      description: Requests counts HTTP requests and tunnelled connections.
                      format: int64
                      type: integer
                    route:
                      description: Route is the route that covers the requests' paths,
                        if one does.
                      type: string
                  required:
                  - bytesReceived
                  - bytesSent
                  - decision
                  - host
                  - port
                  - requests
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              egressOmitted:
                description: EgressOmitted counts the requests to destinations that
                  are not listed.
                format: int64
                type: integer
              expiryTime:
                description: ExpiryTime is when its lifetime ends.
                format: date-time
                type: string
              message:
                description: Message gives the cause, and what to change.
                type: string
              phase:
                description: Phase is Pending, Ready or Ended.
                enum:
                - Pending
                - Ready
                - Ended
                type: string
              reason:
                description: |-
                  Reason is one word for why the session is in its phase: for an end, Closed, Idle, Expired, ResetFailed, or one
                  of an execution's, such as OutOfMemory. Later versions may add reasons.
                type: string
              receipt:
                description: Receipt records where, and under which terms, the session
                  runs. Its inputSHA256 covers keep, env and idleSeconds.
                properties:
                  caller:
                    description: Caller is the user who made the call or opened the
                      session, as in status.caller.
                    type: string
                  containerID:
                    description: ContainerID is the runtime's name for the container.
                    type: string
                  hadSecret:
                    description: |-
                      HadSecret says whether the tool ran with a Secret in its environment, in which case its stderr is not for a
                      model to see. It is absent from a receipt that a manager wrote before this field existed.
                    type: boolean
                  imageID:
                    description: ImageID is the image that the runtime resolved.
                    type: string
                  inputSHA256:
                    description: InputSHA256 is the hash of spec.call as canonical
                      JSON (RFC 8785).
                    type: string
                  keep:
                    description: Keep is what that session kept between its calls.
                    type: string
                  kubeletCheckWaived:
                    description: KubeletCheckWaived says that the seal check left
                      out the node's kubelet port, by the manager's setting.
                    type: boolean
                  limits:
                    description: Limits are the limits that were in force.
                    properties:
                      cpu:
                        description: CPU is a number of cores, such as 500m, 0.5 or
                          2. A sandbox has 500m by default.
                        x-kubernetes-preserve-unknown-fields: true
                      disk:
                        description: |-
                          Disk, in a Tool, puts /work on the node's disk, with this size in place of scratch. What it holds is then not memory.
                          A tool that writes more is stopped, a moment later. At least 1Mi; a sandbox has none by default.
                        maxLength: 24
                        type: string
                        x-kubernetes-validations:
                        - messageExpression: self + ' means thousandths of a byte;
                            did you mean ' + self.replace('m', 'Mi') + '?'
                          rule: '!self.matches(''^[0-9]+m$'')'
                        - message: must be a positive size such as 256Mi, 1.5Gi or
                            512M
                          rule: self.matches('^[0-9]+m$') || self.matches('^[0-9]{1,13}([.][0-9]{1,3})?(k|[MGT]|[KMGT]i)?$')
                      memory:
                        description: Memory covers the tool's processes and its scratch
                          files. At least 32Mi; a sandbox has 256Mi by default.
                        maxLength: 24
                        type: string
                        x-kubernetes-validations:
                        - messageExpression: self + ' means thousandths of a byte;
                            did you mean ' + self.replace('m', 'Mi') + '?'
                          rule: '!self.matches(''^[0-9]+m$'')'
                        - message: must be a positive size such as 256Mi, 1.5Gi or
                            512M
                          rule: self.matches('^[0-9]+m$') || self.matches('^[0-9]{1,13}([.][0-9]{1,3})?(k|[MGT]|[KMGT]i)?$')
                      output:
                        description: |-
                          Output is how much of stdout, stderr, displays and file contents, together, is kept in the status. The files
                          come last. At most 1Mi; a sandbox has 256Ki by default.
                        maxLength: 24
                        type: string
                        x-kubernetes-validations:
                        - messageExpression: self + ' means thousandths of a byte;
                            did you mean ' + self.replace('m', 'Mi') + '?'
                          rule: '!self.matches(''^[0-9]+m$'')'
                        - message: must be a positive size such as 256Mi, 1.5Gi or
                            512M
                          rule: self.matches('^[0-9]+m$') || self.matches('^[0-9]{1,13}([.][0-9]{1,3})?(k|[MGT]|[KMGT]i)?$')
                      processes:
                        description: Processes counts processes and threads together.
                          A sandbox has 64 by default.
                        format: int32
                        maximum: 32768
                        minimum: 1
                        type: integer
                      scratch:
                        description: |-
                          Scratch is the size of each of /work, /tmp and /dev/shm. What they hold counts as memory, and can be
                          executed. At least 1Mi; a sandbox has 64Mi by default.
                        maxLength: 24
                        type: string
                        x-kubernetes-validations:
                        - messageExpression: self + ' means thousandths of a byte;
                            did you mean ' + self.replace('m', 'Mi') + '?'
                          rule: '!self.matches(''^[0-9]+m$'')'
                        - message: must be a positive size such as 256Mi, 1.5Gi or
                            512M
                          rule: self.matches('^[0-9]+m$') || self.matches('^[0-9]{1,13}([.][0-9]{1,3})?(k|[MGT]|[KMGT]i)?$')
                    type: object
                  network:
                    description: |-
                      Network is SocketsDenied for a tool without IP sockets, and PolicyVerified for one whose
                      NetworkPolicy was seen to hold.
                    type: string
                  nodeName:
                    description: NodeName is the node that the Pod ran on.
                    type: string
                  planSHA256:
                    description: 'PlanSHA256 covers all that decided the run: the
                      call, inherited files, the sandbox and the Tool''s code.'
                    type: string
                  podName:
                    description: PodName is the Pod that served this execution or
                      its session, and no other.
                    type: string
                  podUID:
                    description: PodUID is that Pod's UID.
                    type: string
                  runnerInstance:
                    description: RunnerInstance identifies the one process that could
                      accept the call.
                    type: string
                  runtimeClassName:
                    description: RuntimeClassName is the Pod's runtime class.
                    type: string
                  sessionUID:
                    description: SessionUID is the session that the call shared its
                      Pod with.
                    type: string
                  start:
                    description: Start is Warm if the Pod came from the Tool's pool,
                      and otherwise Cold. For a call in a session it is Session.
                    type: string
                  timeoutSeconds:
                    description: TimeoutSeconds is the timeout that was in force.
                    format: int32
                    type: integer
                  toolGeneration:
                    description: ToolGeneration is the version of the Tool that ran.
                    format: int64
                    type: integer
                required:
                - containerID
                - imageID
                - inputSHA256
                - limits
                - network
                - nodeName
                - planSHA256
                - podName
                - podUID
                - runnerInstance
                - start
                - timeoutSeconds
                type: object
              startTime:
                description: StartTime is when the session was given its Pod.
                format: date-time
                type: string
              terms:
                description: Terms is the manager's copy of the Tool as the session
                  found it. It is removed at the end. Its format is private.
                type: string
            type: object
            x-kubernetes-map-type: atomic
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .status.phase
    - jsonPath: .spec.toolRef.name
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: v1
automountServiceAccountToken: false
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-egress-proxy
  namespace: toolcell-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-manager
  namespace: toolcell-system
---
apiVersion: v1
automountServiceAccountToken: false
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-store
  namespace: toolcell-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-manager
  namespace: toolcell-system
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - create
  - get
  - list
  - update
  - watch
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - create
  - get
  - list
  - watch
- apiGroups:
  - ""
  resourceNames:
  - toolcell-route-keys
  resources:
  - secrets
  verbs:
  - update
- apiGroups:
  - ""
  resourceNames:
  - toolcell-signing-keys-backup
  resources:
  - secrets
  verbs:
  - update
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - list
  - watch
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
  - get
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-nonroot
  namespace: toolcell-system
rules:
- apiGroups:
  - security.openshift.io
  resourceNames:
  - nonroot-v2
  resources:
  - securitycontextconstraints
  verbs:
  - use
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-store-access
  namespace: toolcell-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - toolcell-store:http
  resources:
  - services/proxy
  verbs:
  - get
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-agent
rules:
- apiGroups:
  - toolcell.dev
  resources:
  - toolexecutions
  - toolsessions
  verbs:
  - create
  - get
  - list
  - watch
  - patch
  - delete
- apiGroups:
  - toolcell.dev
  resources:
  - tools
  verbs:
  - get
  - list
  - watch
  - use
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-author
rules:
- apiGroups:
  - toolcell.dev
  resources:
  - tools
  - toolexecutions
  - toolsessions
  verbs:
  - create
  - get
  - list
  - watch
  - update
  - patch
  - delete
  - deletecollection
- apiGroups:
  - toolcell.dev
  resources:
  - tools
  verbs:
  - use
- apiGroups:
  - toolcell.dev
  resources:
  - tools/scale
  verbs:
  - get
  - update
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-caller
rules:
- apiGroups:
  - toolcell.dev
  resources:
  - toolexecutions
  - toolsessions
  verbs:
  - create
  - get
  - list
  - watch
  - patch
  - delete
- apiGroups:
  - toolcell.dev
  resources:
  - tools
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-manager
rules:
- apiGroups:
  - ""
  resources:
  - limitranges
  - resourcequotas
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - ""
  resources:
  - pods/attach
  - pods/exec
  verbs:
  - create
  - get
- apiGroups:
  - ""
  resources:
  - pods/log
  verbs:
  - get
- apiGroups:
  - admissionregistration.k8s.io
  resourceNames:
  - toolcell-callers
  resources:
  - validatingadmissionpolicies
  - validatingadmissionpolicybindings
  verbs:
  - list
  - watch
- apiGroups:
  - apiextensions.k8s.io
  resourceNames:
  - toolexecutions.toolcell.dev
  resources:
  - customresourcedefinitions
  verbs:
  - get
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - networking.k8s.io
  resources:
  - networkpolicies
  verbs:
  - create
  - list
  - update
  - watch
- apiGroups:
  - networking.k8s.io
  resourceNames:
  - toolcell-allow-proxy
  - toolcell-deny-all
  resources:
  - networkpolicies
  verbs:
  - delete
- apiGroups:
  - toolcell.dev
  resources:
  - toolexecutions
  - toolsessions
  verbs:
  - delete
  - get
  - list
  - watch
- apiGroups:
  - toolcell.dev
  resources:
  - toolexecutions/status
  - tools/status
  - toolsessions/status
  verbs:
  - update
- apiGroups:
  - toolcell.dev
  resources:
  - toolpolicies
  verbs:
  - list
  - watch
- apiGroups:
  - toolcell.dev
  resources:
  - tools
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-metrics-reader
rules:
- nonResourceURLs:
  - /metrics
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-viewer
rules:
- apiGroups:
  - toolcell.dev
  resources:
  - tools
  - toolexecutions
  - toolsessions
  - toolpolicies
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-egress-proxy-nonroot
  namespace: toolcell-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: toolcell-nonroot
subjects:
- kind: ServiceAccount
  name: toolcell-egress-proxy
  namespace: toolcell-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-manager
  namespace: toolcell-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: toolcell-manager
subjects:
- kind: ServiceAccount
  name: toolcell-manager
  namespace: toolcell-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-manager-nonroot
  namespace: toolcell-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: toolcell-nonroot
subjects:
- kind: ServiceAccount
  name: toolcell-manager
  namespace: toolcell-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-store-access
  namespace: toolcell-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: toolcell-store-access
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: system:authenticated
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-store-nonroot
  namespace: toolcell-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: toolcell-nonroot
subjects:
- kind: ServiceAccount
  name: toolcell-store
  namespace: toolcell-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-manager
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: toolcell-manager
subjects:
- kind: ServiceAccount
  name: toolcell-manager
  namespace: toolcell-system
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-egress-proxy
  namespace: toolcell-system
spec:
  ports:
  - name: proxy
    port: 3128
    targetPort: proxy
  selector:
    app.kubernetes.io/name: toolcell-egress-proxy
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/name: toolcell-manager
    app.kubernetes.io/part-of: toolcell
  name: toolcell-manager-metrics
  namespace: toolcell-system
spec:
  ports:
  - appProtocol: https
    name: metrics
    port: 8443
    targetPort: metrics
  selector:
    app.kubernetes.io/name: toolcell-manager
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-store
  namespace: toolcell-system
spec:
  ports:
  - name: http
    port: 8080
    targetPort: http
  selector:
    app.kubernetes.io/name: toolcell-store
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-egress-proxy
  namespace: toolcell-system
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: toolcell-egress-proxy
  template:
    metadata:
      labels:
        app.kubernetes.io/name: toolcell-egress-proxy
    spec:
      automountServiceAccountToken: false
      containers:
      - image: toolcell.local/egress-proxy:dev
        lifecycle:
          preStop:
            sleep:
              seconds: 3
        livenessProbe:
          tcpSocket:
            port: proxy
          timeoutSeconds: 5
        name: egress-proxy
        ports:
        - containerPort: 3128
          name: proxy
        - containerPort: 3129
          name: canary
        - containerPort: 9090
          name: metrics
        readinessProbe:
          httpGet:
            path: /readyz
            port: metrics
          periodSeconds: 2
          timeoutSeconds: 2
        resources:
          limits:
            memory: 512Mi
          requests:
            cpu: 50m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        volumeMounts:
        - mountPath: /keys
          name: keys
          readOnly: true
        - mountPath: /route-keys
          name: route-keys
          readOnly: true
      enableServiceLinks: false
      securityContext:
        fsGroup: 65532
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
        supplementalGroups:
        - 65532
      serviceAccountName: toolcell-egress-proxy
      terminationGracePeriodSeconds: 60
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/name: toolcell-egress-proxy
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - configMap:
          name: toolcell-grant-keys
        name: keys
      - name: route-keys
        secret:
          secretName: toolcell-route-keys
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-manager
  namespace: toolcell-system
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: toolcell-manager
  template:
    metadata:
      labels:
        app.kubernetes.io/name: toolcell-manager
    spec:
      containers:
      - args:
        - --runner-image=toolcell.local/runner:dev
        - --runner-delivery=auto
        - --seal-kubelet-check=true
        env:
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              apiVersion: v1
              fieldPath: metadata.namespace
        image: toolcell.local/manager:dev
        livenessProbe:
          httpGet:
            path: /healthz
            port: probes
          timeoutSeconds: 5
        name: manager
        ports:
        - containerPort: 8443
          name: metrics
        - containerPort: 8081
          name: probes
        readinessProbe:
          httpGet:
            path: /readyz
            port: probes
          periodSeconds: 2
          timeoutSeconds: 2
        resources:
          limits:
            memory: 1Gi
          requests:
            cpu: 100m
            memory: 128Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
      securityContext:
        fsGroup: 65532
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
        supplementalGroups:
        - 65532
      serviceAccountName: toolcell-manager
      terminationGracePeriodSeconds: 10
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/name: toolcell-manager
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-store
  namespace: toolcell-system
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: toolcell-store
  strategy:
    type: Recreate
  template:
    metadata:
      labels:
        app.kubernetes.io/name: toolcell-store
    spec:
      automountServiceAccountToken: false
      containers:
      - image: toolcell.local/store:dev
        livenessProbe:
          tcpSocket:
            port: metrics
          timeoutSeconds: 5
        name: store
        ports:
        - containerPort: 8080
          name: http
        - containerPort: 9090
          name: metrics
        readinessProbe:
          httpGet:
            path: /readyz
            port: metrics
          periodSeconds: 2
          timeoutSeconds: 2
        resources:
          limits:
            memory: 512Mi
          requests:
            cpu: 50m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        startupProbe:
          failureThreshold: 120
          periodSeconds: 1
          tcpSocket:
            port: metrics
        volumeMounts:
        - mountPath: /keys
          name: keys
          readOnly: true
        - mountPath: /data
          name: data
      enableServiceLinks: false
      securityContext:
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
        supplementalGroups:
        - 65532
      serviceAccountName: toolcell-store
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/name: toolcell-store
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - configMap:
          name: toolcell-store-keys
        name: keys
      - emptyDir:
          sizeLimit: 20Gi
        name: data
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-egress-proxy
  namespace: toolcell-system
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: toolcell-egress-proxy
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-manager
  namespace: toolcell-system
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: toolcell-manager
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-callers
  namespace: toolcell-system
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - toolcell.dev
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - toolexecutions
      - toolsessions
      scope: '*'
  validations:
  - expression: request.operation != 'CREATE' || object.metadata.?annotations[?'toolcell.dev/caller'].orValue(request.userInfo.username)
      == request.userInfo.username
    message: the annotation toolcell.dev/caller must be your own name, which kubectl
      auth whoami prints
    messageExpression: '''the annotation toolcell.dev/caller must be your own name;
      write toolcell.dev/caller: "'' + request.userInfo.username + ''"'''
    reason: Forbidden
  - expression: request.operation != 'UPDATE' || object.metadata.?annotations[?'toolcell.dev/caller']
      == oldObject.metadata.?annotations[?'toolcell.dev/caller']
    message: the annotation toolcell.dev/caller cannot be changed, added or removed
      once the object exists
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-manager-attaches
  namespace: toolcell-system
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username == 'system:serviceaccount:toolcell-system:toolcell-manager'
    name: by-the-manager
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - CONNECT
      resources:
      - pods/attach
      scope: '*'
  validations:
  - expression: request.name.matches('^toolcell-[a-z0-9-]{1,40}-[0-9a-f]{12}$')
    message: the manager may attach only to sandbox Pods
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-manager-changes-pods
  namespace: toolcell-system
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username == 'system:serviceaccount:toolcell-system:toolcell-manager'
    name: by-the-manager
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - UPDATE
      - DELETE
      resources:
      - pods
      scope: '*'
  validations:
  - expression: oldObject.metadata.name.matches('^toolcell-[a-z0-9-]{1,40}-[0-9a-f]{12}$')
      && (request.operation == 'DELETE' || 'toolcell.dev/sandbox' in oldObject.metadata.?labels.orValue({}))
    message: the manager may change and delete only sandbox Pods
    reason: Forbidden
  - expression: |-
      request.operation == 'DELETE' || (

        object.metadata.?labels[?'toolcell.dev/sandbox'] == oldObject.metadata.?labels[?'toolcell.dev/sandbox'] &&
        object.spec.containers.map(c, c.image) == oldObject.spec.containers.map(c, c.image) &&
        object.spec.?initContainers.orValue([]).map(c, c.image) == oldObject.spec.?initContainers.orValue([]).map(c, c.image))
    message: a sandbox Pod keeps its images and its label toolcell.dev/sandbox
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-manager-creates-pods
  namespace: toolcell-system
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username == 'system:serviceaccount:toolcell-system:toolcell-manager'
    name: by-the-manager
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - CREATE
      resources:
      - pods
      scope: '*'
  validations:
  - expression: request.namespace != request.userInfo.username.split(':')[2]
    message: nothing runs in Toolcell's own namespace; use another
    reason: Forbidden
  - expression: object.metadata.name.matches('^toolcell-[a-z0-9-]{1,40}-[0-9a-f]{12}$')
      && 'toolcell.dev/sandbox' in object.metadata.?labels.orValue({})
    message: a sandbox Pod needs a reserved name and the label toolcell.dev/sandbox
    reason: Forbidden
  - expression: size(variables.unconfined) == 0
    messageExpression: '''container "'' + variables.unconfined[0] + ''" was added
      or changed, and is not confined; exempt Pods labelled toolcell.dev/sandbox from
      the webhook that does this'''
    reason: Forbidden
  - expression: size(variables.foreignVolumes) == 0
    messageExpression: '''volume "'' + variables.foreignVolumes[0] + ''" is not an
      emptyDir, an image, a ConfigMap or a read-only claim; if a webhook added it,
      exempt Pods labelled toolcell.dev/sandbox'''
    reason: Forbidden
  - expression: '!object.spec.?automountServiceAccountToken.orValue(true) && object.spec.?serviceAccountName.orValue(''default'')
      == ''default'''
    message: a sandbox Pod has the default ServiceAccount, and no token
    reason: Forbidden
  - expression: '!object.spec.?hostNetwork.orValue(false) && !object.spec.?hostPID.orValue(false)
      && !object.spec.?hostIPC.orValue(false) && !has(object.spec.nodeName) && !has(object.spec.resourceClaims)'
    message: a sandbox Pod has no host namespace, nodeName or resource claim
    reason: Forbidden
  - expression: |-
      object.spec.?securityContext.?runAsNonRoot.orValue(false) && has(object.spec.securityContext.seccompProfile) && variables.contexts.all(s,

        s.?runAsNonRoot.orValue(true) && !has(s.sysctls) && !has(s.windowsOptions) &&
        s.?seccompProfile.?type.orValue('') != 'Unconfined' && s.?appArmorProfile.?type.orValue('') != 'Unconfined' &&
        (!has(s.seLinuxOptions) || s.seLinuxOptions.all(field, field == 'level')))
    message: a sandbox Pod's securityContext sets runAsNonRoot and a seccomp profile,
      and loosens no sysctl, AppArmor or SELinux setting
    reason: Forbidden
  - expression: |-
      variables.containers.all(c, !has(c.ports) && !has(c.envFrom) && !has(c.volumeDevices) &&

        !has(c.livenessProbe) && !has(c.readinessProbe) && !has(c.startupProbe))
    message: a sandbox Pod has no ports, envFrom, devices or probes
    reason: Forbidden
  - expression: |-
      variables.containers.all(c, !has(c.lifecycle) || (c.name == 'setup' &&

        c.lifecycle.all(hook, hook == 'postStart') && c.lifecycle.postStart.all(action, action == 'exec') &&
        c.lifecycle.postStart.exec.command == ['/runner', 'await-setup']))
    message: a sandbox Pod has no hook but the one that waits for its setup
    reason: Forbidden
  variables:
  - expression: object.spec.containers + object.spec.?initContainers.orValue([])
    name: containers
  - expression: variables.containers.map(c, c.?securityContext.orValue({})) + [object.spec.?securityContext.orValue({})]
    name: contexts
  - expression: |-
      variables.containers.filter(c, !(

        has(c.securityContext) &&
        !c.securityContext.?privileged.orValue(false) &&
        !c.securityContext.?allowPrivilegeEscalation.orValue(true) &&
        c.securityContext.?readOnlyRootFilesystem.orValue(false) &&
        c.securityContext.?runAsUser.orValue(0) > 0 &&
        c.securityContext.?runAsGroup.orValue(0) > 0 &&
        c.securityContext.?procMount.orValue('Default') == 'Default' &&
        'ALL' in c.securityContext.?capabilities.?drop.orValue([]) &&
        !has(c.securityContext.capabilities.add)
      )).map(c, c.name)
    name: unconfined
  - expression: |-
      object.spec.?volumes.orValue([]).filter(v, !(

        has(v.emptyDir) || has(v.image) || has(v.configMap) || v.?persistentVolumeClaim.?readOnly.orValue(false)
      )).map(v, v.name)
    name: foreignVolumes
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-manager-execs
  namespace: toolcell-system
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username == 'system:serviceaccount:toolcell-system:toolcell-manager'
    name: by-the-manager
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - CONNECT
      resources:
      - pods/exec
      scope: '*'
  validations:
  - expression: request.name.matches('^toolcell-[a-z0-9-]{1,40}-[0-9a-f]{12}$')
    message: the manager may exec only in sandbox Pods
    reason: Forbidden
  - expression: object.?command.orValue([]) == ['/dev/.toolcell/launcher', 'transfer']
      && object.?container.orValue('') == 'tool' && !object.?tty.orValue(false)
    message: the manager may exec only the transfer helper, in the container tool
      and without a terminal
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-manager-network-policies
  namespace: toolcell-system
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username == 'system:serviceaccount:toolcell-system:toolcell-manager'
    name: by-the-manager
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - networking.k8s.io
      apiVersions:
      - v1
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - networkpolicies
      scope: '*'
  validations:
  - expression: request.operation != 'DELETE'
    message: the manager may not delete a NetworkPolicy
    reason: Forbidden
  - expression: object.metadata.name in ['toolcell-deny-all', 'toolcell-allow-proxy']
    message: the manager may write only toolcell-deny-all and toolcell-allow-proxy
    reason: Forbidden
  - expression: size(variables.labels) + size(variables.expressions) > 0 && variables.labels.all(key,
      key == 'toolcell.dev/sandbox') && variables.expressions.all(e, e.key == 'toolcell.dev/sandbox'
      && e.operator in ['Exists', 'In'])
    message: the policy must select only Pods that have the label toolcell.dev/sandbox
    reason: Forbidden
  - expression: '!has(object.spec.ingress) && (object.metadata.name == ''toolcell-allow-proxy''
      || !has(object.spec.egress))'
    message: only toolcell-allow-proxy may allow anything, and only egress
    reason: Forbidden
  variables:
  - expression: object.spec.?podSelector.?matchLabels.orValue({})
    name: labels
  - expression: object.spec.?podSelector.?matchExpressions.orValue([])
    name: expressions
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-reserved-names
  namespace: toolcell-system
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username != 'system:serviceaccount:toolcell-system:toolcell-manager'
    name: not-by-the-manager
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - CREATE
      resources:
      - pods
      scope: '*'
  validations:
  - expression: '!object.metadata.name.matches(''^toolcell-[a-z0-9-]{1,40}-[0-9a-f]{12}$'')'
    message: Pod names of the form toolcell-NAME-<12 hex digits> are reserved for
      Toolcell's manager; choose another
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-tool-access
  namespace: toolcell-system
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: request.operation == 'CREATE' || object.spec.?lifetimeSeconds != oldObject.spec.?lifetimeSeconds
    name: creates-or-changes-a-lifetime
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector:
      matchExpressions:
      - key: toolcell.dev/tool-access
        operator: Exists
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - toolcell.dev
      apiVersions:
      - '*'
      operations:
      - CREATE
      resources:
      - toolexecutions
      - toolsessions
      scope: '*'
    - apiGroups:
      - toolcell.dev
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resources:
      - toolsessions
      scope: '*'
  validations:
  - expression: namespaceObject.metadata.?labels[?'toolcell.dev/tool-access'].orValue('rbac')
      == 'rbac'
    message: this namespace's label toolcell.dev/tool-access can only be rbac; an
      administrator must correct or remove it
    reason: Forbidden
  - expression: '!has(object.spec.toolRef) || authorizer.group(''toolcell.dev'').resource(''tools'').namespace(request.namespace).name(object.spec.toolRef.name).check(''use'').allowed()'
    message: you may not use this Tool; that takes the verb "use" on it, which an
      administrator can grant
    messageExpression: request.userInfo.username + ' may not use Tool "' + object.spec.toolRef.name
      + '" in namespace ' + request.namespace + '; that takes the verb "use" on tools/'
      + object.spec.toolRef.name + ', which an administrator can grant'
    reason: Forbidden
  - expression: has(object.spec.toolRef) || authorizer.group('toolcell.dev').resource('tools').namespace(request.namespace).check('use').allowed()
    message: in this namespace a sandbox of your own takes the verb "use" on all Tools;
      call a Tool that you may use
    reason: Forbidden
  - expression: request.operation != 'CREATE' || object.metadata.?annotations[?'toolcell.dev/caller'].hasValue()
    message: this namespace records who calls; under metadata.annotations, write toolcell.dev/caller
      with your own name
    messageExpression: '''this namespace records who calls; under metadata.annotations,
      write toolcell.dev/caller: "'' + request.userInfo.username + ''"'''
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-tool-authors
  namespace: toolcell-system
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: request.operation == 'CREATE' || object.spec != oldObject.spec
    name: writes-the-spec
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - toolcell.dev
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - tools
      scope: '*'
  validations:
  - expression: authorizer.group('').resource('pods').namespace(request.namespace).check('create').allowed()
    message: only someone who may create Pods in this namespace can create a Tool
      or change its spec
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-callers
  namespace: toolcell-system
spec:
  policyName: toolcell-callers
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-manager-attaches
  namespace: toolcell-system
spec:
  policyName: toolcell-manager-attaches
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-manager-changes-pods
  namespace: toolcell-system
spec:
  policyName: toolcell-manager-changes-pods
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-manager-creates-pods
  namespace: toolcell-system
spec:
  policyName: toolcell-manager-creates-pods
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-manager-execs
  namespace: toolcell-system
spec:
  policyName: toolcell-manager-execs
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-manager-network-policies
  namespace: toolcell-system
spec:
  policyName: toolcell-manager-network-policies
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-reserved-names
  namespace: toolcell-system
spec:
  policyName: toolcell-reserved-names
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-tool-access
  namespace: toolcell-system
spec:
  policyName: toolcell-tool-access
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-tool-authors
  namespace: toolcell-system
spec:
  policyName: toolcell-tool-authors
  validationActions:
  - Deny
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-egress-proxy
  namespace: toolcell-system
spec:
  ingress:
  - ports:
    - port: 3128
      protocol: TCP
    - port: 3129
      protocol: TCP
  - from:
    - namespaceSelector:
        matchLabels:
          metrics: enabled
    ports:
    - port: 9090
      protocol: TCP
  podSelector:
    matchLabels:
      app.kubernetes.io/name: toolcell-egress-proxy
  policyTypes:
  - Ingress
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-store
  namespace: toolcell-system
spec:
  ingress:
  - ports:
    - port: 8080
      protocol: TCP
  - from:
    - namespaceSelector:
        matchLabels:
          metrics: enabled
    ports:
    - port: 9090
      protocol: TCP
  podSelector:
    matchLabels:
      app.kubernetes.io/name: toolcell-store
  policyTypes:
  - Ingress
