# shellcheck shell=bash
# These helpers run a program as a user would. Set `mpiexec`, `program` and `backend`, and source
# this: it moves to an empty folder, where `out` and `err` hold the output of the last run.
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder" || exit

fail() {
    echo "$*" >&2
    cat out err >&2
    exit 1
}

# attempt RANKS OPTION...
attempt() {
    local ranks=$1
    shift
    "${mpiexec:?}" -n "$ranks" "${program:?}" --backend "${backend:?}" "$@" >out 2>err
}

run() {
    attempt "$@" || fail "$program failed on $*"
}

# skip_without_gpu OPTION...: the options make a short run.
skip_without_gpu() {
    if ! attempt 1 "$@" && grep -qE "no CUDA device|without CUDA" err; then
        exit 77
    fi
}

# skip_without_file PATH
skip_without_file() {
    if [[ ! -e $1 ]]; then
        echo "skipped: there is no file $1; see CELLS_TEST_DATA"
        exit 77
    fi
}

value() {
    awk -v key="$1" '$1 == key { print $2; found = 1 } END { exit !found }' out
}

# near KEY EXPECTED TOLERANCE
near() {
    awk -v a="$(value "$1")" -v b="$2" -v most="$3" \
        'BEGIN { exit !(a ~ /^-?[0-9]/ && a - b <= most && b - a <= most) }' ||
        fail "$1 is not within $3 of $2"
}

# refused WORDS OPTION...
refused() {
    local words=$1
    shift
    ! attempt 3 "$@" || fail "$program accepted $*"
    grep -q -- "$words" err || fail "the error does not say: $words"
}
