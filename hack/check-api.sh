#!/usr/bin/env bash
# Usage: check-api.sh APIDIFF COMMIT
# Fails if a program written against api/ and pkg/ at COMMIT might not compile against those of the working tree.
set -euo pipefail
apidiff=$1 released=$2
cd "$(dirname "$0")/.."

if ! git cat-file -e "$released^{commit}" 2>/dev/null; then
  echo "This clone lacks the released commit $released. If it is shallow, run: git fetch --unshallow" >&2
  exit 1
fi

# apidiff compares whole modules, so each side is a copy that holds only the public packages.
public=(go.mod go.sum api pkg)
module=$(go list -m)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/released" "$scratch/current"
git archive "$released" "${public[@]}" | tar -x -C "$scratch/released"
cp -r "${public[@]}" "$scratch/current"
for side in released current; do
  (cd "$scratch/$side" && "$apidiff" -m -w "../$side.api" "$module")
done

# apidiff exits with 0 whatever it finds.
breaks=$("$apidiff" -m -incompatible "$scratch/released.api" "$scratch/current.api")
if [[ -n $breaks ]]; then
  printf 'These changes break programs written against %s. Keep the old form beside the new one.\n%s\n' "$released" "$breaks" >&2
  exit 1
fi
echo "api/ and pkg/ are compatible with $released"
