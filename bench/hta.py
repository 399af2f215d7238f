"""tracecp beside Holistic Trace Analysis on real recordings: time, memory and the path."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tests.support.paths import BUILD, RECORDINGS, ROOT, TRACECP

# The package changed its name after 0.5, and does not run on pandas 3.
HTA_VERSION = "0.6.1"
HTA_PACKAGES = [f"traceinsight=={HTA_VERSION}", "pandas<3"]
HTA_HOME = ROOT / ".deps" / "hta"
LOADER = BUILD / "tests" / "importers" / "dump_trace"

TIMED = ["train-nccl-item", "train-full-queue-ns", "owlv2-large-stacks"]
COMPARED = ["train-full-queue-ns", "alexnet-sync-records"]
JOB = "dlrm-8-ranks"
LEAST_SPEEDUP = 25
AIMED_STRAGGLER_SPEEDUP = 50
LARGEST_MEMORY_SHARE = 0.25

# Our categories, and HTA's for the same time.
CATEGORIES = {
    "Host": (["host", "api", "startup", "overhead", "sync_latency"], "cpu_bound"),
    "Device work": (["kernel", "memcpy", "memset"], "gpu_compute_bound"),
    "Communication": (["communication"], "gpu_communication_bound"),
    "Launch latency": (["launch_latency"], "gpu_kernel_launch_overhead"),
    "Device gaps": (["device_gap"], "gpu_kernel_kernel_overhead"),
}


@dataclass
class Measured:
    seconds: float
    cpu_seconds: float
    megabytes: float
    answer: Any


def recording(name: str) -> Path:
    return RECORDINGS / (name if name == JOB else f"{name}.json.gz")


def measure(*command: str | Path, gives_json: bool = True) -> Measured:
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=out, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = status
        out.seek(0)
        log.seek(0)
        if status:
            sys.exit(f"{command[0]} failed:\n{log.read().decode(errors='replace')[-2000:]}")
        answer = json.load(out) if gives_json else None
    return Measured(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6, answer)


def median_of(runs: list[Measured]) -> Measured:
    return Measured(
        statistics.median(run.seconds for run in runs),
        statistics.median(run.cpu_seconds for run in runs),
        max(run.megabytes for run in runs),
        runs[0].answer,
    )


def run_tracecp(name: str) -> Measured:
    return measure(TRACECP, "report", recording(name), "--format", "json")


def run_hta_process(name: str, *options: str) -> Measured:
    # Isolated, or this file would be imported as the package of the same name.
    return measure(
        HTA_HOME / "bin" / "python", "-I", ROOT / "bench/hta_child.py", recording(name), *options
    )


def run_hta(name: str, *options: str) -> Measured:
    run = run_hta_process(name, *options)
    run.seconds, run.cpu_seconds = run.answer["seconds"], run.answer["cpu_seconds"]
    return run


def install_hta() -> None:
    stamp = HTA_HOME / "installed.txt"
    if stamp.exists() and stamp.read_text().split() == HTA_PACKAGES:
        return
    pip = [str(HTA_HOME / "bin" / "pip"), "install", "--quiet", *HTA_PACKAGES]
    for command in ([sys.executable, "-m", "venv", str(HTA_HOME)], pip):
        if subprocess.run(command, stdout=sys.stderr, check=False).returncode:
            sys.exit(f"cannot install Holistic Trace Analysis into {HTA_HOME}")
    stamp.write_text("\n".join(HTA_PACKAGES))


def print_speeds(ours: dict[str, Measured], theirs: dict[str, Measured]) -> bool:
    print("| Recording | HTA, s | tracecp, ms | Times faster | In CPU time ", end="")
    print("| HTA, MB | tracecp, MB | In limits |\n|---|--:|--:|--:|--:|--:|--:|---|")
    all_within = True
    for name in TIMED:
        us, them = ours[name], theirs[name]
        speedup, share = them.seconds / us.seconds, us.megabytes / them.megabytes
        within = speedup >= LEAST_SPEEDUP and share <= LARGEST_MEMORY_SHARE
        all_within &= within
        print(
            f"| `{name}` | {them.seconds:.2f} | {us.seconds * 1000:.0f} | {speedup:.0f} "
            f"| {them.cpu_seconds / us.cpu_seconds:.0f} "
            f"| {them.megabytes:.0f} | {us.megabytes:.0f} ({share:.0%}) "
            f"| {'yes' if within else 'NO'} |"
        )
    return all_within


def print_our_time(ours: dict[str, Measured], runs: int) -> None:
    print("\nWhere tracecp's CPU time goes, in ms. Loading inflates, parses and translates.\n")
    print("| Recording | Loading | Analysis and report | Loading without simdjson |")
    print("|---|--:|--:|--:|")
    for name in TIMED:
        fast, plain = (
            median_of([measure(loader, recording(name), "--no-events") for _ in range(runs)])
            for loader in (LOADER, f"{LOADER}_plain")
        )
        cells = [fast.cpu_seconds, ours[name].cpu_seconds - fast.cpu_seconds, plain.cpu_seconds]
        print(f"| `{name}` | {' | '.join(f'{seconds * 1000:.0f}' for seconds in cells)} |")


def print_paths(name: str, report: Any, hta_path: dict[str, float]) -> None:
    window, path = report["window_ns"], report["critical_path"]["by_category"]
    rows = [
        (title, sum(path[category] for category in ours), hta_path.get(theirs, 0.0))
        for title, (ours, theirs) in CATEGORIES.items()
    ]
    print(f"\nThe critical path of `{name}`, with HTA told to keep the last step.\n")
    print("| On the path | tracecp, ms | HTA, ms | Difference, of the window |\n|---|--:|--:|--:|")
    for title, us, them in [*rows, ("Total", window, sum(hta_path.values()))]:
        print(f"| {title} | {us / 1e6:.1f} | {them / 1e6:.1f} | {(us - them) / window:+.1%} |")


def compare_stragglers(runs: int) -> bool:
    theirs, ours = [], []
    for _ in range(runs):
        theirs.append(run_hta_process(JOB))
        ours += [measure(TRACECP, "report", recording(JOB), gives_json=False) for _ in range(5)]
    whole, us = median_of(theirs).seconds, median_of(ours).seconds
    inner = statistics.median(run.answer["seconds"] for run in theirs)
    print(f"\nThe stragglers of `{JOB}`: tracecp's whole process takes {us * 1000:.0f} ms.")
    print(f"Limit: {LEAST_SPEEDUP} times faster than HTA's whole process.", end=" ")
    print(f"The aim is {AIMED_STRAGGLER_SPEEDUP}.\n")
    print("| HTA | Seconds | tracecp is so many times faster |\n|---|--:|--:|")
    print(f"| The whole process | {whole:.2f} | {whole / us:.0f} |")
    print(f"| Without starting Python and its imports | {inner:.2f} | {inner / us:.0f} |\n")
    print(f"HTA's candidates: {theirs[0].answer['ranks']}.")
    for late in run_tracecp(JOB).answer["job"]["lateness"]:
        print("tracecp:", late["text"])
    return whole / us >= LEAST_SPEEDUP


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="runs of HTA; tracecp gets 3 for each")
    runs = parser.parse_args().runs
    if runs < 1:
        parser.error("--runs must be at least 1")
    if not all(recording(name).exists() for name in [*TIMED, *COMPARED, JOB]):
        print(f"Skipped: the real recordings are not in {RECORDINGS} (TRACECP_TEST_RECORDINGS).")
        return 0
    install_hta()
    ours, theirs = {}, {}
    for name in TIMED:
        theirs[name] = median_of([run_hta(name) for _ in range(runs)])
        ours[name] = median_of([run_tracecp(name) for _ in range(3 * runs)])

    print(
        f"Real recordings, from the gzipped file to the answer, on {len(os.sched_getaffinity(0))} "
        f"cores: median time and peak memory.\nHTA {HTA_VERSION}'s time leaves out starting Python "
        f"and its imports; tracecp's is the whole process.\nLimits: {LEAST_SPEEDUP} times faster, "
        f"in {LARGEST_MEMORY_SHARE:.0%} of the memory.\n"
    )
    within_limits = print_speeds(ours, theirs)
    print_our_time(ours, 3 * runs)
    for name in COMPARED:
        hta_path = run_hta(name, "--with-last-step").answer["path_ns"]
        print_paths(name, run_tracecp(name).answer, hta_path)
    within_limits &= compare_stragglers(runs)
    return 0 if within_limits else 1


if __name__ == "__main__":
    sys.exit(main())
