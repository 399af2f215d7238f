"""Starts torch.profiler, a second CUPTI client, in the middle of the run."""

import torch
from torch.profiler import ProfilerActivity, profile

x = torch.ones(1024, device="cuda")
for _ in range(5):
    (x + 1).sum().item()
with profile(activities=[ProfilerActivity.CUDA]) as profiler:
    for _ in range(7):
        x.neg().sum().item()
for _ in range(5):
    (x + 1).sum().item()
print(sum("neg_kernel" in event.name for event in profiler.events()))
