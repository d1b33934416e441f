#!/bin/sh
# Usage: symbols.sh [NM KERNEL [OBJECT_FOLDER OBJECT...]] >symbols.s
# Prints ktrace_symbols and ktrace_symbol_count as assembly; with no KERNEL, an empty table.
# The objects give each function its source file, for globs such as arch/*.
set -eu

list_symbols() {
    nm=$1 kernel=$2
    if [ $# -gt 3 ]; then
        shift 3
        "$nm" --print-file-name --print-size --defined-only "$@"
    fi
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
        print ".section .note.GNU-stack, \"\"\n.section .rodata.ktrace_symbols, \"a\"\n.balign 8\n.globl ktrace_symbols, ktrace_symbol_count"
        print "ktrace_symbol_count: .dc.a .Lcount\nktrace_symbols:"
    }
    # The objects come first. A name and a size tell which source a function is from.
    folder != "" && index($1, folder) == 1 {
        source = substr($1, length(folder) + 1)
        sub(/(\.tracer|\.untraced)?\.o:.*/, ".c", source)
        sources[$4, $2] = source
        next
    }
    # Labels have no size, and data with a dot in its name is a static variable of a function.
    NF == 4 && $3 ~ /^[TtWDdBbRrSsGg]$/ && ($3 ~ /[TtW]/ || $4 !~ /\./) {
        count++
        print ".dc.a 0x" $1 ", 0x" $2 ", " string($4) ", " ($3 ~ /[TtW]/ ? string(sources[$4, $2]) : 0)
    }
    END { printf ".set .Lcount, %d\n%s", count, pool }'
