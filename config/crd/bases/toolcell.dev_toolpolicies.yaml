---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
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
