name: verify
# No path filter: a required check that does not run blocks the pull request.
on: pull_request
permissions:
  contents: read
jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    env:
      NAMESPACE: verify-${{ github.run_id }}-${{ github.run_attempt }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.TOOLCELL_REPOSITORY }}
          ref: ${{ vars.TOOLCELL_REF }}
          path: .toolcell
      - uses: actions/setup-go@v5
        with:
          go-version-file: .toolcell/go.mod
          cache-dependency-path: .toolcell/go.sum
      - name: Install the plugin
        run: go install -C .toolcell ./cmd/kubectl-toolcell
      - name: Apply the Tools
        env:
          CONFIG: ${{ secrets.VERIFY_KUBECONFIG }}
        run: |
          install -D -m 600 <(printf '%s\n' "$CONFIG") ~/.kube/config
          kubectl create namespace "$NAMESPACE"
          kubectl label namespace "$NAMESPACE" purpose=verify
          kubectl apply -n "$NAMESPACE" -f tools/
      - name: Verify them
        run: kubectl toolcell verify -n "$NAMESPACE" --junit verify.xml
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: verify
          path: verify.xml
      - name: Remove the namespace
        if: always()
        run: kubectl delete namespace "$NAMESPACE" --ignore-not-found --wait=false
