#!/bin/sh
# Usage: tool-prefix.sh x86_64|arm64
# Prints what goes before gcc, ld and nm for this architecture: nothing if the host's own fit.
# If none is installed, it prints Debian's prefix and fails.
set -eu

cpu=$1
[ "$cpu" != arm64 ] || cpu=aarch64
case $(gcc -dumpmachine 2>/dev/null) in "$cpu"-*linux*) exit 0 ;; esac
for system in linux-gnu unknown-linux-gnu linux-musl suse-linux none-elf elf; do
    if command -v "$cpu-$system-gcc" >/dev/null; then
        echo "$cpu-$system-"
        exit 0
    fi
done
echo "$cpu-linux-gnu-"
exit 1
