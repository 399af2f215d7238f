"""How `tracecp report` scales on our own recordings: one million events, and ten."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.hta import Measured, measure, median_of
from tests.support.paths import BUILD, LIBRARY, ON_GPU, SIMULATOR, TRACECP

SIZES = [1_000_000, 10_000_000]
RUNS = 3
LEAST_EVENTS_A_SECOND = 2e6
MOST_BYTES_AN_EVENT = 150
LARGEST_TIME_RATIO = 12


def record(events: int, folder: Path) -> None:
    settings = {
        "LD_PRELOAD": str(LIBRARY),
        "TRACECP_OUTPUT": str(folder),
        "TRACECP_QUIET": "1",
        "TRACECP_MAX_SIZE": "4G",
        "SIM_FAST": "1",
    }
    launcher = [] if ON_GPU else [str(SIMULATOR)]
    command = [*launcher, str(BUILD / "bench" / "scale"), str(events)]
    subprocess.run(command, env={**os.environ, **settings}, check=True)


def analyze(events: int) -> Measured:
    with tempfile.TemporaryDirectory() as folder:
        record(events, Path(folder))
        return median_of([measure(TRACECP, "report", folder, "--format=json") for _ in range(RUNS)])


def events_in(run: Measured) -> int:
    return sum(int(run.answer["counts"][kind]) for kind in ("api_calls", "kernels", "memcpys"))


def main() -> int:
    small, large = (analyze(events) for events in SIZES)
    print(f"From file to report, on recordings made on {'a GPU' if ON_GPU else 'the simulator'}.\n")
    print("| Events | Sites replayed | Seconds | Million events a second | Peak bytes an event |")
    print("|--:|--:|--:|--:|--:|")
    for run in (small, large):
        events = events_in(run)
        replayed = sum(finding["gain_ns"] is not None for finding in run.answer["findings"])
        print(
            f"| {events:,} | {replayed} | {run.seconds:.2f} | {events / run.seconds / 1e6:.2f} "
            f"| {run.megabytes * 1.024e6 / events:.0f} |"
        )
    ratio = large.seconds / small.seconds
    within = (
        ratio <= LARGEST_TIME_RATIO
        and events_in(large) / large.seconds >= LEAST_EVENTS_A_SECOND
        and large.megabytes * 1.024e6 / events_in(large) <= MOST_BYTES_AN_EVENT
    )
    print(f"\nTen times the events take {ratio:.1f} times as long.", end=" ")
    print("In limits." if within else "NOT in limits.")
    return 0 if within else 1


if __name__ == "__main__":
    sys.exit(main())
