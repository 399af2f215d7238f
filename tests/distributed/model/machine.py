"""Hosts, streams and links. A program says what each rank does; run() works out when.

Times are microseconds on the one true clock.
"""

import math
import random
from collections import Counter, defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, field

LAUNCH_CALL, ORDER_CALL, LAUNCH_LATENCY, QUEUE_GAP, SYNC_LATENCY = 6, 1.5, 8, 1, 7
QUEUE_DEPTH = 1022
LINK_LATENCY, LINK_BYTES_PER_US = 12, 40_000
COMPUTE_STREAM = 7


class Moment:
    """The latest of some other moments, each with a delay. One that never comes is infinite."""

    __slots__ = ("earliest", "effects", "missing", "time")

    def __init__(self, moments, *causes):
        self.time = math.inf
        self.missing = 0
        self.earliest = 0.0
        self.effects = []
        moments.append(self)
        for cause, delay in causes:
            self.follow(cause, delay)

    def follow(self, cause, delay=0):
        if cause:
            self.missing += 1
            cause.effects.append((self, delay))


def settle(moments):
    ready = [moment for moment in moments if not moment.missing]
    while ready:
        moment = ready.pop()
        moment.time = moment.earliest
        for effect, delay in moment.effects:
            effect.earliest = max(effect.earliest, moment.time + delay)
            effect.missing -= 1
            if not effect.missing:
                ready.append(effect)


@dataclass
class Event:
    kind: str  # step, site, operator, call, kernel or copy
    name: str
    start: Moment
    end: Moment = None
    stream: int = None
    correlation: int = None
    details: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Group:
    name: str
    ranks: tuple


@dataclass(frozen=True)
class Transfer:
    """One call of a collective; or of send or recv, which have a peer."""

    name: str
    group: Group
    size: int
    peer: int = None


class Rank:
    def __init__(self, job, number):
        self.job, self.number = job, number
        self.events = []
        self.now = self.moment()
        self.step = 0
        self.noise = random.Random(job.seed * 1000 + number)
        self.tails = {}
        self.queues = defaultdict(list)
        self.awaited = defaultdict(list)
        self.streams = {}
        self.counts = Counter()
        self.last_correlation = 0
        self.fixed_waits = []

    def moment(self, *causes):
        return Moment(self.job.moments, *causes)

    def spend(self, time):
        self.now = self.moment((self.now, time))

    def vary(self, time):
        return time * self.noise.uniform(0.98, 1.02)

    def is_fixed(self, site):
        return site in self.job.fixed and self.step >= self.job.fixed_from

    def has(self, fault):
        """Whether a fault that the program planted is still there."""
        return not self.is_fixed(fault)

    def steps(self):
        for step in range(self.job.steps):
            self.step = step
            with self.span("step", f"ProfilerStep#{step}"):
                yield step

    @contextmanager
    def span(self, kind, name, **details):
        event = Event(kind, name, self.now, details=details)
        self.events.append(event)
        self.spend(0.5)
        yield event
        self.spend(0.5)
        event.end = self.now

    def call(self, name, cost, *causes, stream=None, **details):
        self.last_correlation += 1
        end = self.moment((self.now, cost), *causes)
        event = Event("call", name, self.now, end, stream, self.last_correlation, details)
        self.events.append(event)
        self.now = self.moment((end, 1))
        return event

    def submit(self, call_name, kind, name, stream, **details):
        """The operation's end is left to the caller."""
        queue = self.queues[stream]
        room = queue[-QUEUE_DEPTH] if len(queue) >= QUEUE_DEPTH else None
        call = self.call(call_name, LAUNCH_CALL, (room, 1))
        before = [self.tails.get(stream), *self.awaited.pop(stream, [])]
        start = self.moment((call.start, LAUNCH_LATENCY), *((end, QUEUE_GAP) for end in before))
        operation = Event(kind, name, start, self.moment(), stream, call.correlation, details)
        self.events.append(operation)
        self.tails[stream] = operation.end
        queue.append(operation.end)
        self.fixed_waits = []
        return operation

    def pending(self, stream):
        return [self.tails.get(stream), *self.awaited[stream]]

    def order(self, first, then):
        record = self.call("cudaEventRecord", ORDER_CALL)
        self.call(
            "cudaStreamWaitEvent", ORDER_CALL, stream=then, on=first, record=record.correlation
        )
        self.awaited[then] += self.pending(first)

    def host(self, site, time):
        """The program's own code. Fixed, it takes no time."""
        self.job.host_sites.add(site)
        time = self.vary(time)
        with self.span("site", site):
            self.spend(0 if self.is_fixed(site) else time)

    def kernel(self, name, time):
        with self.span("operator", f"aten::{name}"):
            kernel = self.submit("cudaLaunchKernel", "kernel", f"{name}_kernel", COMPUTE_STREAM)
        kernel.end.follow(kernel.start, self.vary(time))

    def read_back(self, site):
        """As .item(). Fixed, the copy is still made, and nothing waits for it."""
        self.job.wait_sites.add(site)
        with self.span("site", site), self.span("operator", "aten::item"):
            copy = self.submit(
                "cudaMemcpyAsync", "copy", "Memcpy DtoH (Device -> Pinned)", COMPUTE_STREAM
            )
            copy.end.follow(copy.start, 2)
            sync = self.call("cudaStreamSynchronize", 3, stream=COMPUTE_STREAM)
            if self.is_fixed(site):
                self.fixed_waits.append((sync.end, copy.end))
            else:
                sync.end.follow(copy.end, SYNC_LATENCY)

    def finish(self):
        for sync, copy in self.fixed_waits:  # no work follows these: they collect the result
            sync.follow(copy, SYNC_LATENCY)
        self.call("cudaDeviceSynchronize", 3, *((end, SYNC_LATENCY) for end in self.tails.values()))

    def communicate(self, *transfers, wait=True, kernel=None):
        """One kernel, on the group's own stream, for one call or for a group of calls."""
        group = transfers[0].group
        stream = self.streams.setdefault(group, 20 + 4 * len(self.streams))
        self.order(COMPUTE_STREAM, stream)
        described = [self.describe(transfer) for transfer in transfers]
        is_alone = len(transfers) == 1
        for details in [] if is_alone else described:
            with self.span("operator", "record_param_comms", **details):
                self.spend(2)
        name = "record_param_comms" if is_alone else "nccl:coalesced"
        details = described[0] if is_alone else {}
        if kernel:  # it is not NCCL's, so PyTorch knows nothing of it
            name, details = "_C_custom_ar::all_reduce", {}
        with self.span("operator", name, **details):
            operation = self.submit(
                "cudaLaunchKernelExC",
                "kernel",
                kernel or kernel_of(transfers[0]),
                stream,
                **details,
            )
        for transfer in transfers:
            self.job.meet(self, transfer, operation, self.noise.uniform(0, 4))
        if wait:
            self.wait(group)

    def wait(self, group):
        self.order(self.streams[group], COMPUTE_STREAM)

    def describe(self, transfer):
        """PyTorch counts a group's sends and receives together, whoever the peer is."""
        counter = (transfer.group, transfer.peer is None)
        self.counts[counter] += 1
        return {"transfer": transfer, "sequence": self.counts[counter]}


