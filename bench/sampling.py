"""Are the host samples right, and what do they cost?

The second part needs a Python with a CUDA build of PyTorch: TORCH_PYTHON, or the one that
`make sim-torch` installs. It uses py-spy if that is beside it or on the path.
"""

import argparse
import collections
import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tests.sampling import harness
from tests.support.paths import BUILD, LIBRARY, ON_GPU, ROOT, SIMULATOR

DEVICE = "the GPU" if ON_GPU else "the simulator"
TRACED = {"LD_PRELOAD": str(LIBRARY), "TRACECP_QUIET": "1"}
LOOP = Path(__file__).with_name("sampling_torch.py")
FUNCTIONS = ("prepare", "forward", "backward", "update")

Command = Sequence[object]
Variables = dict[str, str]


def run(command: Command, variables: Variables, folder: str) -> str:
    done = subprocess.run(
        [str(word) for word in [*([] if ON_GPU else [SIMULATOR]), *command]],
        env={**os.environ, **harness.EXTENSION, "TRACECP_OUTPUT": folder, **variables},
        cwd=folder,
        capture_output=True,
        text=True,
        check=False,
    )
    # py-spy may fail to reap a program that has ended well.
    if not any(line[:1] in "[123456789" for line in done.stdout.splitlines() if line):
        sys.exit(f"{command} failed:\n{done.stderr}")
    return done.stdout


def known_cause(command: Command, source: str, cause: str, activity: str, steps: int) -> str:
    """The cause takes turns with another, in phases of 10 ms."""
    other = "computing" if cause == "sleeping" else "sleeping"
    with tempfile.TemporaryDirectory(prefix="tracecp-sampling-") as folder:
        phases = harness.phases_in(run([*command, steps, 10, cause, other], TRACED, folder))
        (path,) = Path(folder).glob("*/report.json")
        sites = json.loads(path.read_text())["host_sites"]
    own = [phase for phase in phases if phase.cause == cause]
    whole = phases[-1].end_ns - phases[0].start_ns
    measured = sum(p.end_ns - p.start_ns - p.run_ns * (activity == "preempted") for p in own)
    site = max(
        (s for s in sites if s["activity"] == activity), key=lambda s: s["total_ns"], default=None
    )
    if not site:
        return f"| {cause} | {measured / whole:.1%} | not found | | |"
    is_at_line = (Path(site["file"] or "").name, site["line"]) == (
        source,
        harness.line_in(source, cause),
    )
    time, gain = ((site[field] - measured) / whole for field in ("total_ns", "gain_ns"))
    line = "right" if is_at_line else "WRONG"
    return f"| {cause} | {measured / whole:.1%} | {activity}, {line} | {time:+.1%} | {gain:+.1%} |"


def known_causes(steps: int) -> None:
    script = [sys.executable, "-S", harness.SOURCES / "causes.py"]
    programs: dict[str, Command] = {
        "C++": [harness.PROGRAMS / "causes-optimized"],
        "Python": script,
        "Python, perf_event_open denied": [harness.CONFINE, "no-perf", *script],
    }
    print(f"Known causes on {DEVICE}. Errors are shares of the run, against the program's clock.")
    for title, command in programs.items():
        source = "causes.cc" if title == "C++" else "causes.py"
        causes = harness.NATIVE_CAUSES if title == "C++" else harness.PYTHON_CAUSES
        print(f"\n| {title} | Share | Activity, line | Error in time | Error in gain |")
        print("|---|---:|---|---:|---:|")
        for cause, (activity, _) in causes.items():
            print(known_cause(command, source, cause, activity, steps), flush=True)


def figures_in(output: str) -> list[float]:
    (line,) = [line for line in output.splitlines() if line[:1].isdigit()]
    return [float(word) for word in line.split()]


