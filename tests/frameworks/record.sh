#!/bin/sh
# Traces all the programs at once, on a GPU, and leaves their recordings and output in a folder.
if [ $# -lt 1 ]; then
    echo "usage: $0 FOLDER [PYTHON [SECONDS]]" >&2
    exit 2
fi
here=$(cd "${0%/*}" && pwd)
mkdir -p "$1" || exit 2
export XLA_PYTHON_CLIENT_PREALLOCATE=false XLA_FLAGS=--xla_gpu_autotune_level=0
for program in "$here"/programs/with_*.py; do
    name=${program##*/with_}
    name=${name%.py}
    TRACECP_OUTPUT="$1/$name" timeout "${3:-40}" env LD_PRELOAD="$here/../../build/libtracecp.so" \
        "${2:-python3}" "$program" >"$1/$name.txt" 2>&1 &
done
wait
