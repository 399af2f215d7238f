"""How `tracecp report` scales with the ranks of a job, and whether its answer stays right."""

import argparse
import gc
import gzip
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tests.distributed.answers import TOLERANCE, errors_of, straggler_of
from tests.distributed.model import programs, traces
from tests.distributed.model.cases import Case, host
from tests.distributed.model.machine import Transfer
from tests.support.paths import TRACECP

LATE_RANK = 1
MODELLED_RANKS = 4
KERNELS_A_BUCKET = 28
LARGEST_TIME_RATIO = 12
MOST_BYTES = 2 << 30
EPOCH_NS = 1_700_000_000 * 10**9


@dataclass
class Run:
    ranks: int
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    document: Any


def deep_model(rank: Any, fault: Any) -> None:
    """About one event in a hundred is a collective: more than in any real recording of ours."""
    for _ in rank.steps():
        fault.load(rank)
        for bucket in range(3):
            for _ in range(KERNELS_A_BUCKET):
                fault.compute(rank, "backward", 40)
            size = (8 + 4 * bucket) * programs.MB
            rank.communicate(Transfer("allreduce", rank.job.world, size), wait=False)
        rank.wait(rank.job.world)
        fault.compute(rank, "optimizer", 300)
        fault.end_step(rank)


def model(events: int) -> Case:
    def case(steps: int) -> Case:
        return Case(deep_model, MODELLED_RANKS, host(LATE_RANK), steps=steps)

    short = case(10)
    in_ten_steps = len(list(traces.events_of(short.job.ranks[0], short.recording)))
    return case(-(-events * 10 // in_ten_steps))


def write_job(bodies: list[str], size: int, folder: Path) -> None:
    """Further ranks are twins of the healthy ones, so the model's answers hold for any number.

    Each has a clock of its own. A gzip file may be several in a row, so twins share the events'.
    """
    group = f'"Group size": {MODELLED_RANKS}'
    packed = [gzip.compress(b.replace(group, f'"Group size": {size}').encode(), 6) for b in bodies]
    healthy = packed[:LATE_RANK] + packed[LATE_RANK + 1 :]
    for rank in range(size):
        header = {
            "schemaVersion": 1,
            "distributedInfo": {"backend": "nccl", "rank": rank, "world_size": size},
            "baseTimeNanoseconds": EPOCH_NS + random.Random(rank).randrange(10**9),
        }
        opening = gzip.compress(f'{json.dumps(header)[:-1]}, "traceEvents": '.encode())
        events = packed[rank] if rank < MODELLED_RANKS else healthy[rank % len(healthy)]
        (folder / f"rank{rank}.json.gz").write_bytes(opening + events)


def analyze(bodies: list[str], size: int) -> Run:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as out:
        write_job(bodies, size, Path(folder))
        start = time.perf_counter()
        process = subprocess.Popen([TRACECP, "report", folder, "--format=json"], stdout=out)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if process.returncode:
            sys.exit("tracecp report failed")
        out.seek(0)
        # The processes' own reports come last, and are most of it.
        head = "".join(iter(out.readline, '  "processes": [\n'))
    document = json.loads(head + '"processes": []}')
    return Run(size, seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, document)


def prepare(events: int) -> tuple[list[str], Any]:
    gc.disable()  # it would take most of the model's time
    case = model(events)
    bodies = [json.dumps(list(traces.events_of(r, case.recording))) + "}" for r in case.job.ranks]
    return bodies, case.truth


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, default=1024, help="and a tenth as many")
    parser.add_argument("--events", type=int, default=100_000, help="of each rank")
    options = parser.parse_args()
    if options.ranks < 10 * MODELLED_RANKS or options.events < 1000:
        parser.error(f"it takes at least {10 * MODELLED_RANKS} ranks of 1000 events")
    # In another process: a child's peak memory starts from its parent's.
    with ProcessPoolExecutor(1) as pool:
        bodies, truth = pool.submit(prepare, options.events).result()
    small, large = (analyze(bodies, size) for size in (options.ranks // 10, options.ranks))

    print(
        f"Modelled PyTorch traces of {options.events:,} events and {truth['collectives']:,} "
        f"collectives a rank, on {len(os.sched_getaffinity(0))} cores.\n"
    )
    print("| Ranks | Seconds | CPU seconds | Peak MiB | Late rank | Worst gain's error |")
    print("|--:|--:|--:|--:|--:|--:|")
    is_right = True
    for run in small, large:
        error = max(errors_of(run.document, truth).values())
        is_right &= error <= TOLERANCE and straggler_of(run.document) == LATE_RANK
        print(
            f"| {run.ranks:,} | {run.seconds:.1f} | {run.cpu_seconds:.1f} "
            f"| {run.peak_bytes >> 20:,} | {straggler_of(run.document)} | {error:.3%} |"
        )
    ratio = large.seconds / small.seconds
    within = is_right and ratio <= LARGEST_TIME_RATIO and large.peak_bytes < MOST_BYTES
    print(f"\nTen times the ranks take {ratio:.1f} times as long.", end=" ")
    print("In limits." if within else "NOT in limits.")
    return 0 if within else 1


if __name__ == "__main__":
    sys.exit(main())
