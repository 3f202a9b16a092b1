#!/usr/bin/env bash
# old_driver.sh PAIRS FOLDER: with the old driver in FOLDER, a program names the cause, whether it
# then fails or takes the CPU.
set -euxo pipefail
export LD_LIBRARY_PATH=$2:${LD_LIBRARY_PATH:-}
cause="the driver is too old: it supports CUDA 11.4"
atoms=$(mktemp --suffix .xyz)
trap 'rm -f "$atoms"' EXIT
printf '2\n\nAr 0 0 0\nAr 1 0 0\n' >"$atoms"

output=$("$1" "$atoms" --cutoff 2 2>&1)
[[ $output == *"running on the CPU"*"$cause"*"pairs 1"* ]]
output=$("$1" "$atoms" --cutoff 2 --backend cpu 2>&1)
[[ $output != *driver* ]]
output=$("$1" "$atoms" --cutoff 2 --backend cuda 2>&1) && exit 1
[[ $output == *"$cause"* ]]
