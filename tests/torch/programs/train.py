"""A small training loop with five ways to wait for the GPU. Each runs a different number of times,
so that a count in a report can belong to one line only."""

import time

import torch

STEPS = 24


def mark(name, start):
    """Lets a test find the CUDA calls of one line in the simulator's log."""
    print(f"span {name} {start} {time.monotonic_ns()}")


def main():
    model = torch.nn.Sequential(
        torch.nn.Linear(1024, 2048, device="cuda"),
        torch.nn.ReLU(),
        torch.nn.Linear(2048, 16, device="cuda"),
    )
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001, momentum=0.9)
    inputs = torch.randn(4096, 1024, device="cuda")
    labels = torch.zeros(4096, 16)
    now = time.monotonic_ns
    for step in range(STEPS):
        outputs = model(inputs)
        start = now()
        targets = labels.to("cuda")  # upload
        mark("upload", start)
        loss = torch.nn.functional.mse_loss(outputs, targets)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 2 == 0:
            start = now()
            loss.item()  # item
            mark("item", start)
        if step % 3 == 0:
            start = now()
            outputs.detach().cpu()  # cpu
            mark("cpu", start)
        if step % 4 == 0:
            start = now()
            if loss.isnan():  # if
                print("diverged")
            mark("if", start)
        if step % 8 == 0:
            start = now()
            print(outputs[0])  # print
            mark("print", start)
    torch.cuda.synchronize()


main()
