#!/bin/sh
# Usage: symbols.sh [NM KERNEL]
# Prints the kernel's table of struct ktrace_symbol as assembly; with no kernel, an empty one.
set -eu

{ [ $# -eq 0 ] || "$1" --numeric-sort --print-size --line-numbers --defined-only "$2"; } |
    awk -v top="$(pwd -P)/" '
    function string(text) {
        if (!(text in labels)) {
            labels[text] = ".Lstring" ++strings
            pool = pool labels[text] ": .asciz \"" text "\"\n"
        }
        return labels[text]
    }
    BEGIN {
        print ".section .symbols, \"a\"\n.balign 8\n.globl kernel_symbols, kernel_symbol_count"
        print "kernel_symbol_count: .quad (.Lend - kernel_symbols) / 32\nkernel_symbols:"
    }
    # Labels have no size, and names with a dot belong to static variables of functions.
    $3 ~ /^[TtDdBbRr]$/ && length($2) == 16 && ($3 ~ /[Tt]/ || $4 !~ /\./) {
        file = substr($0, index($0, "\t") + 1)
        sub(/:[0-9?]*$/, "", file)
        if (index(file, top) == 1) file = substr(file, length(top) + 1)
        sub(/^(\.\/)+/, "", file)
        if (index($0, "\t") == 0) file = "unknown"
        print ".quad 0x" $1 ", 0x" $2 ", " string($4) ", " ($3 ~ /[Tt]/ ? string(file) : 0)
    }
    END { printf ".Lend:\n%s", pool }'
