---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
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
