#!/bin/sh
# Usage: need-packages.sh SET...
# Installs the missing Debian packages of the sets in packages.txt. On other systems it only names
# what is missing. The set "build" stands for the tools and both architectures.
set -eu

list=$(dirname "$0")/packages.txt
missing=
names=
sets=$(echo " $* " | sed 's/ build / tools x86_64 arm64 /')
while read -r set package probe; do
    case $sets in *" $set "*) ;; *) continue ;; esac
    case $probe in
    dpkg) dpkg-query -Wf '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
        ! command -v dpkg-query >/dev/null ;;
    compiler) probe=$("$(dirname "$0")/tool-prefix.sh" "$set") || { probe="a gcc for $set, such as ${probe}gcc" && false; } ;;
    /*) test -e "$probe" ;;
    *) command -v "$probe" >/dev/null ;;
    esac || {
        missing="$missing $package"
        names="$names
    $probe (on Debian: $package)"
    }
done <"$list"
[ -n "$missing" ] || exit 0

if ! command -v apt-get >/dev/null; then
    echo "These are missing; install them with your system's package manager:$names" >&2
    exit 1
fi
echo "Installing missing packages:$missing"
as_root=
[ "$(id -u)" = 0 ] || as_root=sudo
$as_root apt-get -qq update
# shellcheck disable=SC2086 # one word per package
$as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install -y --no-install-recommends $missing
