#!/usr/bin/env bash
# format1.sh COMMAND...: runs a command in a scratch folder that holds the snapshots of format 1.
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
tar -C "$folder" -xf "$(dirname "$0")/format1.tar.xz"
cd "$folder"
"$@"
