# Every target fetches or builds what it needs. docs/development.md explains the cluster.

# make demo also runs under macOS's make 3.81, which has no .SHELLFLAGS, with bash 3.2 and BSD tools.
SHELL := /usr/bin/env bash -euo pipefail
.DEFAULT_GOAL := help
MAKEFLAGS += --no-print-directory

# The same settings for every build, so that tools, tests and images share one build cache.
# The binaries are stripped and lint runs vet, so debug data and go test's own vet would only cost time.
export CGO_ENABLED := 0
export GOFLAGS := -buildvcs=false -trimpath -gcflags=all=-dwarf=false -vet=off

include hack/tools.mk

PROVIDER ?=
INSTALL ?= true
TESTFLAGS ?=
# How QEMU runs the VM: tcg emulates, and kvm is faster where it works.
ACCEL ?= tcg
# Empty leaves out the postgres, seaweedfs and toolbox images, which the demo does not use.
LARGE_IMAGES := yes
# What a kind cluster's images are made of: conda packages, as the tests need, or Docker's busybox and Python.
IMAGES ?= $(shell test "$$(uname -sm)" = 'Linux x86_64' && command -v micromamba >/dev/null && echo conda || echo docker)

# The settings of a release. docs/install.md explains them.
VERSION ?= 0.1.0
DIST ?= dist
ARCHES ?= amd64 arm64
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
URL_BASE ?= https://downloads.invalid/toolcell/v$(VERSION)
REGISTRY ?=

# The commit of the last release. The Go API and an upgrade are both checked against it.
RELEASED := 2daa3488243a8966afcc8961ce2ebbca40ecbfeb
export TOOLCELL_RELEASED := $(RELEASED)

# Set on every use, so that no target can reach the cluster in the caller's own kubeconfig.
ON_CLUSTER := KUBECONFIG="$(CURDIR)/.cluster/kubeconfig" KUBECACHEDIR="$(CURDIR)/.cluster/kubectl-cache" PATH="$(CURDIR)/bin:$$PATH" \
	TOOLCELL_CLUSTER_DIR="$(CURDIR)/.cluster" TOOLCELL_SDKS="$(SDKS)"
CLUSTER := PATH="$(CURDIR)/bin:$(KIND)/bin:$$PATH" bin/cluster -provider='$(PROVIDER)'
START = $(CLUSTER) -install=$(INSTALL) -kubernetes-version=$(KUBERNETES_VERSION) -image-cache=$(CACHE)/images
CONDA_IMAGES = -python-image=$(PYTHON_IMAGE) $(if $(LARGE_IMAGES),-postgres-image=$(POSTGRES_IMAGE) -seaweedfs-image=$(SEAWEEDFS) -toolbox-image=$(TOOLBOX_IMAGE))
NODE_PATH := $(CLIENTS)/bin:$(KUBERNETES)/bin:$(NODE_PARTS)/bin:$(CONTAINERD)/bin:$(ETCD)/bin:$(KUBE_ROUTER)/bin
RELEASE := PATH="$(CLIENTS)/bin:$$PATH" bin/dist -out='$(DIST)' -version='$(VERSION)' \
	-arches='$(ARCHES)' -platforms='$(PLATFORMS)' -url-base='$(URL_BASE)'
CROSS_PLATFORMS := darwin/arm64 darwin/amd64 linux/arm64
ENVTEST := $(CURDIR)/bin/envtest

