"""A read-back of a Triton kernel's result, and tuning by size. `after` fixes the tuning."""

import sys

import torch
import triton
import triton.language as tl

FIXED = sys.argv[1:] == ["after"]
SIZE = 4096


@triton.jit
def increment(values, size, block: tl.constexpr):
    at = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(values + at, tl.load(values + at, mask=at < size) + 1, mask=at < size)


configs = [triton.Config({"block": 1024}, num_warps=warps) for warps in (4, 8)]
tuned = triton.autotune(configs, key=[] if FIXED else ["size"])(increment)
x = torch.zeros(SIZE, device="cuda")
for _ in range(20):
    increment[(4,)](x, SIZE, block=1024)
    x[0].item()  # item
for size in (1024, 2048, 4096):
    tuned[(4,)](x, size)  # tuned
