"""Do host samples give each known cause its line, its time and its gain?

PyTorch's causes need a Python with a CUDA build of PyTorch: TORCH_PYTHON, or the one that
`make sim-torch` installs.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tests.known_answer import test_host_sites
from tests.known_answer.harness import MS, PROGRAMS, steady_ns
from tests.sampling import harness
from tests.support.paths import LIBRARY, ON_GPU, ROOT, SIMULATOR

DEVICE = "the GPU" if ON_GPU else "the simulator"
LAUNCHER = [] if ON_GPU else [SIMULATOR]
TRACED = {"LD_PRELOAD": str(LIBRARY), "TRACECP_QUIET": "1"}
TORCH_PYTHON = os.environ.get("TORCH_PYTHON") or str(ROOT / ".deps" / "torch" / "bin" / "python")
SKIPPED = 77

Command = Sequence[object]
Report = dict[str, Any]


def trace(command: Command) -> tuple[str, Report]:
    with tempfile.TemporaryDirectory(prefix="tracecp-sampling-") as folder:
        done = subprocess.run(
            [str(word) for word in [*LAUNCHER, *command]],
            env={**os.environ, **harness.EXTENSION, **TRACED, "TRACECP_OUTPUT": folder},
            cwd=folder,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode == SKIPPED:
            return "[]", {}
        if done.returncode:
            sys.exit(f"{command} failed:\n{done.stderr}")
        (path,) = Path(folder).glob("*/report.json")
        return done.stdout, json.loads(path.read_text())


def row(command: Command, source: str, cause: str, activity: str, steps: int) -> str:
    """The cause takes turns with another, in phases of about 10 ms with no CUDA call between."""
    other = "computing" if cause == "sleeping" else "sleeping"
    output, report = trace([*command, steps, 10, cause, other])
    phases = harness.phases_in(output)
    if not phases:
        return f"| {cause} | | cannot run here | | |"
    whole = phases[-1].end_ns - phases[0].start_ns
    measured = harness.time_of(phases, cause, activity)
    found = harness.sites_at(report["host_sites"], source, cause, activity)
    if not found:
        return f"| {cause} | {measured / whole:.1%} | NOT AT ITS LINE | | |"
    time, gain = ((found[0][field] - measured) / whole for field in ("total_ns", "gain_ns"))
    return f"| {cause} | {measured / whole:.1%} | {activity} | {time:+.1%} | {gain:+.1%} |"


def print_hidden_time() -> None:
    _, report = trace([PROGRAMS / "scenarios", "host_sites"])
    print("\n| A sleep beside a kernel | ms | Gain, ms | Error in time | Error in gain |")
    print("|---|---:|---:|---:|---:|")
    for marker, answers in test_host_sites.SLEEPS.items():
        (site,) = test_host_sites.sites_at(report, marker, "sleeping")
        errors = (
            f"{(site[field] - answer * test_host_sites.STEPS * MS) / steady_ns(report):+.1%}"
            for field, answer in zip(("total_ns", "gain_ns"), answers, strict=True)
        )
        print(f"| {marker} | {answers[0]} | {answers[1]} | {' | '.join(errors)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--phases", type=int, default=100, help="of each cause")
    parser.add_argument("causes", nargs="*", help="default: all")
    options = parser.parse_args()
    script = [sys.executable, "-S", harness.SOURCES / "causes.py"]
    native, python = harness.NATIVE_CAUSES, harness.PYTHON_CAUSES
    tables: list[tuple[str, Command, str, harness.Causes]] = [
        ("C++", [harness.PROGRAMS / "causes-optimized"], "causes.cc", native),
        ("Python", script, "causes.py", python),
        ("Python, no perf_event_open", [harness.CONFINE, "no-perf", *script], "causes.py", python),
    ]
    if shutil.which(TORCH_PYTHON):
        command = [TORCH_PYTHON, harness.SOURCES / "torch_causes.py"]
        real = harness.only(python, "loading", "compiling")
        tables.append(("PyTorch", command, "torch_causes.py", real))
    print(f"Known causes on {DEVICE}. Errors are shares of the run, against the program's clocks.")
    for title, program, source, causes in tables:
        print(f"\n| {title} | Share | Activity at its line | Error in time | Error in gain |")
        print("|---|---:|---|---:|---:|")
        for cause, (activity, _) in causes.items():
            if cause in (options.causes or causes):
                print(row(program, source, cause, activity, options.phases), flush=True)
    print_hidden_time()


if __name__ == "__main__":
    main()