MODULE = $(shell go list -m)
# cmd/manager is left out: its tests start no goroutine, and it alone needs the API server's libraries.
# So is internal/manager/result, which is pure, and which the detector makes ten times as slow.
RACE_PACKAGES = $$(go list ./controllers/... ./internal/manager/... | grep -v '/result$$')
UNIT_PACKAGES = $$(go list ./... | grep -Ev '^$(MODULE)/(test|controllers|internal/manager)(/|$$)') ./internal/manager/result ./test/api/...
# The race detector needs a build of its own of every library, which is faster without inlining.
RACE_FLAGS = -race -gcflags='all=-dwarf=false -l' -gcflags='std=-dwarf=false' -gcflags='$(MODULE)/...=-dwarf=false'
# The isolation tests of roles, admission, credentials and the upkeep of NetworkPolicies, which are the same on any node.
NODE_INDEPENDENT := ^Test(Manager|Agent|Viewer|WritingATool|EachPolicy|PolicyChange|RouteCredential|NobodyCanClaim|ANamespaceCanAsk|ASessionServesOnly)
# Compiles what go test will need. It is a step of its own, so that the tests do not inherit the compiler's settings.
COMPILE_TESTS = $(COMPILE) go list -deps -test -export -f '{{""}}'

.PHONY: help
help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-16s%s\n", $$1, $$2 }' Makefile
	@echo
	@echo 'Settings: PROVIDER=node|kind  IMAGES=conda|docker  KUBERNETES_VERSION=$(KUBERNETES_VERSION)  INSTALL=false  ACCEL=kvm  TESTFLAGS="-run Name -v"'

.PHONY: demo
demo: ## Start the cluster, run some Python in a sandbox, and print the result
	@$(MAKE) up LARGE_IMAGES= IMAGES=docker
	@export $(ON_CLUSTER); set -x; \
	kubectl delete tex/hello --ignore-not-found; \
	kubectl apply -f config/samples/hello.yaml; \
	kubectl wait tex/hello --for=condition=Finished --timeout=2m; \
	kubectl get tex/hello; \
	kubectl get tex/hello -o jsonpath='{.status.stdout}{.status.stderr}'
	@$(ON_CLUSTER) kubectl wait tex/hello --for=condition=Succeeded --timeout=0 >/dev/null

.PHONY: up
up: bin/cluster ## Start or refresh the development cluster, with Toolcell installed
	@case '$(IMAGES)' in conda | docker) ;; *) echo 'IMAGES is "$(IMAGES)"; it must be conda or docker' >&2; exit 1 ;; esac
	@provider=$$($(CLUSTER) provider); $(MAKE) up-$$provider-$(IMAGES)

.PHONY: up-node-conda up-node-docker up-kind-conda up-kind-docker
# The node has no Docker to take images from.
up-node-conda up-node-docker: parts-node
	@$(START) $(CONDA_IMAGES) -node-path=$(NODE_PATH) -cni-dir=$(NODE_PARTS)/lib/cni up
up-kind-conda: parts-kind
	@$(START) $(CONDA_IMAGES) up
up-kind-docker: parts-docker
	@$(START) up
# Without this, a missing micromamba would show as tests that fail.
test-e2e test-isolation test-faults test-release bench bench-files bench-egress: IMAGES = conda

.PHONY: down
down: bin/cluster ## Remove the development cluster
	@$(CLUSTER) down

.PHONY: vm-up
vm-up: bin/cluster ## Add a second node in a virtual machine, or refresh it
	@test "$$($(CLUSTER) provider)" = node || { echo 'The VM cannot join a kind cluster: run make vm-up PROVIDER=node, as root.' >&2; exit 1; }
	@$(MAKE) up
	@hack/need-packages.sh qemu-system-x86_64=qemu-system-x86 modprobe=kmod mke2fs=e2fsprogs
	@$(MAKE) -s $(VM_KERNEL)/.done $(GVISOR)/.done
	@$(CLUSTER) -vm-kernel=$(VM_KERNEL) -gvisor=$(GVISOR)/bin -accel='$(ACCEL)' vm up

.PHONY: vm-down
vm-down: bin/cluster ## Remove the second node
	@$(CLUSTER) vm down

.PHONY: test
test: ## Run the unit, race, end-to-end, isolation, fault and release tests
	@$(MAKE) -j1 test-unit test-cluster test-race

