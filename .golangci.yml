version: "2"
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/toolcell/toolcell]
linters:
  enable: [depguard, errorlint, importas, misspell, nilerr, unconvert, unparam, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
  settings:
    importas:
      no-unaliased: true
      alias:
        # Nearly every file that uses this package has a variable named pod.
        - {pkg: github.com/toolcell/toolcell/internal/manager/pod, alias: sandboxpod}
    # The arrows of the layout in docs/architecture.md. Each rule names all that its files may import of the project's own.
    depguard:
      rules:
        api:
          files: ["**/api/v1alpha1/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/toolcell/toolcell}, {pkg: sigs.k8s.io/controller-runtime}]
        client:
          files: ["**/pkg/client/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/toolcell/toolcell/api
            - github.com/toolcell/toolcell/pkg/client
          deny: [{pkg: github.com/toolcell/toolcell}, {pkg: sigs.k8s.io/controller-runtime}]
        protocol:
          files: ["**/internal/protocol/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/toolcell/toolcell/internal/protocol
          deny: [{pkg: github.com/toolcell/toolcell}, {pkg: k8s.io}, {pkg: sigs.k8s.io}]
        sandbox:
          files: ["**/internal/sandbox/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/toolcell/toolcell/internal/protocol
            - github.com/toolcell/toolcell/internal/sandbox
          deny: [{pkg: github.com/toolcell/toolcell}, {pkg: k8s.io}, {pkg: sigs.k8s.io}]
        proxy:
          files: ["**/internal/proxy/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/toolcell/toolcell/internal/protocol
          deny: [{pkg: github.com/toolcell/toolcell}, {pkg: k8s.io}, {pkg: sigs.k8s.io}]
        store:
          files: ["**/internal/store/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/toolcell/toolcell/internal/protocol
          deny: [{pkg: github.com/toolcell/toolcell}, {pkg: k8s.io}, {pkg: sigs.k8s.io}]
        object-storage:
          files: ["$all", "!**/internal/store/**"]
          list-mode: lax
          deny: [{pkg: gocloud.dev}, {pkg: github.com/aws}]
        front:
          files: ["**/internal/front/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/toolcell/toolcell/api
            - github.com/toolcell/toolcell/pkg/client
            - github.com/toolcell/toolcell/internal/protocol
            - github.com/toolcell/toolcell/internal/front
          deny: [{pkg: github.com/toolcell/toolcell}, {pkg: sigs.k8s.io/controller-runtime}]
        schema:
          files: ["**/internal/manager/schema/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/toolcell/toolcell/internal/protocol
          deny: [{pkg: github.com/toolcell/toolcell}, {pkg: k8s.io/client-go}, {pkg: sigs.k8s.io/controller-runtime}]
        plan:
          files: ["**/internal/manager/plan/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/toolcell/toolcell/api
            - github.com/toolcell/toolcell/internal/protocol
            - github.com/toolcell/toolcell/internal/manager/schema
          deny: [{pkg: github.com/toolcell/toolcell}, {pkg: k8s.io/client-go}, {pkg: sigs.k8s.io/controller-runtime}]
        result:
          files: ["**/internal/manager/result/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/toolcell/toolcell/api
            - github.com/toolcell/toolcell/internal/protocol
            - github.com/toolcell/toolcell/internal/manager/schema
            - github.com/toolcell/toolcell/internal/manager/plan
          deny: [{pkg: github.com/toolcell/toolcell}, {pkg: k8s.io/client-go}, {pkg: sigs.k8s.io/controller-runtime}]
        pod:
          files: ["**/internal/manager/pod/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/toolcell/toolcell/api
            - github.com/toolcell/toolcell/internal/protocol
            - github.com/toolcell/toolcell/internal/manager/plan
            - github.com/toolcell/toolcell/internal/manager/result
          deny: [{pkg: github.com/toolcell/toolcell}, {pkg: k8s.io/client-go}, {pkg: sigs.k8s.io/controller-runtime}]
        manager-parts:
          files: ["**/internal/manager/{binding,callers,link,nodes,queue,rules,telemetry,transfer}/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/toolcell/toolcell/api
            - github.com/toolcell/toolcell/internal/protocol
            - github.com/toolcell/toolcell/internal/manager/plan
            - github.com/toolcell/toolcell/internal/manager/pod
            - github.com/toolcell/toolcell/internal/manager/result
          deny: [{pkg: github.com/toolcell/toolcell}]
        pool:
          files: ["**/internal/manager/pool/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/toolcell/toolcell/api
            - github.com/toolcell/toolcell/internal/protocol
            - github.com/toolcell/toolcell/internal/manager/plan
            - github.com/toolcell/toolcell/internal/manager/pod
            - github.com/toolcell/toolcell/internal/manager/link
          deny: [{pkg: github.com/toolcell/toolcell}, {pkg: k8s.io/client-go}, {pkg: sigs.k8s.io/controller-runtime}]
        start:
          files: ["**/internal/manager/start/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/toolcell/toolcell/api
            - github.com/toolcell/toolcell/internal/protocol
            - github.com/toolcell/toolcell/internal/manager
          deny: [{pkg: github.com/toolcell/toolcell}]
        controllers:
          files: ["**/controllers/*/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/toolcell/toolcell/api
            - github.com/toolcell/toolcell/internal/protocol
            - github.com/toolcell/toolcell/internal/manager
          deny: [{pkg: github.com/toolcell/toolcell}]
        controller-set:
          files: ["**/controllers/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/toolcell/toolcell/api
            - github.com/toolcell/toolcell/internal/protocol
            - github.com/toolcell/toolcell/internal/manager
            - github.com/toolcell/toolcell/controllers
          deny: [{pkg: github.com/toolcell/toolcell}]
        manager-program:
          files: ["**/cmd/manager/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/toolcell/toolcell/api
            - github.com/toolcell/toolcell/controllers
            - github.com/toolcell/toolcell/internal/manager
          deny: [{pkg: github.com/toolcell/toolcell}]
        runner-program:
          files: ["**/cmd/runner/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/toolcell/toolcell/internal/protocol
            - github.com/toolcell/toolcell/internal/sandbox
          deny: [{pkg: github.com/toolcell/toolcell}, {pkg: k8s.io}, {pkg: sigs.k8s.io}]
        proxy-program:
          files: ["**/cmd/egress-proxy/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/toolcell/toolcell/internal/protocol
            - github.com/toolcell/toolcell/internal/proxy
          deny: [{pkg: github.com/toolcell/toolcell}, {pkg: k8s.io}, {pkg: sigs.k8s.io}]
        store-program:
          files: ["**/cmd/store/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/toolcell/toolcell/internal/protocol
            - github.com/toolcell/toolcell/internal/store
          deny: [{pkg: github.com/toolcell/toolcell}, {pkg: k8s.io}, {pkg: sigs.k8s.io}]
        gateway-program:
          files: ["**/cmd/gateway/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/toolcell/toolcell/internal/front
          deny: [{pkg: github.com/toolcell/toolcell}, {pkg: sigs.k8s.io/controller-runtime}]
        plugin-program:
          files: ["**/cmd/kubectl-toolcell/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/toolcell/toolcell/internal/front
          deny: [{pkg: github.com/toolcell/toolcell}, {pkg: sigs.k8s.io/controller-runtime}]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
