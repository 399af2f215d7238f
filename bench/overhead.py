"""What does the preloaded object cost the program?

The tracer's own cost is measured against a runtime that does nothing, with no CUPTI. The long runs
use the simulator with its latencies off, or the GPU with TRACECP_TEST_DEVICE=gpu. Recordings go to
TMPDIR, whose file system matters.
"""

import argparse
import importlib.util
import json
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tests.support.paths import BUILD, LIBRARY, ON_GPU, SIMULATOR

PROGRAMS = BUILD / "bench" / "overhead"
DEVICE = "the GPU" if ON_GPU else "the simulator, latencies off"
LAUNCHER = [] if ON_GPU else [SIMULATOR]
TRACED = {"LD_PRELOAD": str(LIBRARY)}
NO_CUPTI = {**TRACED, "TRACECP_CUPTI": os.devnull}
BARE_WRAPPER = {"LD_PRELOAD": str(PROGRAMS / "libbare_wrapper.so")}

Command = Sequence[object]
Variables = dict[str, str]


@dataclass
class Run:
    figures: list[float]
    ended: float
    recorded_bytes: int
    reported_calls: int | None


def run(command: Command, variables: Variables) -> Run:
    with tempfile.TemporaryDirectory(prefix="tracecp-overhead-") as folder:
        settings = {"TRACECP_OUTPUT": folder, "TRACECP_QUIET": "1", "SIM_FAST": "1"}
        done = subprocess.run(
            [str(word) for word in command],
            env={**os.environ, **settings, **variables},
            cwd=folder,
            capture_output=True,
            text=True,
            check=False,
        )
        ended = time.monotonic()
        lines = [line for line in done.stdout.splitlines() if line[:1].isdigit()]
        if done.returncode or not lines:
            sys.exit(f"{command} failed:\n{done.stderr}")
        reports = [json.loads(path.read_text()) for path in Path(folder).glob("*/report.json")]
        return Run(
            [float(word) for word in lines[0].split()],
            ended,
            sum(path.stat().st_size for path in Path(folder).glob("*/recording.tracecp")),
            reports[0]["counts"]["api_calls"] if reports else None,
        )


def compare(cases: dict[str, tuple[Command, Variables]], repeats: int) -> dict[str, float]:
    """The median nanoseconds a call. The cases take turns, so that noise meets them all."""
    rounds = [{name: run(*case).figures[0] for name, case in cases.items()} for _ in range(repeats)]
    return {name: statistics.median(times[name] for times in rounds) for name in cases}


def print_ratios(title: str, times: dict[str, float], base: str) -> None:
    print(f"\n| {title} | ns a call | × {base} |\n|---|---:|---:|")
    for name, nanoseconds in times.items():
        print(f"| {name} | {nanoseconds:,.0f} | {nanoseconds / times[base]:.2f} |")


def own_cost(calls: int, repeats: int) -> None:
    for threads in sorted({1, min(len(os.sched_getaffinity(0)), 8)}):
        command = [PROGRAMS / "calls-null", "launch", calls, threads]
        cases: dict[str, tuple[Command, Variables]] = {
            "no tracer": (command, {}),
            "bare wrapper": (command, BARE_WRAPPER),
            "tracecp": ([*command, "quit"], NO_CUPTI),
        }
        if shutil.which("uftrace"):
            only_launches = ["--force", "--no-event", "-F", "cudaLaunchKernel"]
            cases["uftrace"] = (["uftrace", "record", *only_launches, *command], {})
        title = f"Launch, null runtime, {threads} thread{'s' * (threads > 1)}"
        print_ratios(title, compare(cases, repeats), "bare wrapper")
    if not shutil.which("uftrace"):
        print("\nuftrace is not installed.")
    sync = [PROGRAMS / "calls-null", "sync", calls // 5, 1, "quit"]
    script = Path(__file__).with_name("overhead_python.py")
    from_python = [sys.executable, script, PROGRAMS / "calls-null.so", calls // 5]
    stacks: dict[str, tuple[Command, Variables]] = {
        "over 40 native frames": (sync, NO_CUPTI),
        "over 40 native and 20 Python frames": (from_python, NO_CUPTI),
    }
    print("\n| Blocking call, null runtime | ns a call |\n|---|---:|")
    for name, nanoseconds in compare(stacks, repeats).items():
        print(f"| {name} | {nanoseconds:,.0f} |")


def start_up(repeats: int) -> None:
    def time_ms(variables: Variables) -> float:
        environment = {**os.environ, **variables}
        start = time.monotonic()
        os.waitpid(os.posix_spawnp("true", ["true"], environment), 0)
        return (time.monotonic() - start) * 1e3

    pairs = [(time_ms({}), time_ms(TRACED)) for _ in range(repeats * 40)]
    bare, traced = (statistics.median(times) for times in zip(*pairs, strict=True))
    print(f"\nA process that never uses CUDA: {bare:.2f} ms bare, {traced:.2f} ms preloaded.")


def long_runs(sizes: list[int]) -> None:
    print(f"\n| Launches on {DEVICE} | Recording, MB | Resident, MiB | Bare, MiB | Exit, s |")
    print("|---:|---:|---:|---:|---:|")
    for launches in sizes:
        command = [*LAUNCHER, PROGRAMS / "calls", "launch", launches, 1]
        bare, traced = run(command, {}), run(command, TRACED)
        analysis = f"{traced.ended - traced.figures[2]:.2f}"
        if (traced.reported_calls or 0) < launches:
            analysis += " (no whole report)"
        print(
            f"| {launches:,} | {traced.recorded_bytes / 1e6:,.0f} | {traced.figures[1] / 1024:.0f} "
            f"| {bare.figures[1] / 1024:.0f} | {analysis} |"
        )


def launch_bound(title: str, command: Command, more: dict[str, Command], repeats: int) -> None:
    cases: dict[str, tuple[Command, Variables]] = {
        "bare": (command, {}),
        "tracecp": (command, TRACED),
        **{name: (other, {}) for name, other in more.items()},
    }
    if ON_GPU and shutil.which("nsys"):
        cases["nsys"] = (["nsys", "profile", "--trace=cuda", "--sample=none", *command], {})
    print_ratios(f"{title} on {DEVICE}", compare(cases, repeats), "bare")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    print(f"{platform.machine()}, {len(os.sched_getaffinity(0))} cores, Linux {platform.release()}")
    own_cost(options.calls, options.repeats)
    start_up(options.repeats)
    long_runs([options.calls, options.calls * 10])
    launches = [*LAUNCHER, PROGRAMS / "calls", "launch", options.calls // 5, 1]
    launch_bound("Launch-bound C, CUPTI included,", launches, {}, options.repeats)
    if ON_GPU and importlib.util.find_spec("torch"):
        loop = [sys.executable, Path(__file__).with_name("overhead_torch.py")]
        launch_bound("Launch-bound PyTorch", loop, {"torch.profiler": [*loop, "--profile"]}, 3)
    else:
        print("\nThe comparison with torch.profiler needs a GPU and PyTorch.")


if __name__ == "__main__":
    main()
