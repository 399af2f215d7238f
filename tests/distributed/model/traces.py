"""Writes what the PyTorch profiler would have seen of a job."""

import json
import math
import random
import zlib
from dataclasses import dataclass, field

BASE_US = 4_000_000_000
PATIENCE_US = 5_000_000  # after which the profiler of a job that hangs is stopped
CATEGORIES = {
    "step": "user_annotation",
    "operator": "cpu_op",
    "call": "cuda_runtime",
    "kernel": "kernel",
    "copy": "gpu_memcpy",
}
SYNC_KINDS = {
    "cudaStreamWaitEvent": "Stream Wait Event",
    "cudaStreamSynchronize": "Stream Sync",
    "cudaDeviceSynchronize": "Context Sync",
}


@dataclass(frozen=True)
class Recording:
    labels: str = "sequences"  # what a collective says of itself: none, groups or sequences
    stacks: bool = True  # else sites are ranges
    sync_records: bool = True
    skew_us: float = 0  # at most, either way
    drift_ppm: float = 0
    begins: dict = field(default_factory=dict)  # by rank: after how many steps, such as 1.5
    missing: tuple = ()

    def offset_us(self, number):
        return self.skew_us * random.Random(number).uniform(-1, 1)

    def clock(self, number):
        rate = 1 + self.drift_ppm * 1e-6 * random.Random(-1 - number * 77).uniform(-1, 1)
        origin = BASE_US + self.offset_us(number)
        return lambda time: round(origin + rate * time, 3)

    def begin(self, rank):
        whole, part = divmod(self.begins.get(rank.number, 0), 1)
        step = [event for event in rank.events if event.kind == "step"][int(whole)]
        return step.start.time + (part and part * (step.end.time - step.start.time))


def collective_arguments(labels, rank, transfer=None, sequence=None):
    if not transfer or labels == "none":
        return {}
    group = transfer.group
    count, share = transfer.size // 4, transfer.size // 4 // len(group.ranks)
    arguments = {
        "Collective name": transfer.name,
        "In msg nelems": share if "allgather" in transfer.name else count,
        "Out msg nelems": share if "reduce_scatter" in transfer.name else count,
        "Group size": len(group.ranks),
        "dtype": "Float",
        "Process Group Name": group.name,
        "Process Group Description": "default_pg" if group.name == "0" else "undefined",
        "Process Group Ranks": str(list(group.ranks)),
        "Rank": group.ranks.index(rank.number if transfer.peer is None else transfer.peer),
    }
    if transfer.peer is not None:
        arguments["Dst Rank" if transfer.name == "send" else "Src Rank"] = transfer.peer
    if labels == "sequences":
        arguments["Seq"] = sequence
        arguments["Comms Id"] = zlib.crc32(repr((group, sequence, transfer.peer is None)).encode())
    return arguments


def events_of(rank, recording):
    clock, begin = recording.clock(rank.number), recording.begin(rank)
    process, device = 1000 + rank.number, rank.number % 8
    for event in rank.events:
        start, end = event.start.time, event.end.time
        is_on_device = event.kind in ("kernel", "copy")
        if not begin <= start < math.inf or (is_on_device and end == math.inf):
            continue
        row = {"ph": "B", "name": event.name, "pid": process, "tid": process, "ts": clock(start)}
        if end < math.inf or event.kind != "call":
            row.update(
                ph="X", dur=round(clock(end if end < math.inf else PATIENCE_US) - clock(start), 3)
            )
        arguments = {"correlation": event.correlation} if event.correlation else {}
        place = {"device": device, "context": 1, "stream": event.stream or -1}
        if event.kind != "call":
            arguments.update(collective_arguments(recording.labels, rank, **event.details))
        if is_on_device:
            row.update(pid=device, tid=event.stream)
            arguments.update(place, **({"bytes": 4} if event.kind == "copy" else {}))
        category = CATEGORIES.get(event.kind, "user_annotation")
        if event.kind == "site" and recording.stacks:
            category = "python_function"
            row["name"] = f"train.py({10 + zlib.crc32(event.name.encode()) % 900}): {event.name}"
        yield {**row, "cat": category, "args": arguments}
        if recording.sync_records and event.name in SYNC_KINDS and end < math.inf:
            kind = SYNC_KINDS[event.name]
            arguments = {**arguments, **place, "cuda_sync_kind": kind}
            if event.details:
                arguments["wait_on_stream"] = event.details["on"]
                arguments["wait_on_cuda_event_record_corr_id"] = event.details["record"]
            yield {
                **row,
                "cat": "cuda_sync",
                "name": kind,
                "pid": device,
                "tid": place["stream"],
                "args": arguments,
            }


def write(job, recording, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for rank in job.ranks:
        if rank.number not in recording.missing:
            trace = {
                "schemaVersion": 1,
                "deviceProperties": [
                    {"id": rank.number % 8, "name": "modelled GPU", "numSms": 108}
                ],
                "distributedInfo": {"backend": "nccl", "rank": rank.number, "world_size": job.size},
                "traceEvents": list(events_of(rank, recording)),
            }
            (folder / f"rank{rank.number}.json").write_text(json.dumps(trace))