def our_shares(folder: str, start_ns: float, end_ns: float) -> collections.Counter[str]:
    """No look is recorded inside a CUDA call, so each sample stands for the time until the next."""
    (recording,) = Path(folder).glob("*/recording.tracecp")
    dump = subprocess.check_output([BUILD / "tests" / "stacks" / "dump_stacks", recording])
    samples = [
        s
        for s in json.loads(dump)["samples"]
        if start_ns < s["start_ns"] < end_ns and "timed" in s["functions"]
    ]
    times: collections.Counter[str] = collections.Counter()
    for sample, following in itertools.pairwise(sorted(samples, key=lambda s: s["start_ns"])):
        for name in set(FUNCTIONS) & set(sample["functions"][-4:-3]):
            times[name] += following["start_ns"] - sample["start_ns"]
    return times


def py_spys_shares(path: Path) -> collections.Counter[str]:
    counts: collections.Counter[str] = collections.Counter()
    for line in path.read_text().splitlines():
        stack, count = line.rsplit(" ", 1)
        names = [frame.split(" ")[0] for frame in stack.split(";")]
        if names[1:2] == ["timed"]:
            counts.update({name: int(count) for name in FUNCTIONS if name in names[3:4]})
    return counts


def launch_bound(python: str, steps: int, repeats: int) -> None:
    loop = [python, LOOP, steps]
    sealed = {**TRACED, "TRACECP_ANALYZE": "0"}
    cases: dict[str, tuple[Command, Variables]] = {
        "bare": (loop, {}),
        "traced, no samples": (loop, {**sealed, "TRACECP_SAMPLE_HZ": "0"}),
        "traced": (loop, sealed),
    }
    if py_spy := shutil.which("py-spy", path=f"{Path(python).parent}:{os.environ['PATH']}"):
        record = [py_spy, "record", "--idle", "--format", "raw", "-o", "py-spy.txt"]
        cases["py-spy, 100 a second"] = ([*record, "--", *loop], {})
        cases["py-spy --nonblocking, 1000 a second"] = (
            [*record, "--nonblocking", "--rate", 1000, "--", *loop],
            {},
        )
    times: dict[str, list[float]] = {name: [] for name in cases}
    shares = {name: collections.Counter[str]() for name in list(cases)[2:]}
    for _ in range(repeats):
        for name, (command, variables) in cases.items():
            with tempfile.TemporaryDirectory(prefix="tracecp-sampling-") as folder:
                step_ns, *span = figures_in(run(command, variables, folder))
                times[name].append(step_ns)
                if name == "traced":
                    shares[name] += our_shares(folder, *span)
                elif name in shares:
                    shares[name] += py_spys_shares(Path(folder) / "py-spy.txt")
    print_times(times)
    print(f"\n| Share of the loop | {' | '.join(FUNCTIONS)} |\n|---|{'---:|' * 4}")
    for name, counts in shares.items():
        cells = " | ".join(f"{counts[key] / max(counts.total(), 1):.1%}" for key in FUNCTIONS)
        print(f"| {name} |  {cells} |")


def print_times(times: dict[str, list[float]]) -> None:
    def ratios(name: str, base: str) -> str:
        each = [ours / theirs for ours, theirs in zip(times[name], times[base], strict=True)]
        return f"{statistics.median(each):.3f} ({min(each):.3f} to {max(each):.3f})"

    print(
        f"\n| Launch-bound PyTorch on {DEVICE} | µs a step | × bare, median (range) of the turns |"
    )
    print("|---|---:|---:|")
    for name, values in times.items():
        print(f"| {name} | {statistics.median(values) / 1000:,.0f} | {ratios(name, 'bare')} |")
    print(f"\nSampling alone: × {ratios('traced', 'traced, no samples')}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--phases", type=int, default=100, help="of each known cause; 0 skips them")
    parser.add_argument("--steps", type=int, default=2000, help="of the PyTorch loop; 0 skips it")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    python = os.environ.get("TORCH_PYTHON") or str(ROOT / ".deps" / "torch" / "bin" / "python")
    if options.phases:
        known_causes(options.phases)
    if options.steps and shutil.which(python):
        launch_bound(python, options.steps, options.repeats)
    elif options.steps:
        print("\nThe cost of sampling needs PyTorch: run `make sim-torch`, or set TORCH_PYTHON.")


if __name__ == "__main__":
    main()
