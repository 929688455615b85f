#!/bin/sh
# What `make acceptance` runs, once both builds are made: the tests whose names contain a FILTER, one at a time.
#
#   e2e/acceptance.sh TARGET_FOLDER FILTER...
set -eu
target=$1
shift
log=$target/acceptance.log
: >"$log"
# A test that cannot run fails.
export CI=true

e2e() {
    cargo test --locked --workspace --test e2e -- --include-ignored "$@"
}

# run BUILD NAMES
run() {
    [ -n "$2" ] || return 0
    export CHANGEFEED_BIN_DIR="$target/$1"
    # shellcheck disable=SC2086 # One name in each word.
    e2e --nocapture --test-threads=1 --exact $2 2>>"$log"
}

names=$(e2e --list "$@" | sed -n 's/: test$//p')
if [ -z "$names" ]; then
    echo "No test's name contains: $*" >&2
    exit 2
fi

# These stop the worker at tripwires, which a release build lacks.
tripped='^recovery::|(^|::)tripwires::'
failed=0
run release "$(echo "$names" | grep -Ev "$tripped")" || failed=1
run debug "$(echo "$names" | grep -E "$tripped")" || failed=1
if [ $failed = 1 ]; then
    grep -A 12 -E '^Error|panicked at' "$log" >&2 || true
    echo "The servers' logs are in $log." >&2
fi
exit $failed
