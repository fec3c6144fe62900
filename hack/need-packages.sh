#!/usr/bin/env bash
# Usage: need-packages.sh COMMAND=PACKAGE...
# Installs the Debian package of each missing command. Without root or apt-get, it names them and fails.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

missing=()
for need in "$@"; do
  program=$(command -v "${need%=*}" || true)
  # Debian's two busybox packages install the same command, and only the static one runs in an image.
  if [[ -z $program ]] || { [[ $need == *-static ]] && ldd "$program" &>/dev/null; }; then
    missing+=("${need#*=}")
  fi
done
((${#missing[@]})) || exit 0

if ((EUID != 0)) || ! command -v apt-get >/dev/null; then
  echo "Install these Debian packages, or your system's equivalents: ${missing[*]}" >&2
  exit 1
fi
echo "Installing from Debian: ${missing[*]}"
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends -o DPkg::Lock::Timeout=120 "${missing[@]}" >/dev/null
