"""The tutorial's training loop: `train.py bad` reads the loss in every step, `fixed` rarely."""

import sys
import time

import torch

STEPS = 200


def next_batch() -> torch.Tensor:
    time.sleep(0.003)  # stands for reading and decoding
    return torch.ones(64, 1024, device="cuda").repeat(64, 1)


def main(is_fixed: bool) -> None:
    model = torch.nn.Sequential(
        torch.nn.Linear(1024, 4096), torch.nn.ReLU(), torch.nn.Linear(4096, 1024)
    ).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
    total = torch.zeros((), device="cuda") if is_fixed else 0.0
    for _ in range(STEPS):
        loss = model(next_batch()).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if is_fixed:
            total += loss.detach()
        else:
            total += loss.item()
    print(f"mean loss {float(total) / STEPS:.4f}")


main(sys.argv[1:] == ["fixed"])