.PHONY: test-cluster
test-cluster: ## Run the fault, end-to-end, isolation and release tests
	@# The faults come first: they mostly wait, and CI runs its other checks in that time.
	@$(MAKE) -j1 test-faults test-e2e test-isolation test-release

.PHONY: test-unit
test-unit: bin/envtest bin/weed $(PYTHON)/.done $(OLDEST_PYTHON)/.done $(NEWEST_PYTHON)/.done ## Run the tests that need no node, except those of test-race
	@hack/need-packages.sh runsc=runsc
	@$(COMPILE_TESTS) $(UNIT_PACKAGES) ./controllers/simulation $(QUIETLY)
	PATH="$(CURDIR)/bin:$$PATH" KUBEBUILDER_ASSETS="$(ENVTEST)" KERNEL_TEST_PYTHONS="$(OLDEST_PYTHON):$(NEWEST_PYTHON)" go test $(TESTFLAGS) $(UNIT_PACKAGES)
	@# The race detector makes a schedule six times as slow, so the whole simulation runs without it.
	go test -run='^TestSimulation' $(TESTFLAGS) ./controllers/simulation
	$(PYTHON)/bin/python3 -m pytest -q clients/python/tests/unit

.PHONY: test-race
test-race: ## Run the tests of the manager's packages under the race detector
	@hack/need-packages.sh gcc=build-essential
	@CGO_ENABLED=1 $(COMPILE_TESTS) $(RACE_FLAGS) $(RACE_PACKAGES) $(QUIETLY)
	CGO_ENABLED=1 go test $(RACE_FLAGS) -short -timeout=40m $(TESTFLAGS) $(RACE_PACKAGES)

.PHONY: test-e2e
test-e2e: vm-down up $(PYTHON)/.done $(SDKS)/.done ## Run the end-to-end tests on the development cluster
	PATH="$(PYTHON)/bin:$$PATH"; $(ON_CLUSTER) go test -count=1 -timeout=25m -parallel=6 $(TESTFLAGS) ./test/e2e/...
	PATH="$(PYTHON)/bin:$$PATH"; $(ON_CLUSTER) go test -count=1 $(TESTFLAGS) ./test/readme

.PHONY: test-isolation
test-isolation: vm-down up ## Run the isolation tests on the development cluster
	$(ON_CLUSTER) go test -count=1 -timeout=15m -parallel=6 $(TESTFLAGS) ./test/isolation/...

.PHONY: test-faults
test-faults: vm-down up ## Run executions while parts of the development cluster are killed
	$(ON_CLUSTER) go test -count=1 -timeout=30m ./test/faults $(TESTFLAGS)

.PHONY: test-release
test-release: vm-down up $(SDKS)/.done ## Install, upgrade, uninstall and push a release on the development cluster
	PATH="$(CLIENTS)/bin:$(KIND)/bin:$$PATH"; $(ON_CLUSTER) go test -count=1 -timeout=15m ./test/release $(TESTFLAGS)

.PHONY: test-nodes
test-nodes: vm-up ## Run the tests that need a second node, cgroup v2 or gVisor
	@for class in gvisor vm-runc; do \
		echo "The isolation suite, under $$class"; \
		TOOLCELL_RUNTIME_CLASS=$$class $(ON_CLUSTER) go test -count=1 -timeout=30m -parallel=2 -skip='$(NODE_INDEPENDENT)' $(TESTFLAGS) ./test/isolation; \
	done
	$(ON_CLUSTER) go test -count=1 -timeout=30m $(TESTFLAGS) ./test/nodes
	@$(CLUSTER) vm down

.PHONY: bench
bench: vm-down up $(SDKS)/.done ## Measure the latency and throughput of calls: beside a bare Pod, with a kernel, in sessions and through the gateway
	$(ON_CLUSTER) go test -run='^$$' -bench=Calls -benchtime=1x -timeout=45m ./test/bench $(TESTFLAGS)

