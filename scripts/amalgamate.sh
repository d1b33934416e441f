#!/bin/sh
# Usage: amalgamate.sh VERSION ktrace.h|ktrace.c
# Prints lib/ktrace as its one public header, or as the one source file that goes with it.
set -eu
cd "$(dirname "$0")/../lib/ktrace"
export LC_ALL=C

printf '/*\n * ktrace %s, generated from lib/ktrace.\n *\n' "$1"
sed 's/^/ * /; s/ *$//' ../../LICENSE
printf ' */\n'

# Each local #include is replaced by its file, the first time only.
awk -v output="$2" '
function paste(file, shown,    line, words) {
    if (pasted[file]++)
        return
    while ((getline line < file) > 0) {
        if (line ~ /^#include "/) {
            split(line, words, "\"")
            paste(words[2], shown)
        } else if (shown) {
            print line
        }
    }
}
BEGIN {
    paste("ktrace.h", output == "ktrace.h")
    if (output == "ktrace.h")
        exit
    print "#include \"ktrace.h\"\n\n#if !KTRACE_DISABLED"
    paste("prologue.h", 1)
    for (i = 1; i < ARGC; i++) {
        print ""
        paste(substr(ARGV[i], 3), 1)
    }
    print "#endif"
}' ./*.h ./*.c | cat -s
