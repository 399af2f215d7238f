"""Waits in and around a compiled function. `after` fixes the one inside."""

import sys

import torch

FIXED = sys.argv[1:] == ["after"]


@torch.compile(fullgraph=FIXED)
def step(x):
    y = torch.sin(x) + 1
    if FIXED:
        y = torch.where(y.sum() > 0, y * 2, y)
    elif y.sum() > 0:  # branch
        y = y * 2
    return y.cos()


x = torch.ones(4096, device="cuda")
for _ in range(20):
    x = step(x)
    x[0].item()  # item
x += 1  # so that no wait is the final one