.PHONY: bench-scale
bench-scale: bin/envtest ## Measure the manager with thousands of stored executions
	KUBEBUILDER_ASSETS="$(ENVTEST)" go test -run='^$$' -bench=. -benchtime=1x -timeout=30m ./test/bench/scale $(TESTFLAGS)

.PHONY: bench-files
bench-files: vm-down up ## Measure large files beside kubectl exec, their memory, and warm calls during transfers
	$(ON_CLUSTER) go test -run='^$$' -bench=Files -benchtime=1x -timeout=30m $(TESTFLAGS) ./test/bench

.PHONY: bench-egress
bench-egress: vm-down up ## Measure downloads and small requests through the egress proxy and its routes, and its memory
	$(ON_CLUSTER) go test -run='^$$' -bench=Egress -benchtime=1x $(TESTFLAGS) ./test/bench

.PHONY: test-kind
test-kind: ## Run the end-to-end, isolation and fault tests on kind
	@$(MAKE) -j1 PROVIDER=kind test-e2e test-isolation test-faults

.PHONY: generate
generate: $(CODEGEN)/.done $(CLIENTS)/.done ## Regenerate deep-copy code, CRDs, RBAC, the chart's manifests and docs/api.md
	$(CODEGEN)/bin/controller-gen object paths=./api/...
	$(CODEGEN)/bin/controller-gen crd rbac:roleName=toolcell-manager \
		paths=./api/... paths=./controllers/... paths=./cmd/manager/... \
		output:crd:artifacts:config=config/crd/bases output:rbac:artifacts:config=config/rbac
	for part in default gateway monitoring; do \
		{ echo "# Generated from config/$$part by make generate. DO NOT EDIT."; $(CLIENTS)/bin/kustomize build config/$$part; } \
			> config/chart/generated/$$part.yaml; \
	done
	$(CODEGEN)/bin/crd-ref-docs --log-level=ERROR --config=hack/api-docs.yaml --source-path=api --renderer=markdown --output-path=docs/api.md
	@# It prints a CEL rule on a list's items as a Go struct.
	sed -i -E 's#items:XValidation: [^|]*<nil>.. <br />##' docs/api.md

.PHONY: dist
dist: bin/dist $(CLIENTS)/.done ## Write the files of a release to dist/
	@$(RELEASE)

.PHONY: push
push: bin/dist $(CLIENTS)/.done ## Publish the images to REGISTRY, and write dist/ with their digests
	@test -n '$(REGISTRY)' || { echo 'Name the registry: make push REGISTRY=HOST/PATH' >&2; exit 1; }
	@$(RELEASE) -registry='$(REGISTRY)'

.PHONY: linters lint
linters: $(LINTERS)/.done $(PYTHON)/.done $(SDKS)/.done
lint: linters ## Check the Go, Python and TypeScript code, and the workflows
	@# By default, these two would spend much of their time collecting garbage.
	$(COMPILE) go vet ./...
	GOGC=400 GOMEMLIMIT=4GiB $(LINTERS)/bin/golangci-lint run ./...
	$(LINTERS)/bin/ruff check .
	$(PYTHON)/bin/mypy --strict --config-file clients/python/pyproject.toml clients/python/src internal/sandbox/kernel/python examples/data-analysis examples/coding-agent examples/eval examples/authenticated-api
	$(SDKS)/node $(SDKS)/node_modules/.bin/biome lint --error-on-warnings examples/typescript test/sdk
	@# The checker finds the packages only beside the source.
	cp examples/typescript/analyse.ts $(SDKS) && cd $(SDKS) && \
		./node node_modules/.bin/tsc --noEmit --strict --skipLibCheck --module nodenext --target es2023 --types node analyse.ts
	$(LINTERS)/bin/actionlint

