version: "2"
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/toolcell/toolcell]
linters:
  enable: [depguard, errorlint, misspell, nilerr, unconvert, unparam, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
  settings:
    # Imports point one way, down the list in docs/architecture.md. Each rule names all that its packages may import
    # of the project's own.
    depguard:
      rules:
        api:
          files: ["**/api/v1alpha1/*.go", "!$test"]
          deny: [{pkg: github.com/toolcell/toolcell}, {pkg: sigs.k8s.io/controller-runtime}]
        formats:
          files: ["**/internal/{wire,grant,hostrule,relay}/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/toolcell/toolcell/internal/hostrule]
          deny: [{pkg: github.com/toolcell/toolcell}, {pkg: k8s.io}, {pkg: sigs.k8s.io}]
        client:
          files: ["**/pkg/client/*.go", "**/pkg/client/modelapi/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/toolcell/toolcell/api]
          deny: [{pkg: github.com/toolcell/toolcell}, {pkg: sigs.k8s.io/controller-runtime}]
        runner-and-proxy:
          files: ["**/internal/{runner,setup,proxy,probe}/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/toolcell/toolcell/internal/wire
            - github.com/toolcell/toolcell/internal/grant
            - github.com/toolcell/toolcell/internal/relay
            - github.com/toolcell/toolcell/internal/setup
            - github.com/toolcell/toolcell/internal/hostrule
          deny: [{pkg: github.com/toolcell/toolcell}, {pkg: k8s.io}, {pkg: sigs.k8s.io}]
        schema:
          files: ["**/internal/schema/*.go", "!$test"]
          deny: [{pkg: github.com/toolcell/toolcell}]
        telemetry:
          files: ["**/internal/telemetry/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/toolcell/toolcell/api]
          deny: [{pkg: github.com/toolcell/toolcell}]
        plan:
          files: ["**/internal/plan/*.go", "!$test"]
          deny: [{pkg: github.com/toolcell/toolcell/internal/result}]
        pure:
          files: ["**/internal/{plan,result,sandbox}/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/toolcell/toolcell/api
            - github.com/toolcell/toolcell/internal/wire
            - github.com/toolcell/toolcell/internal/hostrule
            - github.com/toolcell/toolcell/internal/schema
            - github.com/toolcell/toolcell/internal/plan
            - github.com/toolcell/toolcell/internal/result
          deny: [{pkg: github.com/toolcell/toolcell}, {pkg: k8s.io/client-go}, {pkg: sigs.k8s.io/controller-runtime}]
        link:
          files: ["**/internal/link/*.go", "!$test"]
          deny:
            - pkg: github.com/toolcell/toolcell/internal/pool
            - pkg: github.com/toolcell/toolcell/internal/queue
            - pkg: github.com/toolcell/toolcell/internal/telemetry
        components:
          files: ["**/internal/{link,pool,queue}/*.go", "!$test"]
          deny:
            - pkg: github.com/toolcell/toolcell/controllers
            - pkg: github.com/toolcell/toolcell/internal/cli
            - pkg: github.com/toolcell/toolcell/internal/mcp
        front-doors:
          files: ["**/internal/{cli,mcp,verify}/*.go", "!$test"]
          deny: [{pkg: github.com/toolcell/toolcell/controllers}, {pkg: sigs.k8s.io/controller-runtime}]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
