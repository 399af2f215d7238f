"""A launch-bound training loop for sampling_cost.py.

For each number on its input it runs that many steps, and prints a step's nanoseconds: by the wall
clock, and on a core for all threads together.
"""

import importlib
import sys
import time
from typing import Any

torch = importlib.import_module("torch")
WARM_UP = 150  # past the launches that all get a stack


def prepare(size: int) -> int:
    return sum(number * number for number in range(size))


def forward(model: Any, inputs: Any) -> Any:
    return model(inputs).square().mean()


def backward(loss: Any) -> None:
    loss.backward()


def update(optimizer: Any) -> None:
    optimizer.step()
    optimizer.zero_grad()


def train(steps: int, model: Any, optimizer: Any, inputs: Any) -> None:
    for _ in range(steps):
        prepare(4000)
        backward(forward(model, inputs))
        update(optimizer)
    torch.cuda.synchronize()


def timed(*arguments: Any) -> None:
    train(*arguments)


if __name__ == "__main__":
    layers = [kind for _ in range(8) for kind in (torch.nn.Linear(64, 64), torch.nn.ReLU())]
    network = torch.nn.Sequential(*layers).cuda()
    parts = network, torch.optim.SGD(network.parameters(), lr=0.01), torch.ones(8, 64).cuda()
    train(WARM_UP, *parts)
    print("ready", flush=True)
    for line in sys.stdin:
        count, start, used = int(line), time.monotonic_ns(), time.process_time_ns()
        timed(count, *parts)
        times = time.monotonic_ns() - start, time.process_time_ns() - used
        print("took", *(total / count for total in times), flush=True)
