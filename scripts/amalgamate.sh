#!/bin/sh
# Usage: amalgamate.sh VERSION ktrace.h|ktrace.c SOURCE...
# Prints lib/ktrace as its one public header, or as the one source file that goes with it.
set -eu
cd "$(dirname "$0")/.."
export LC_ALL=C
version=$1 output=$2
shift 2

printf '/*\n * ktrace %s, generated from lib/ktrace.\n *\n' "$version"
sed 's/^/ * /; s/ *$//' LICENSE
printf ' */\n'

# Each local #include is replaced by its file, the first time only.
awk -v output="$output" '
function paste(file, shown,    line, words, folder) {
    while (sub(/[a-z]+\/\.\.\//, "", file))
        continue
    if (pasted[file]++)
        return
    folder = file
    sub(/[^\/]*$/, "", folder)
    while ((getline line < file) > 0) {
        if (line ~ /^#include "/) {
            split(line, words, "\"")
            paste(folder words[2], shown)
        } else if (shown) {
            print line
        }
    }
}
# Headers come first, since a source may include one inside an #if.
function paste_headers_of(file,    line, words, folder) {
    folder = file
    sub(/[^\/]*$/, "", folder)
    while ((getline line < file) > 0) {
        if (split(line, words, "\"") == 3 && words[1] == "#include ")
            paste(folder words[2], 1)
    }
    close(file)
}
BEGIN {
    paste("lib/ktrace/include/ktrace.h", output == "ktrace.h")
    if (output == "ktrace.h")
        exit
    print "#define KTRACE_ONE_FILE\n#include \"ktrace.h\"\n\n#if !KTRACE_DISABLED"
    paste("lib/ktrace/base/prologue.h", 1)
    for (i = 1; i < ARGC; i++) {
        paste_headers_of(ARGV[i])
        print ""
        paste(ARGV[i], 1)
    }
    print "#endif"
}' "$@" | cat -s
