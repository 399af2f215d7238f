#!/usr/bin/env bash
# Succeeds if this machine has an NVIDIA GPU that we may use.
case ${CUDA_VISIBLE_DEVICES-all} in "" | -1) exit 1 ;; esac
if command -v nvidia-smi >/dev/null; then
    nvidia-smi -L 2>/dev/null | grep -q '^GPU '
else
    compgen -G '/dev/nvidia[0-9]*' >/dev/null
fi
