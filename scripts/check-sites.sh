#!/bin/sh
# Usage: check-sites.sh BINUTILS_PREFIX KERNEL
# Fails if the tracer or the trap entry has a function site: tracing those would recurse.
set -eu

sites=$(mktemp)
trap 'rm -f "$sites"' EXIT
"$1objcopy" -O binary --only-section=.sites "$2" "$sites"
{
    "$1nm" --defined-only "$2"
    od -An -v -w8 -tx8 "$sites"
} | awk '
    NF == 3 { names[$1] = $3; addresses[$3] = $1; next }
    # Addresses are of one width, so they compare as text.
    $1 "" < addresses["tracer_text_end"] "" || names[$1] ~ /^ktrace_/ {
        print "error: " names[$1] " is tracer or trap-entry code, and must have no function site"
        failed = 1
    }
    END { exit failed }' >&2
