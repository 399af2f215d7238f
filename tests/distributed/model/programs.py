"""Training loops, and the faults that can be planted in them."""

import math
import random
from dataclasses import dataclass

from tests.distributed.model.machine import Group, Transfer

MB = 1 << 20


@dataclass(frozen=True)
class Fault:
    """`kind` is host, longer_batch, kernels, moving, link or hang; None for a healthy job."""

    kind: str = None
    rank: int = None

    def strikes(self, rank, kind):
        return (self.kind, self.rank) == (kind, rank.number) and rank.has(kind)

    def plant_link(self, rank, group):
        if self.kind == "link" and self.rank in group.ranks:
            rank.job.slow_links[group] = 8

    def compute(self, rank, name, time):
        rank.kernel(name, time * (1.5 if self.strikes(rank, "kernels") else 1))

    def load(self, rank):
        if self.strikes(rank, "hang") and rank.step == rank.job.steps - 2:
            rank.host("take_lock", math.inf)
        rank.host("load_batch", 4000 if self.strikes(rank, "longer_batch") else 1200)

    def end_step(self, rank):
        rank.read_back("log_loss")
        if (self.kind, self.rank) == ("host", rank.number):
            rank.host("write_log", 3000)
        if (
            self.kind == "moving"
            and rank.step < rank.job.steps - 1  # no collective would follow, to be late to
            and random.Random(rank.step).randrange(rank.job.size) == rank.number
        ):
            rank.host("collect_garbage", 3000)


def groups_of(rank, *shape):
    """The rank's group along each axis of a mesh, whose last axis is the innermost."""
    groups, stride, first_name = [], rank.job.size, 1
    for length in shape:
        stride //= length
        first = rank.number - rank.number // stride % length * stride
        ranks = tuple(first + i * stride for i in range(length))
        groups.append(Group(str(first_name + first), ranks))
        first_name += rank.job.size
    return groups


def data_parallel(rank, fault):
    """Buckets of gradients are reduced beside the backward pass."""
    world = rank.job.world
    fault.plant_link(rank, world)
    for _ in rank.steps():
        fault.load(rank)
        for _ in range(3):
            fault.compute(rank, "forward", 400)
        for bucket in range(3):
            fault.compute(rank, "backward", 700)
            rank.communicate(Transfer("allreduce", world, (8 + 4 * bucket) * MB), wait=False)
        rank.wait(world)
        fault.compute(rank, "optimizer", 300)
        fault.end_step(rank)


def one_bucket(rank, fault):
    """All collectives look alike, so only their times tell which belong together."""
    for _ in rank.steps():
        fault.load(rank)
        fault.compute(rank, "forward", 3000)
        rank.communicate(Transfer("allreduce", rank.job.world, 16 * MB))
        rank.read_back("check_overflow")
        rank.host("schedule", 400)
        fault.compute(rank, "optimizer", 900)
        fault.end_step(rank)


def sharded(rank, fault):
    """Each layer's weights are gathered while the one before computes. Some calls are grouped."""
    world = rank.job.world
    gather = Transfer("_allgather_base", world, 12 * MB)
    for _ in rank.steps():
        fault.load(rank)
        rank.communicate(gather)
        for _ in range(3):
            rank.communicate(gather, wait=False)
            fault.compute(rank, "forward", 500)
            rank.wait(world)
        for _ in range(2):
            fault.compute(rank, "backward", 900)
            rank.communicate(Transfer("_reduce_scatter_base", world, 12 * MB), wait=False)
        rank.communicate(Transfer("allreduce", world, 4), Transfer("allreduce", world, 4096))
        rank.read_back("clip_gradients")
        fault.compute(rank, "optimizer", 700)
        fault.end_step(rank)


def tensor_and_data(rank, fault):
    data, tensor = groups_of(rank, rank.job.size // 2, 2)
    fault.plant_link(rank, tensor)
    for _ in rank.steps():
        fault.load(rank)
        for name in ("forward", "forward", "backward", "backward"):
            fault.compute(rank, name, 700)
            rank.communicate(Transfer("allreduce", tensor, 4 * MB))
            if name == "backward":
                rank.communicate(Transfer("allreduce", data, 16 * MB), wait=False)
        rank.wait(data)
        fault.compute(rank, "optimizer", 300)
        fault.end_step(rank)


def serving(rank, fault):
    """Tensor-parallel decoding, with an all-reduce that is not NCCL's."""
    kernel = "void vllm::cross_device_reduce_1stage<__nv_bfloat16, 4>(vllm::RankData*, int)"
    for _ in rank.steps():
        fault.load(rank)
        for _ in range(6):
            fault.compute(rank, "layer", 250)
            rank.communicate(Transfer("allreduce", rank.job.world, 65536), kernel=kernel)
        fault.end_step(rank)


def through_stages(rank, fault, pipeline, tensor=None):
    """All micro-batches forward, then all backward."""
    stage = pipeline.ranks.index(rank.number)
    for name, way in (("forward", 1), ("backward", -1)):
        source, target = (
            pipeline.ranks[i] if 0 <= i < len(pipeline.ranks) else None
            for i in (stage - way, stage + way)
        )
        for _ in range(3):
            if source is not None:
                rank.communicate(Transfer("recv", pipeline, 2 * MB, source))
            fault.compute(rank, name, 400)
            if tensor:
                rank.communicate(Transfer("allreduce", tensor, 2 * MB))
            if target is not None:
                rank.communicate(Transfer("send", pipeline, 2 * MB, target))


def pipeline(rank, fault):
    for _ in rank.steps():
        fault.load(rank)
        through_stages(rank, fault, rank.job.world)
        rank.communicate(Transfer("allreduce", rank.job.world, 4))
        fault.compute(rank, "optimizer", 300)
        fault.end_step(rank)


def bare_pipeline(rank, fault):
    """Nothing but sends and receives joins the ranks."""
    for _ in rank.steps():
        fault.load(rank)
        through_stages(rank, fault, rank.job.world)
        fault.compute(rank, "optimizer", 300)
        fault.end_step(rank)


def three_axes(rank, fault):
    stages, data, tensor = groups_of(rank, rank.job.size // 4, 2, 2)
    for _ in rank.steps():
        fault.load(rank)
        through_stages(rank, fault, stages, tensor)
        rank.communicate(Transfer("allreduce", data, 16 * MB))
        rank.communicate(Transfer("allreduce", rank.job.world, 4))
        fault.compute(rank, "optimizer", 300)
        fault.end_step(rank)


def ring(rank, fault):
    """One kernel sends to the next rank and receives from the one before, as in ring attention."""
    world, size = rank.job.world, rank.job.size
    for _ in rank.steps():
        fault.load(rank)
        for _ in range(size - 1):
            rank.communicate(
                Transfer("send", world, 8 * MB, (rank.number + 1) % size),
                Transfer("recv", world, 8 * MB, (rank.number - 1) % size),
                wait=False,
            )
            fault.compute(rank, "attention", 800)
            rank.wait(world)
        rank.communicate(Transfer("allreduce", world, 8 * MB))
        fault.end_step(rank)
