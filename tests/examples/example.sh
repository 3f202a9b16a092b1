#!/usr/bin/env bash
# example.sh [LAUNCHER...] PROGRAM: runs one of the examples to copy, and checks what it prints.
set -euo pipefail

case $(basename "${!#}") in
list_c) expected=$'0 1\n0 2\n1 0\n2 0' ;;
list_fortran) expected=$'1 2\n1 3\n2 1\n3 1' ;;
halo) expected="each ion has -6 times its charge around it" ;;
stream) expected="24576 entries; charges -6 and 6" ;;
[1-4]_*) expected="energy 13.796854" ;; # 1_loop finds this without the library.
esac

status=0
output=$("$@" 2>&1) || status=$?
[[ $output != *"no CUDA device"* ]] || exit 77
diff <(echo "$expected") <(echo "$output")
exit $status
