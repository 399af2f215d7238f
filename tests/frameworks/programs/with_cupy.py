"""CuPy's usual waits."""

import cupy

x = cupy.ones((512, 512), dtype=cupy.float32)
for _ in range(20):
    y = x * 0.5 + 1
    change = cupy.abs(y - x).max()
    float(change)  # float
    if (y * y).min() < -1:  # if
        y += 1
    cupy.asnumpy(y[:8] + 1)  # asnumpy
    x = y + 1
