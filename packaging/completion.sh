#!/usr/bin/env bash
# Prints the completion script for bash or zsh. The commands and options are those of --help.
set -euo pipefail
shell=$1
tracecp=$2

# A line for each: NAME|PURPOSE
commands() {
    "$tracecp" --help | sed -nE 's/^  tracecp ([a-z]+)( +[^a-z ][^ ]*)* +(.*)/\1|\3/p'
}

# A line for each: FLAGS|VALUE|DESCRIPTION. VALUE is empty, "file", "text", or "=" and its choices.
options() {
    "$tracecp" "$1" --help | awk '
        function value_of(word, text) {
            if (word == "FORMAT") {
                gsub(/ ?\([^)]*\)|,| or/, "", text)
                return "=" text
            }
            if (word ~ /^[a-z]/) {
                gsub(/\|/, " ", word)
                return "=" word
            }
            return word ~ /^(FILE|DIR|PATH|FOLDER)/ ? "file" : word == "" ? "" : "text"
        }
        function finish() {
            sub(/^ +/, "", text)
            sub(/ *\(TRACECP_.*/, "", text)
            if (flags) print flags "|" value_of(word, text) "|" text
            flags = word = text = ""
        }
        NR == 1 && match($0, /\[--[a-z-]+ [a-z]+\|[a-z|]+\]/) {
            split(substr($0, RSTART + 1, RLENGTH - 2), parts, " ")
            print parts[1] "|" value_of(parts[2]) "|"
        }
        /^ +-/ && !/^          / {
            finish()
            match($0, /-[-a-z]+(, -[-a-z]+)?/)
            flags = substr($0, RSTART, RLENGTH)
            text = substr($0, RSTART + RLENGTH)
            sub(/,/, "", flags)
            if (match(text, /^ [^ ]+/)) {
                word = substr(text, 2, RLENGTH - 1)
                text = substr(text, RLENGTH + 1)
            }
            next
        }
        /^          / { sub(/^ +/, " "); text = text $0; next }
        { finish() }
        END { finish(); print "--help||list the options" }'
}

bash_commands() {
    local name flags value flag
    for name in $(commands | cut -d'|' -f1); do
        while IFS='|' read -r flags value _; do
            for flag in $flags; do
                printf "        ['%s %s']='%s'\n" "$name" "$flag" "$value"
            done
        done < <(options "$name")
    done
}

zsh_text() {
    sed -e "s/[]:[]/\\\\&/g" -e "s/'/'\\\\''/g" <<<"$1"
}

zsh_commands() {
    local name flags value text flag action
    while IFS='|' read -r name _; do
        printf '    %s) options=(\n' "$name"
        while IFS='|' read -r flags value text; do
            case $value in
            file) action=:file:_files ;;
            text) action=':value: ' ;;
            =*) action=":value:(${value#=})" ;;
            *) action= ;;
            esac
            for flag in $flags; do
                [[ $flag != --* || -z $value ]] || flag+='='
                printf "        '*%s[%s]%s'\n" "$flag" "$(zsh_text "$text")" "$action"
            done
        done < <(options "$name")
        printf '    ) ;;\n'
    done < <(commands)
}

while IFS= read -r line; do
    case $line in
    @OPTIONS@) "${shell}_commands" ;;
    @PURPOSES@) commands | while IFS='|' read -r name text; do
        printf "        '%s:%s'\n" "$name" "$(zsh_text "$text")"
    done ;;
    *@NAMES@*) printf '%s\n' "${line//@NAMES@/$(commands | cut -d'|' -f1 | xargs)}" ;;
    *) printf '%s\n' "$line" ;;
    esac
done <"$(dirname "$0")/completion.$shell.in"
