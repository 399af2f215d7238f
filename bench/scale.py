"""How `tracecp report` scales on our own recordings, beside the first release."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.first_release import MISSING, first_release
from bench.hta import Measured, measure, median_of
from tests.support.paths import BUILD, ON_GPU, SIMULATOR

SMALL, LARGE = 10_000_000, 100_000_000
RUNS = 3
CORES = 2
MIB = 1.048576  # megabytes

LEAST_SPEED_UP = 1.5  # guards what has been reached
AIMED_SPEED_UP = 4
MOST_MIB = 512
LARGEST_TIME_RATIO = 12
LARGEST_HUNDREDTH = 1 / 20


def record(build: Path, events: int, folder: Path) -> Path:
    settings = {
        "LD_PRELOAD": str(build / "libtracecp.so"),
        "TRACECP_OUTPUT": str(folder),
        "TRACECP_QUIET": "1",
        "TRACECP_ANALYZE": "0",
        "TRACECP_MAX_SIZE": "4G",
        "SIM_FAST": "1",
    }
    launcher = [] if ON_GPU else [str(SIMULATOR)]
    command = [*launcher, str(BUILD / "bench" / "scale"), str(events)]
    subprocess.run(command, env={**os.environ, **settings}, check=True)
    return folder


def report(build: Path, folder: Path, *options: str) -> Measured:
    return measure(build / "tracecp", "report", folder, "--format=json", *options)


def hundredth(folder: Path, whole: Measured) -> Measured:
    start, length = whole.answer["window_ns"] // 2, whole.answer["window_ns"] // 100
    window = (f"--from={start}ns", f"--to={start + length}ns")
    return median_of([report(BUILD, folder, *window) for _ in range(RUNS)])


def events_in(run: Measured) -> int:
    return sum(int(run.answer["counts"][kind]) for kind in ("api_calls", "kernels", "memcpys"))


def print_row(name: str, run: Measured) -> None:
    print(
        f"| {name} | {events_in(run):,} | {run.seconds:.2f} | {run.cpu_seconds:.2f} "
        f"| {run.megabytes / MIB:,.0f} |",
        flush=True,
    )


def judge(claim: str, holds: bool) -> bool:
    print(f"- {claim}: {'in limits' if holds else 'NOT in limits'}.")
    return holds


def main() -> int:
    first = first_release()
    if not first:
        sys.exit(MISSING)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    print(f"From file to report, on recordings made on {'a GPU' if ON_GPU else 'the simulator'}.\n")
    print("| Analysis | Events | Seconds | CPU seconds | Peak MiB |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        # The first release needs 14 GB for the large run, so it gets only the small one.
        old_folder = record(first, SMALL, Path(scratch) / "first")
        folders = [record(BUILD, size, Path(scratch) / str(size)) for size in (SMALL, LARGE)]
        os.sync()
        turns = [(report(first, old_folder), report(BUILD, folders[0])) for _ in range(RUNS)]
        old, small = (median_of(list(runs)) for runs in zip(*turns, strict=True))
        print_row("first release", old)
        print_row("today", small)
        large = report(BUILD, folders[1])
        print_row("today", large)
        pairs = [(hundredth(folders[0], small), small), (hundredth(folders[1], large), large)]
    for part, _ in pairs:
        print_row("today, a hundredth by `--from` and `--to`", part)

    print()
    speed_up, ratio = old.seconds / small.seconds, large.seconds / small.seconds
    peak = max(small.megabytes, large.megabytes) / MIB
    shares = [part.seconds / whole.seconds for part, whole in pairs]
    verdicts = [
        judge(
            f"{speed_up:.1f} times as fast as the first release (the limit is {LEAST_SPEED_UP}, "
            f"the aim {AIMED_SPEED_UP})",
            speed_up >= LEAST_SPEED_UP,
        ),
        judge(f"At most {peak:.0f} MiB", peak <= MOST_MIB),
        judge(f"Ten times the events take {ratio:.1f} times as long", ratio <= LARGEST_TIME_RATIO),
        judge(
            f"A hundredth takes 1/{1 / shares[0]:.0f} and 1/{1 / shares[1]:.0f} of the time",
            max(shares) < LARGEST_HUNDREDTH,
        ),
    ]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
