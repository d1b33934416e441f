#!/bin/sh
# Usage: symbols.sh [NM KERNEL [OBJECT_FOLDER OBJECT...]] >symbols.s
# Prints ktrace_symbol_table as assembly; with no KERNEL, an empty table.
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
        print ".section .note.GNU-stack, \"\"\n.section .rodata.ktrace_symbols, \"a\"\n.balign 8\n.globl ktrace_symbol_table"
        print "ktrace_symbol_table: .dc.a .Lsymbols, .Lcount, .Llines, .Lsize\n.Lsymbols:"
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
    NF == 4 && $3 ~ /^[TtW]$/ {
        sub(/^0+/, "", $1)
        size = 0
        for (i = 1; i <= length($2); i++)
            size = 16 * size + index("123456789abcdef", substr($2, i, 1))
        line = "symbol 0x" ($1 == "" ? 0 : $1) " " size " " $4
        lines = lines ".ascii \"" line "\\n\"\n"
        bytes += length(line) + 1
    }
    END { printf ".set .Lcount, %d\n.set .Lsize, %d\n.Llines:\n%s%s", count, bytes, lines, pool }'
