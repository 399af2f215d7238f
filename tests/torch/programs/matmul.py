"""Looks as if it read a value back on every step, but the tensor is on the CPU."""

import torch

matrix = torch.randn(2048, 2048, device="cuda")
counter = torch.zeros(1)
for _ in range(50):
    product = matrix @ matrix
    counter += 1
    steps = counter.item()
torch.cuda.synchronize()  # final
print(steps)
