# shellcheck shell=bash
# bash completion for quietlog. Commands, options and packs come from the command itself, so they cannot go stale.

_quietlog_offer() {
    mapfile -t COMPREPLY < <(compgen "$@" -- "$current")
}

_quietlog_files() {
    compopt -o filenames 2>/dev/null
    _quietlog_offer "${1:--f}"
}

_quietlog_commands() {
    _quietlog_offer -W "$("$program" --help | sed -nE 's/^  ([a-z]+)  .*/\1/p') $*"
}

_quietlog_packs() {
    _quietlog_offer -W "$("$program" packs | cut -d' ' -f1)"
}

_quietlog_runs() {
    compopt -o filenames 2>/dev/null
    _quietlog_offer "${1:--d}" -W "$("$program" ps | grep -oE '^[0-9a-f]{8}')"
}

_quietlog_value() {
    case $1 in
    --use | --show) _quietlog_packs ;;
    --rules) _quietlog_files ;;
    --dir) _quietlog_files -d ;;
    --program) _quietlog_offer -c ;;
    --split) _quietlog_offer -W 'thread process rank' ;;
    --tee) _quietlog_offer -W 'all 0' ;;
    --format) _quietlog_offer -W 'plain stamped jsonl' ;;
    --streams) _quietlog_offer -W 'logs stderr all' ;;
    --notes) _quietlog_offer -W '0 1' ;;
    --level) _quietlog_offer -W 'debug info warning error fatal' ;;
    --shell) _quietlog_offer -W 'sh fish csh' ;;
    esac
}

# The words from index $1 on are another program's command line.
_quietlog_program() {
    if declare -F _command_offset >/dev/null; then
        _command_offset "$1"
    elif ((COMP_CWORD == $1)); then
        _quietlog_offer -c
    else
        _quietlog_files
    fi
}

_quietlog() {
    local program=${COMP_WORDS[0]/#\~/$HOME} command=${COMP_WORDS[1]} current=${COMP_WORDS[COMP_CWORD]}
    local help word i awaits_value=''
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        _quietlog_commands help --help --version
        return
    fi
    help=$("$program" help "$command" 2>/dev/null) || return

    # bash splits --option=value into three words.
    for ((i = 2; i < COMP_CWORD; i++)); do
        word=${COMP_WORDS[i]}
        if [[ $awaits_value ]]; then
            [[ $word == = ]] || awaits_value=''
        elif [[ $word == --?* && $help == *" $word "[A-Z0-9]* ]]; then
            awaits_value=$word
        elif [[ $command == run && ($word == -- || $word != -*) ]]; then
            [[ $word != -- ]] || ((i++))
            _quietlog_program "$i"
            return
        fi
    done

    if [[ $awaits_value ]]; then
        current=${current#=}
        _quietlog_value "$awaits_value"
    elif [[ $current == -* || $command == env ]]; then
        _quietlog_offer -W "$(sed -nE 's/^  (-., )?(--[a-z-]+).*/\2/p' <<<"$help")"
    else
        case $command in
        help) _quietlog_commands ;;
        run) _quietlog_program "$COMP_CWORD" ;;
        packs) _quietlog_packs ;;
        ps) ;;
        runs) _quietlog_files -d ;;
        show | top | add | wait) _quietlog_runs ;;
        why | diff) _quietlog_runs -f ;;
        *) _quietlog_files ;;
        esac
    fi
}

complete -F _quietlog quietlog