def kernel_of(transfer):
    name = {
        "allreduce": "AllReduce_Sum_f32_RING_LL",
        "_allgather_base": "AllGather_RING_LL",
        "_reduce_scatter_base": "ReduceScatter_Sum_f32_RING_LL",
        "broadcast": "Broadcast_RING_LL",
    }.get(transfer.name, "SendRecv")
    return f"ncclDevKernel_{name}(ncclDevKernelArgsStorage<4096ul>)"


class Job:
    """One run. `fixed` names the sites and faults that are gone from step `fixed_from` on."""

    def __init__(self, program, size, steps, seed=0, fixed=(), fixed_from=0, eager_size=0):
        self.size, self.steps, self.seed = size, steps, seed
        self.fixed, self.fixed_from = set(fixed), fixed_from
        self.eager_size = eager_size
        self.slow_links = {}  # by group: a factor
        self.moments = []
        self.meetings = {}
        self.turns = Counter()
        self.host_sites, self.wait_sites = set(), set()
        self.world = Group("0", tuple(range(size)))
        self.ranks = [Rank(self, number) for number in range(size)]
        for rank in self.ranks:
            rank.spend(rank.noise.uniform(0, 200))
            program(rank)
            rank.finish()
        settle(self.moments)

    def meet(self, rank, transfer, kernel, lag):
        """A transfer begins when its last member arrives. A small send goes into a buffer."""
        members = transfer.group.ranks
        if transfer.peer is not None:
            members = (rank.number, transfer.peer)[:: 1 if transfer.name == "send" else -1]
        channel = (transfer.group, members, transfer.peer is None)
        self.turns[channel, rank.number] += 1
        key = (channel, self.turns[channel, rank.number])
        if key not in self.meetings:
            self.meetings[key] = Moment(self.moments)
        everyone = self.meetings[key]
        everyone.follow(kernel.start)
        factor = self.slow_links.get(transfer.group, 1) if rank.has("link") else 1
        time = LINK_LATENCY + factor * transfer.size / LINK_BYTES_PER_US + lag
        is_eager = transfer.name == "send" and transfer.size <= self.eager_size
        kernel.end.follow(kernel.start if is_eager else everyone, time)

    @property
    def end(self):
        return max(rank.now.time for rank in self.ranks)
