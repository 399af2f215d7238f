"""Numba's usual waits. With the argument `after`, each has its fix."""

import sys

import numpy as np
from numba import cuda

FIXED = sys.argv[1:] == ["after"]
STEPS = range(20)
SIZE = 1 << 16


@cuda.jit
def increment(values):
    i = cuda.grid(1)
    if i < values.size:
        values[i] += 1


def host_argument():
    values = np.zeros(SIZE, np.float32)
    if FIXED:
        values = cuda.to_device(values)
    for _ in STEPS:
        increment[256, 256](values)  # argument


def download(values):
    stream, host = cuda.stream(), cuda.pinned_array(SIZE, np.float32)
    for _ in STEPS:
        increment[256, 256, stream](values)
        if FIXED:
            values.copy_to_host(host, stream=stream)
        else:
            values.copy_to_host()  # download


def element(values):
    for _ in STEPS:
        increment[256, 256](values)
        if not FIXED:
            values[0]  # element


def sync(values):
    for _ in STEPS:
        increment[256, 256](values)
        if not FIXED:
            cuda.synchronize()  # sync


host_argument()
on_device = cuda.to_device(np.zeros(SIZE, np.float32))
for case in (download, element, sync):
    case(on_device)
increment[256, 256](on_device)  # so that no wait is the final one
