# Pinned tools. Each lives in a folder of CACHE named for its version, so that a fresh clone reuses
# what an earlier one built. A folder gets its .done file last, so an interrupted install starts over.

CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/toolcell
KUBERNETES_VERSION ?= 1.34.3

# The compiler is faster if it collects garbage only when it holds 1 GiB, which few packages bring it to.
COMPILE := GOGC=off GOMEMLIMIT=1GiB
# Hundreds of these lines would bury the ones that say what is being waited for.
QUIETLY := 2>&1 | sed '/^go: downloading /d' >&2

# $(call conda-tools,VARIABLE,name,packages[,flags]) installs packages from conda-forge.
define conda-tools
$(1) := $(CACHE)/$(2)-$(firstword $(shell echo '$(3) $(4)' | cksum))
$$($(1))/.done:
	@command -v micromamba >/dev/null || { echo 'Install micromamba (https://mamba.readthedocs.io): it fetches $(2) from conda-forge.' >&2; exit 1; }
	@echo 'Fetching $(2) from conda-forge'
	@rm -rf $$(@D) && micromamba create -q -y -p $$(@D) --override-channels -c conda-forge $(4) $(3) && touch $$@
endef

# $(call go-tools,VARIABLE,name[,flags[,go]]) builds the tools of the module hack/tools/name. Where they can, these modules
# require the project's versions of the libraries that they share with it, so that those compile once.
# modules-name only downloads what that build will need.
define go-tools
$(1) := $(CACHE)/$(2)-$(firstword $(shell { cat hack/tools/$(2)/go.mod $(wildcard hack/tools/$(2)/*.go); printf %s '$(3)'; } | cksum))
$$($(1))/.done:
	@echo 'Compiling $(2)'
	@$(COMPILE) GOBIN=$$(@D)/bin $(or $(4),go) -C hack/tools/$(2) install -ldflags='-s -w' $(3) tool $(QUIETLY) && touch $$@
.PHONY: modules-$(2)
modules-$(2):
	@test -e $$($(1))/.done || go -C hack/tools/$(2) list -deps -f '{{""}}' $(3) tool $(QUIETLY)
endef

$(eval $(call conda-tools,CLIENTS,clients,kubernetes-client=1.34.3 kubernetes-helm=4.2.0 kustomize=5.8.1))
$(eval $(call conda-tools,KUBERNETES,kubernetes,$(foreach part,server node,kubernetes-$(part)=$(KUBERNETES_VERSION))))
$(eval $(call conda-tools,NODE_PARTS,node,runc=1.4.1 cni-plugins=1.3.0 coredns=1.8.4))
$(eval $(call conda-tools,LINTERS,linters,golangci-lint=2.12.2 actionlint=1.7.12 ruff=0.16.9))
$(eval $(call conda-tools,PYTHON,python,python=3.11 python-kubernetes=35.0.0 aiohttp=3 mypy=2.3.0 pytest pip hatchling))
# The kernel is compared with plain Python on the oldest version that it supports, and on the newest.
$(eval $(call conda-tools,OLDEST_PYTHON,oldest-python,python=3.9))
$(eval $(call conda-tools,NEWEST_PYTHON,newest-python,python=3.15))
# The contents of the development images, laid out for /usr/local.
$(eval $(call conda-tools,PYTHON_IMAGE,python-image,python=3.12 numpy=2 pandas matplotlib-base=3 curl=8 sysroot_linux-64=2.34,--relocate-prefix /usr/local))
$(eval $(call conda-tools,POSTGRES_IMAGE,postgres-image,postgresql=17 sysroot_linux-64=2.34,--relocate-prefix /usr/local))
$(eval $(call conda-tools,SEAWEEDFS,seaweedfs,seaweedfs=4.18 sysroot_linux-64=2.34))
# Its Python is 3.13 or newer, which checks certificates more strictly than the other image's.
TOOLBOX_PACKAGES := bash coreutils tar git curl=8 openssh make gcc=14 binutils nodejs=22 openjdk=21 ca-certificates \
	python=3.13 pip setuptools pytest numpy=2 pandas matplotlib-base=3 psutil pyzmq aiohttp requests httpx sysroot_linux-64=2.34
$(eval $(call conda-tools,TOOLBOX_IMAGE,toolbox-image,$(TOOLBOX_PACKAGES),--relocate-prefix /usr/local))

# The SDKs that the tests run, and TypeScript's checkers, from npm. E2B's need Node 22.
$(eval $(call conda-tools,NODEJS,nodejs,nodejs=22.22))
SDKS := $(CACHE)/sdks-$(firstword $(shell { cat test/sdk/package-lock.json; echo '$(notdir $(NODEJS))'; } | cksum))
$(SDKS)/.done: | $(NODEJS)/.done
	@echo 'Fetching the SDKs from npm'
	@rm -rf $(@D) && mkdir -p $(@D) && cp test/sdk/package*.json $(@D) && ln -s $(NODEJS)/bin/node $(@D)/node
	@cd $(@D) && PATH="$(NODEJS)/bin:$$PATH" npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >/dev/null && touch $@

$(eval $(call go-tools,CODEGEN,codegen))
$(eval $(call go-tools,APIDIFF,apidiff))
$(eval $(call go-tools,KIND,kind))
# For a host without micromamba. Its version is that of its libraries, which only the linker can tell it.
KUBECTL_VERSION := $(shell sed -n 's|.*k8s.io/kubectl v0|v1|p' hack/tools/kubectl/go.mod)
$(eval $(call go-tools,KUBECTL,kubectl,-ldflags="-s -w -X k8s.io/component-base/version.gitVersion=$(KUBECTL_VERSION)"))
# These three are compiled because Debian 12 and conda-forge have no kube-router, no containerd with image volumes,
# and no etcd recent enough for the API server to serve consistent lists from its cache.
CONTAINERD_TAGS := no_btrfs,no_devmapper,no_zfs,no_rdt,no_tracing,nri_no_wasm
$(eval $(call go-tools,CONTAINERD,containerd,-tags $(CONTAINERD_TAGS)))
$(eval $(call go-tools,ETCD,etcd))
$(eval $(call go-tools,KUBE_ROUTER,kube-router))

# Only the VM needs these. Debian's runsc comes without the shim for containerd, and this gVisor is written for Go 1.24.
$(eval $(call conda-tools,GVISOR_GO,gvisor-go,go-nocgo=1.24))
$(eval $(call go-tools,GVISOR,gvisor,,GOROOT= GOTOOLCHAIN=local $(GVISOR_GO)/bin/go))
$(GVISOR)/.done: | $(GVISOR_GO)/.done
# Debian withdraws a kernel once it has a newer one, so this cannot be pinned.
VM_KERNEL := $(CACHE)/vm-kernel
$(VM_KERNEL)/.done:
	@echo "Fetching Debian's kernel"
	@rm -rf $(@D) && hack/fetch-kernel.sh $(@D) && touch $@

# Go names etcd's binary after its module, "server".
$(ETCD)/bin/etcd: | $(ETCD)/.done
	@ln -sf server $@

# A third of the program is debug data. It is replaced and not changed, since it is a hard link into micromamba's cache.
$(SEAWEEDFS)/.stripped: $(SEAWEEDFS)/.done
	@hack/need-packages.sh strip=binutils
	@strip -o $(@D)/weed $(@D)/bin/weed && mv $(@D)/weed $(@D)/bin/weed && touch $@

# A sandbox cannot write bytecode, and an image resets the timestamps that would validate it. Without
# bytecode of the unchecked kind, Python would compile every module that it imports, on every call.
$(PYTHON_IMAGE)/.compiled $(TOOLBOX_IMAGE)/.compiled: %/.compiled: %/.done
	@echo 'Compiling the Python modules of $(firstword $(subst -, ,$(notdir $(@D))))-image'
	@$(@D)/bin/python3 -I -W ignore -m compileall -q -f -j 0 --invalidation-mode unchecked-hash -x '/site-packages/.*/tests/' \
		-s $(@D) -p /usr/local $(@D)/lib/python3.?? && touch $@
