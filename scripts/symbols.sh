#!/bin/sh
# Usage: symbols.sh [NM KERNEL OBJECT_FOLDER OBJECT...]
# Prints the kernel's table of struct ktrace_symbol as assembly; with no kernel, an empty one.
set -eu

list_symbols() {
    nm=$1 kernel=$2
    shift 3
    "$nm" --print-file-name --print-size --defined-only "$@"
    "$nm" --numeric-sort --print-size --defined-only "$kernel"
}

{ [ $# -eq 0 ] || list_symbols "$@"; } | awk -v folder="${3-}" '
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
    # The objects come first. A name and a size tell which source a function is from.
    index($1, folder) == 1 {
        source = substr($1, length(folder) + 1)
        sub(/(\.tracer|\.untraced)?\.o:.*/, ".c", source)
        sources[$4, $2] = source
        next
    }
    # Labels have no size, and data with a dot in its name is a static variable of a function.
    NF == 4 && $3 ~ /^[TtDdBbRr]$/ && ($3 ~ /[Tt]/ || $4 !~ /\./) {
        print ".quad 0x" $1 ", 0x" $2 ", " string($4) ", " ($3 ~ /[Tt]/ ? string(sources[$4, $2]) : 0)
    }
    END { printf ".Lend:\n%s", pool }'
