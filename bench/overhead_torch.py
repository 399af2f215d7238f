"""A launch-bound PyTorch loop for overhead.py. Prints the nanoseconds that a launch takes."""

import contextlib
import importlib
import sys
import time

LAUNCHES = 100_000

if __name__ == "__main__":
    torch = importlib.import_module("torch")
    value = torch.ones(1, device="cuda").add_(1)
    with torch.profiler.profile() if "--profile" in sys.argv else contextlib.nullcontext():
        torch.cuda.synchronize()
        start = time.monotonic_ns()
        for _ in range(LAUNCHES):
            value.add_(1)
        torch.cuda.synchronize()
        print((time.monotonic_ns() - start) / LAUNCHES)
