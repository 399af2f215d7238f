#!/usr/bin/env bash
# Succeeds if this machine has an NVIDIA GPU that we may use.
[ "${CUDA_VISIBLE_DEVICES-all}" ] || exit 1
if command -v nvidia-smi >/dev/null; then
    nvidia-smi -L 2>/dev/null | grep -q '^GPU '
else
    compgen -G '/dev/nvidia[0-9]*' >/dev/null
fi
