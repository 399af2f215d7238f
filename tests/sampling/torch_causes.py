"""Like causes.py, for the causes that real PyTorch has."""

import time

import causes
import torch


class Slow(torch.utils.data.Dataset):
    def __len__(self):
        return 10**6

    def __getitem__(self, index):
        time.sleep(3 * causes.SECONDS)
        return index


def loading():
    batches = iter(torch.utils.data.DataLoader(Slow(), num_workers=1))
    while True:
        yield
        next(batches)  # loading


def compiling():
    compiled, values = torch.compile(lambda x: x.sin() + 1, backend="eager"), torch.ones(8)
    compiled(values)
    while True:
        yield
        torch.compiler.reset()
        compiled(values)  # compiling


causes.main(vars(causes) | globals())
