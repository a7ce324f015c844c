#compdef quietlog
# zsh completion for quietlog. Commands, options and packs come from the command itself, so they cannot go stale.

local program=${~${(Q)words[1]}} line
local -a match mbegin mend specs

_quietlog_commands() {
    local -a subcommands=(${(f)"$($program --help | sed -nE 's/^  ([a-z]+)  +/\1:/p')"})
    _describe command subcommands
}

_quietlog_packs() {
    local -a packs=(${(f)"$($program packs | sed -E 's/[ *]+/:/')"})
    _describe pack packs
}

_quietlog_runs() {
    local -a runs=(${(f)"$($program ps | sed -nE 's/^([0-9a-f]{8})( +[^ ]+){6} +/\1:/p')"})
    _describe 'live run' runs
    _files -/
}

if ((CURRENT == 2)) || [[ $words[2] == help ]]; then
    _quietlog_commands
    return
fi

local -A values=(
    --use _quietlog_packs
    --show _quietlog_packs
    --rules _files
    --dir '_files -/'
    --program '_command_names -e'
    --split '(thread process rank)'
    --tee '(all 0)'
    --format '(plain stamped jsonl)'
    --streams '(logs stderr all)'
    --notes '(0 1)'
    --level '(debug info warning error fatal)'
    --shell '(sh fish csh)'
)
for line in ${(f)"$($program help $words[2] 2>/dev/null)"}; do
    [[ $line =~ '^  (-., )?(--[a-z-]+) ?([^ ]*) +(.*)' ]] || continue
    specs+=("*$match[2]${match[3]:+=}[${match[4]//\]/\\]}]${match[3]:+:$match[3]:$values[$match[2]]}")
done

shift words
((CURRENT--))
case $words[1] in
run) _arguments -S $specs '(-)1:program:_command_names -e' '(-)*::argument:_normal' ;;
env | ps) _arguments $specs ;;
packs) _arguments $specs '*:pack:_quietlog_packs' ;;
runs) _arguments -S $specs '1:directory:_files -/' ;;
show | top | add | wait) _arguments -S $specs '1:run:_quietlog_runs' ;;
why | diff) _arguments -S $specs '*:run or log:{_quietlog_runs; _files}' ;;
*) _arguments -S $specs '*:file:_files' ;;
esac
