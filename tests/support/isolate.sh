#!/usr/bin/env bash
# isolate.sh COMMAND...: runs a test with a TMPDIR of its own. MPI jobs that share one race to make
# and remove Open MPI's folder there.
TMPDIR=$(mktemp -d) || exit
export TMPDIR
trap 'rm -rf "$TMPDIR"' EXIT
"$@"
