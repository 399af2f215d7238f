"""torchrun --nproc-per-node N parallel.py MODE: ddp, fsdp, fsdp2 or values.

Rank 1 writes a slow log in each step, unless MODE has "fixed". With "busy" it computes instead.
With "hang" it stops for good, until an alarm ends all ranks.
"""

import os
import signal
import sys
import threading
import time

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed import fsdp

MODE = sys.argv[1]
STEPS = int(os.environ.get("STEPS", "20"))
LOG_SECONDS = float(os.environ.get("LOG_SECONDS", "0.1"))


def write_log():
    time.sleep(LOG_SECONDS)  # the slow line


def score():
    end = time.thread_time() + LOG_SECONDS
    while time.thread_time() < end:
        sum(range(100_000))  # the busy line


def wait_for_ever():
    threading.Event().wait()  # the stuck line


def check_values(rank, size):
    """The simulator's kernels compute nothing, but its copies and collectives do."""
    mine = torch.arange(4.0) + 10 * rank
    everyone = [torch.arange(4.0) + 10 * other for other in range(size)]
    total = mine.cuda()
    dist.all_reduce(total)
    assert torch.equal(total.cpu(), sum(everyone))
    gathered = torch.empty(4 * size, device="cuda")
    dist.all_gather_into_tensor(gathered, mine.cuda())
    assert torch.equal(gathered.cpu(), torch.cat(everyone))
    received = torch.empty(4, device="cuda")
    sending = dist.P2POp(dist.isend, mine.cuda(), (rank + 1) % size)
    for work in dist.batch_isend_irecv(
        [sending, dist.P2POp(dist.irecv, received, (rank - 1) % size)]
    ):
        work.wait()
    assert torch.equal(received.cpu(), everyone[rank - 1])
    largest = mine.cuda()
    dist.all_reduce(largest, dist.ReduceOp.MAX, dist.new_group(list(range(size))))
    assert torch.equal(largest.cpu(), everyone[-1])
    print(f"rank {rank} is right", flush=True)


def wrap(model):
    if "fsdp2" in MODE:
        for layer in model[::2]:
            fsdp.fully_shard(layer)
        return fsdp.fully_shard(model)
    if "fsdp" in MODE:
        return fsdp.FullyShardedDataParallel(model)
    return nn.parallel.DistributedDataParallel(model)


def train(rank):
    model = wrap(nn.Sequential(nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 8)).cuda())
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    batch = torch.ones(32, 256, device="cuda")
    for step in range(STEPS):
        with torch.cuda.nvtx.range("step"):
            if "hang" in MODE and step == 5:
                signal.alarm(5)
                if rank == 1:
                    wait_for_ever()
            if rank == 1 and "fixed" not in MODE:
                (score if "busy" in MODE else write_log)()
            loss = model(batch).sum()
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            loss.item()  # the wait


def main():
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
    torch.cuda.set_device(device)
    if "gloo" in MODE:
        dist.init_process_group("gloo")
    else:
        dist.init_process_group("nccl", device_id=device)
    if MODE == "values":
        check_values(dist.get_rank(), dist.get_world_size())
    else:
        train(dist.get_rank())
    dist.destroy_process_group()


main()
