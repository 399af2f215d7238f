#!/usr/bin/env bash
# Prints the man page. What it says of each command is that command's own --help.
set -euo pipefail
tracecp=$1
version=$("$tracecp" --version)

as_roff() {
    sed -e 's/\\/\\e/g' -e 's/-/\\-/g' -e "s/'/\\\\(aq/g" -e 's/^\./\\\&./'
}

commands() {
    local name help
    for name in $("$tracecp" --help | sed -n 's/^  tracecp \([a-z]\+\).*/\1/p'); do
        help=$("$tracecp" "$name" --help)
        printf '.SS "tracecp %s"\n.nf\n%s\n.fi\n' "$name" "$(as_roff <<<"$help")"
    done
}

while IFS= read -r line; do
    case $line in
    @COMMANDS@) commands ;;
    *) printf '%s\n' "${line//@VERSION@/$version}" ;;
    esac
done <"$(dirname "$0")/tracecp.1.in"
