#!/usr/bin/env bash
# Like torchrun or mpirun: `launcher.sh PROGRAM ARGUMENTS...` starts one rank for each word of
# ARGUMENTS, and fails with 9 if any rank does.
program=$1
shift
cd / || exit
ranks=()
for arguments; do
    read -ra words <<<"$arguments"
    RANK=${#ranks[@]} "$program" "${words[@]}" &
    ranks+=($!)
done
status=0
for rank in "${ranks[@]}"; do
    wait "$rank" 2>/dev/null || status=9
done
echo "launched ${#ranks[@]}"
exit $status
