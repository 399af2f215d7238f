"""Waits inside PyTorch's own Python code. With the argument `after`, each has its fix."""

import sys

import torch
import torch.distributed as dist

FIXED = sys.argv[1] == "after"
STEPS = range(6)


def weight():
    made = torch.nn.Parameter(torch.ones(64, device="cuda"))
    made.grad = torch.ones_like(made)
    return made


def grad_scaler():
    w = weight()
    optimizer = torch.optim.SGD([w], lr=0.1, fused=FIXED)
    scaler = torch.amp.GradScaler()
    for _ in STEPS:
        scaler.scale(w.sum()).backward()
        scaler.step(optimizer)
        scaler.update()


def validation():
    x = torch.ones(64, device="cuda")
    for _ in STEPS:
        torch.distributions.Normal(x, x, validate_args=not FIXED).log_prob(x)


def clipping():
    w = weight()
    for _ in STEPS:
        try:
            torch.nn.utils.clip_grad_norm_([w], 1.0, error_if_nonfinite=not FIXED)
        except RuntimeError:
            continue  # the simulator's norm is made up


def tensor_rate():
    rate = torch.full((), 0.1, device="cuda")
    optimizer = torch.optim.SGD([weight()], lr=rate, fused=FIXED)
    for _ in STEPS:
        optimizer.step()


def step_count():
    w = weight()
    optimizer = torch.optim.Adam([w], fused=FIXED)
    optimizer.step()
    # As a checkpoint may leave it. What the simulator reads back makes sense only as an integer.
    optimizer.state[w]["step"] = torch.ones((), device="cuda", dtype=None if FIXED else torch.long)
    for _ in STEPS:
        optimizer.step()


def gloo():
    dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
    x = torch.ones(64, device="cpu" if FIXED else "cuda")
    for _ in STEPS:
        dist.all_reduce(x)
    dist.destroy_process_group()


for case in (grad_scaler, validation, clipping, tensor_rate, step_count, gloo):
    case()
torch.ones(1, device="cuda")  # so that no wait is the final one
