# shellcheck shell=bash
# Bash completion for ktrace-ctl, tracebox, ktrace-dump, ktracer and fdrd.

# Offers the words of $1. Bash breaks a word at a colon, so what precedes one is left out.
_ktrace_offer() {
    local typed=${COMP_LINE:0:COMP_POINT}
    typed=${typed##*[ ,]}
    local kept=${typed%"${typed##*:}"}
    local listed=${COMP_WORDS[COMP_CWORD]}
    listed=${listed%"${listed##*,}"}
    local word
    COMPREPLY=()
    while read -r word; do
        if [[ -n $word && $word == "$typed"* ]]; then
            COMPREPLY+=("$listed${word#"$kept"}")
        fi
    done <<<"${1// /$'\n'}"
}

# Offers the flags that the help of the command "$@" names.
_ktrace_offer_flags() {
    _ktrace_offer "$("$@" --help | sed '/^Example/,$d' |
        grep -oE -- '(^|[[ (|])--?[a-zA-Z][a-z-]*' | tr -d '[ (|' | sort -u)"
}

# Offers what the target of $KTRACE_TARGET has. Its names are data, and are never expanded.
_ktrace_offer_from_target() {
    _ktrace_offer "$(ktrace-ctl list --timeout 1 "$1" 2>/dev/null | grep -E '^[[:alnum:]_./:-]+$')"
}

_ktrace_ctl() {
    local command=("$1")
    if [[ $1 != *tracebox ]]; then
        if ((COMP_CWORD == 1)); then
            _ktrace_offer "boot bootconfig list listen pipe poweroff read record recover rewind run set \
start status stop --help --version"
            return
        fi
        command+=("${COMP_WORDS[1]}")
    fi
    local before=${COMP_LINE:0:COMP_POINT}
    before=${before% *}
    case ${before##* } in
    --arch) _ktrace_offer "x86_64 arm64" ;;
    --buffering-mode) _ktrace_offer "oneshot circular streaming" ;;
    --categories) _ktrace_offer_from_target categories ;;
    -e | --events) _ktrace_offer_from_target events ;;
    --functions | --graph | --graph-roots) _ktrace_offer_from_target functions ;;
    list) _ktrace_offer "events functions categories tracers" ;;
    bootconfig) _ktrace_offer "list attach remove" ;;
    *) [[ $2 != -* ]] || _ktrace_offer_flags "${command[@]}" ;;
    esac
}

# Offers the first word of each line under the heading $2 in the help of the command $1.
_ktrace_offer_section() {
    _ktrace_offer "$("$1" --help | sed -n "/^$2/,/^\$/s/^  \([a-z]*\).*/\1/p")"
}

_ktrace_dump() {
    if [[ $3 == -f ]]; then
        _ktrace_offer_section "$1" Formats
    elif [[ $2 == -* ]]; then
        _ktrace_offer_flags "$1"
    elif ((COMP_CWORD == 1)); then
        _ktrace_offer_section "$1" Commands
        mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$2")
    fi
}

_ktracer() {
    case $3 in
    -a | -r | -S) _ktrace_offer_from_target functions ;;
    *) [[ $2 != -* ]] || _ktrace_offer_flags "$1" ;;
    esac
}

_fdrd() {
    [[ $2 != -* ]] || _ktrace_offer_flags "$1"
}

complete -o default -F _ktrace_ctl ktrace-ctl tracebox
complete -o default -o filenames -F _ktrace_dump ktrace-dump
complete -o default -F _ktracer ktracer
complete -o default -F _fdrd fdrd
