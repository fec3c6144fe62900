---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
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
