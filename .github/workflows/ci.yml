name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    name: make ${{ matrix.target }}
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        target: [lint, check-api, test-race, test-kind]
    steps:
      - uses: actions/checkout@v4
        with:
          # The compatibility checks read the released commit.
          fetch-depth: 0
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          cache-dependency-path: "**/go.sum"
      - uses: mamba-org/setup-micromamba@v2
      - if: matrix.target == 'test-kind'
        run: sudo hack/need-packages.sh busybox=busybox-static
      - run: make ${{ matrix.target }}
