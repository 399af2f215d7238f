#!/bin/sh
# launch.sh COUNT COMMAND...: starts the ranks as torchrun would, and exits as the last that fails.
count=$1
shift
rm -f nccl-id
ranks=
for rank in $(seq 0 $((count - 1))); do
    RANK=$rank WORLD_SIZE=$count "$@" &
    ranks="$ranks $!"
done
status=0
for rank in $ranks; do
    wait "$rank" || status=$?
done
exit $status
