#!/bin/sh
# Usage: check-layers.sh OBJECT_FOLDER LAYER...
# Fails if a layer includes a header of a later one, or if one of its objects uses a symbol that a
# later one defines. A LAYER is a comma-separated list of folders and C files, lowest layer first.
set -eu
objects=$1
shift

list_uses() {
    rank=0
    for layer in "$@"; do
        rank=$((rank + 1))
        for file in $(echo "$layer" | tr , '\n' | xargs -I{} find {} -name '*.[ch]'); do
            echo "file $file $rank"
            sed -n 's/^#include "\(.*\)"/\1/p' "$file" | while read -r header; do
                for folder in "${file%/*}" . lib tools; do
                    if [ -f "$folder/$header" ]; then
                        echo "include $file $(realpath --relative-to=. "$folder/$header")"
                        break
                    fi
                done
            done
            for object in "$objects/${file%.c}.o" "$objects/${file%.c}".*.o; do
                [ ! -f "$object" ] || nm -g "$object" | awk -v file="$file" '
                    { print ($(NF - 1) == "U" ? "use" : "define"), file, $NF }'
            done
        done
    done
}

list_uses "$@" | awk '
    $1 == "file" { rank[$2] = $3 }
    $1 == "define" { home[$3] = $2; objects++ }
    $1 == "include" || $1 == "use" { user[++count] = $2; used[count] = $3 }
    END {
        for (i = 1; i <= count; i++) {
            target = used[i] in home ? home[used[i]] : used[i]
            if (target in rank && rank[target] > rank[user[i]]) {
                print user[i] ": refers up to " used[i] (target != used[i] ? " in " target : "")
                failed = 1
            }
        }
        if (!objects)
            print "no objects were found, so the link order was not checked"
        exit failed || !objects
    }' >&2
