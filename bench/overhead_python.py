"""For overhead.py: LIBRARY CALLS. Prints the nanoseconds of a sync below Python's frames."""

import ctypes
import os
import sys
from pathlib import Path

FRAMES = 20


def descend_in_python(library: ctypes.CDLL, depth: int) -> float:
    if depth > 1:
        return descend_in_python(library, depth - 1)
    library.time_syncs.restype = ctypes.c_double
    return float(library.time_syncs(ctypes.c_long(int(sys.argv[2]))))


if __name__ == "__main__":
    nanoseconds = descend_in_python(ctypes.CDLL(sys.argv[1]), FRAMES)
    (recording,) = Path(os.environ["TRACECP_OUTPUT"]).glob("*/recording.tracecp")
    if descend_in_python.__name__.encode() not in recording.read_bytes():
        sys.exit("the tracer took no Python frames")
    print(nanoseconds, flush=True)
    os._exit(0)