.PHONY: check-api
check-api: $(APIDIFF)/.done ## Check that api/ and pkg/ are compatible with the last release
	@hack/check-api.sh $(APIDIFF)/bin/apidiff $(RELEASED)

.PHONY: check-cross
check-cross: ## Check that the program that runs the cluster compiles for macOS and arm64
	@# Nothing runs the result, and the compiler is much faster if it does not optimise.
	for platform in $(CROSS_PLATFORMS); do \
		GOOS=$${platform%/*} GOARCH=$${platform#*/} $(COMPILE) go build -gcflags='all=-N -l -dwarf=false' -o /dev/null ./hack/cluster; \
	done

# What each provider needs before the cluster can start. Downloads run beside the compiler, each kind in a make of
# its own. Within a kind they take turns: two compilers at once would both compile the libraries that they share.
# bin/kubectl comes first, so that a missing micromamba is reported at once.
.PHONY: parts parts-node parts-kind parts-docker fetch-images fetch-node fetch-kind modules-node compile-node compile-kind
parts: bin/kubectl bin/kubectl-toolcell fetch-images
	@hack/need-packages.sh busybox=busybox-static
parts-node: bin/kubectl
	@echo compile-node fetch-node modules-node | xargs -n 1 -P 3 $(MAKE) -s
parts-kind: bin/kubectl
	@echo compile-kind fetch-kind | xargs -n 1 -P 2 $(MAKE) -s
parts-docker: compile-kind $(KUBECTL)/.done
	@ln -sf $(KUBECTL)/bin/kubectl bin/kubectl
fetch-images: $(PYTHON_IMAGE)/.compiled $(if $(LARGE_IMAGES),$(POSTGRES_IMAGE)/.done $(SEAWEEDFS)/.stripped $(TOOLBOX_IMAGE)/.compiled)
fetch-node: fetch-images $(KUBERNETES)/.done $(NODE_PARTS)/.done
	@hack/need-packages.sh busybox=busybox-static ip=iproute2 iptables=iptables ipset=ipset conntrack=conntrack nsenter=util-linux
fetch-kind: fetch-images
	@hack/need-packages.sh busybox=busybox-static
modules-node: modules-etcd modules-containerd modules-kube-router
	@test -e bin/linux-amd64/manager || go list -deps -f '{{""}}' ./cmd/... $(QUIETLY)
compile-node: bin/kubectl-toolcell $(ETCD)/bin/etcd $(CONTAINERD)/.done $(KUBE_ROUTER)/.done
compile-kind: bin/kubectl-toolcell $(KIND)/.done

# These always run: Go knows best what is out of date, and a link must follow the pinned version.
.PHONY: bin/cluster bin/dist bin/kubectl-toolcell bin/kubectl bin/envtest bin/weed
bin/cluster:
	@test -e $@ || echo 'Compiling the program that runs the cluster'
	@$(COMPILE) go build -o $@ ./hack/cluster $(QUIETLY)
bin/dist:
	@$(COMPILE) go build -o $@ ./hack/dist
bin/kubectl-toolcell:
	@test -e $@ || echo 'Compiling the kubectl plugin, and the Kubernetes libraries that the rest will share'
	@$(COMPILE) go build -ldflags='-s -w' -o $@ ./cmd/kubectl-toolcell $(QUIETLY)
	@ln -sf kubectl-toolcell bin/kubectl_complete-toolcell
bin/kubectl: $(CLIENTS)/.done
	@mkdir -p bin && ln -sf $(CLIENTS)/bin/kubectl $@
bin/weed: $(SEAWEEDFS)/.stripped
	@mkdir -p bin && ln -sf $(SEAWEEDFS)/bin/weed $@
bin/envtest: $(CLIENTS)/.done $(KUBERNETES)/.done $(ETCD)/bin/etcd
	@mkdir -p $@ && ln -sf $(CLIENTS)/bin/kubectl $(KUBERNETES)/bin/kube-apiserver $(ETCD)/bin/etcd $@
