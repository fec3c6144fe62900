apiVersion: v2
name: toolcell
description: Runs the tools of AI agents in sandboxed Pods
type: application
# make dist sets both versions.
version: 0.0.0-dev
appVersion: dev
kubeVersion: ">=1.32.0-0"
