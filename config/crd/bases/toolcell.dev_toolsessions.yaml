---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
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
