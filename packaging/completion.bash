# Bash completion for tailrace. Commands, options and their values are read from its own help.

_tailrace_offer() {
    local IFS=$'\n'
    COMPREPLY+=($(compgen -W "$1" -- "$cur"))
}

_tailrace_commands() {
    "$program" help 2>/dev/null | awk '/^  tailrace / { print $2 }'
}

# The help puts the words that can be typed between backquotes.
_tailrace_literals() {
    grep -o '`[a-z0-9-]*`' <<<"$1" | tr -d '`'
}

_tailrace_groups() {
    local directory=tailrace file i
    for ((i = 2; i < ${#words[@]} - 1; i++)); do
        [[ ${words[i]} == --dir ]] && directory=${words[i + 1]}
        [[ ${words[i]} == --dir=* ]] && directory=${words[i]#*=}
    done
    for file in "${directory/#\~/$HOME}"/dirprm/*.prm "${directory/#\~/$HOME}"/dirchk/*.group; do
        file=${file##*/}
        [[ ${file%.*} =~ ^[a-zA-Z0-9_]+$ && $file != mgr.prm ]] && echo "${file%.*}"
    done
}

_tailrace() {
    local cur prev words cword split program=$1 help option
    _init_completion -s -n : || return
    __expand_tilde_by_ref program
    if ((cword == 1)); then
        _tailrace_offer "$(_tailrace_commands)"$'\n--help\n--version'
        return
    fi

    help=$("$program" help "${words[1]}" 2>/dev/null)
    [[ $help == "tailrace ${words[1]} "* ]] || return
    local synopsis=${help%%$'\n'*}
    if [[ $prev == --* ]] && option=$(grep -E -e "^  ${prev//[^a-z-]/} [^ ]" <<<"$help"); then
        case $option in
        "  $prev D "*) _filedir -d ;;
        "  $prev FILE "*) _filedir ;;
        *) _tailrace_offer "$(_tailrace_literals "$option")" ;;
        esac
    elif [[ $cur == -* ]]; then
        _tailrace_offer "$(awk '/^  --/ { print $1 }' <<<"$help")"$'\n--help'
    elif [[ $synopsis =~ [a-z]+(\|[a-z]+)+ ]] && ((cword == 2)); then
        _tailrace_offer "${BASH_REMATCH//|/$'\n'}"
    else
        case $synopsis in
        *FILE*) _filedir ;;
        *GROUP*) _tailrace_offer "$(_tailrace_groups)" ;;
        *TOPIC*) _tailrace_offer "$(_tailrace_commands && _tailrace_literals "$help")" ;;
        esac
    fi
}

complete -F _tailrace tailrace
