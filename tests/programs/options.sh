#!/usr/bin/env bash
# options.sh DEMO: the programs read options as people type them.
set -euxo pipefail
demo=$1
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

# runs STEPS OPTION...
runs() {
    "$demo" --backend cpu "${@:2}" >out 2>err
    grep -qx "steps $1" out
}

# refused WORDS OPTION...
refused() {
    "$demo" --backend cpu "${@:2}" >out 2>err && exit 1
    grep -qF -- "$1" err
}

runs 8 --steps 010
grep -q "warning: --steps 010 means 8" err
for same in 07=7 09=9 0xA=10 1e1=10 1.2E1=12; do
    runs "${same#*=}" --steps="${same%=*}"
    grep -q warning err && exit 1
done

refused "--steps needs a value" --steps= 5
refused "--steps: missing argument" --steps
refused "--snapshot needs a value" --snapshot --overwrite
[[ ! -e --overwrite ]]
for value in 1.5 1e-1 5x nan " "; do
    refused "--steps takes a whole number" --steps "$value"
done
refused "to 2147483647, not" --steps 1e10
refused "cannot" --restart=--absent

"$demo" --help >out
grep -q octal out
