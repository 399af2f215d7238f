#!/bin/sh
# Gets NVIDIA's runtime and CUPTI of other CUDA releases from PyPI, for the tests of layouts and
# signatures. Those tests skip a release that could not be had, so a failure here is no error.
set -u
root=${1:?usage: $0 FOLDER}

fetch() {
    folder=$root/$1
    shift
    [ ! -d "$folder" ] || return 0
    rm -rf "$folder.part"
    if "${PYTHON:-python3}" -m pip install --quiet --no-deps --no-compile --only-binary :all: \
        --retries 1 --timeout 20 --target "$folder.part" "$@" >/dev/null 2>&1; then
        find "$folder.part" -name 'libnvperf*' -delete
        mv "$folder.part" "$folder"
    else
        echo "$0: could not get $*" >&2
    fi
}

mkdir -p "$root"
fetch 11.8 nvidia-cuda-cupti-cu11==11.8.87 nvidia-cuda-runtime-cu11==11.8.89
fetch 12.4 nvidia-cuda-cupti-cu12==12.4.127 nvidia-cuda-runtime-cu12==12.4.127
fetch 12.9 nvidia-cuda-cupti-cu12==12.9.79 nvidia-cuda-runtime-cu12==12.9.79
fetch 13.5 nvidia-cuda-cupti==13.5.76 nvidia-cuda-runtime==13.5.76
