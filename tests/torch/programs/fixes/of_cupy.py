"""Waits in CuPy. With the argument `after`, each has its fix."""

import sys

import cupy
import cupyx

FIXED = sys.argv[1] == "after"
STEPS = range(6)
NOT_BLOCKING = {} if cupy.__version__.startswith("12.") else {"blocking": False}
x = cupy.ones(1 << 20, dtype=cupy.float32)


def readback():
    total = cupy.zeros((), dtype=x.dtype) if FIXED else 0.0
    for _ in STEPS:
        total += (x[0] + 1) if FIXED else float(x[0] + 1)


def download():
    pinned = cupyx.empty_pinned(x.shape, x.dtype)
    for _ in STEPS:
        if FIXED:
            (x + 1).get(stream=cupy.cuda.get_current_stream(), out=pinned, **NOT_BLOCKING)
        else:
            cupy.asnumpy(x + 1)


def upload():
    host = cupyx.zeros_pinned(x.shape, x.dtype)
    for _ in STEPS:
        (x + 1).set(host, stream=cupy.cuda.get_current_stream() if FIXED else None)


def sync():
    first, second = cupy.cuda.Stream(), cupy.cuda.Stream()
    for _ in STEPS:
        with first:
            y = x + 1
        if FIXED:
            second.wait_event(first.record())
        else:
            first.synchronize()
        with second:
            y += 1


for case in (readback, download, upload, sync):
    case()
x += 1  # so that no wait is the final one
