"""What do host samples cost a launch-bound PyTorch loop, and do they agree with py-spy's?

It needs a Python with a CUDA build of PyTorch: TORCH_PYTHON, or the one that `make sim-torch`
installs. It uses py-spy if that is beside it or on the path.

A machine's speed drifts by far more than is to be measured. So the cases stay alive side by side,
and take short turns.
"""

import argparse
import collections
import contextlib
import os
import random
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.first_release import first_release
from bench.sampling import DEVICE, LAUNCHER, TORCH_PYTHON, TRACED, Command
from tests.support.paths import LIBRARY, TRACECP

LOOP = [TORCH_PYTHON, Path(__file__).with_name("sampling_torch.py")]
FUNCTIONS = ("prepare", "forward", "backward", "update")
STEPS_A_TURN = 40
SEALED = {**TRACED, "TRACECP_ANALYZE": "0"}
PY_SPY = shutil.which("py-spy", path=f"{Path(TORCH_PYTHON).parent}:{os.environ['PATH']}")
RECORD: list[object] = [PY_SPY, "record", "--idle", "--format", "raw", "-o", "py-spy.txt"]
FAST_PY_SPY: list[object] = [*RECORD, "--nonblocking", "--rate", 1000, "--"]

Case = tuple[Command, dict[str, str]]
Turns = dict[str, list[list[float]]]


class Loop:
    def __init__(self, case: Case, folder: str) -> None:
        command, variables = case
        # py-spy would make up for the samples that it missed, all at once.
        self.rests = command[0] != PY_SPY
        self.process = subprocess.Popen(
            [str(word) for word in [*LAUNCHER, *command]],
            env={**os.environ, "PYTHONHASHSEED": "0", "TRACECP_OUTPUT": folder, **variables},
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def wait_for(self, word: str) -> list[float]:
        for line in self.process.stdout or ():
            if line.startswith(word):
                if self.rests:
                    self.process.send_signal(signal.SIGSTOP)
                return [float(figure) for figure in line.split()[1:]]
        sys.exit(f"{self.process.args!r} failed")

    def run(self, steps: int) -> list[float]:
        self.process.send_signal(signal.SIGCONT)
        print(steps, file=self.process.stdin, flush=True)
        return self.wait_for("took")

    def end(self) -> None:
        self.process.send_signal(signal.SIGCONT)
        self.process.communicate()


@contextlib.contextmanager
def started(cases: dict[str, Case], folder: str) -> Iterator[dict[str, Loop]]:
    loops = {name: Loop(case, folder) for name, case in cases.items()}
    try:
        for loop in loops.values():
            loop.wait_for("ready")
        yield loops
    finally:
        for loop in loops.values():
            loop.end()


def take_turns(cases: dict[str, Case], turns: int) -> Turns:
    times: Turns = {name: [] for name in cases}
    with (
        tempfile.TemporaryDirectory(prefix="tracecp-sampling-") as folder,
        started(cases, folder) as loops,
    ):
        for _ in range(turns):
            for name in random.sample(list(loops), len(loops)):
                times[name].append(loops[name].run(STEPS_A_TURN))
    return times


def print_row(sets: list[Turns], name: str, base: str) -> None:
    """Processes differ a little for good, so each set of them gives one figure."""
    cells = [f"{statistics.median(t[0] for times in sets for t in times[name]) / 1000:,.0f}"]
    for clock in range(2):
        each = [
            statistics.median(a[clock] / b[clock] for a, b in zip(t[name], t[base], strict=True))
            for t in sets
        ]
        cells.append(f"{statistics.median(each):.3f} ({min(each):.3f} to {max(each):.3f})")
    print(f"| {name} | {base} | {' | '.join(cells)} |", flush=True)


def print_costs(sets: int, turns: int, with_py_spy: bool) -> None:
    print(f"| Launch-bound PyTorch on {DEVICE} | Against | µs a step | × time | × processor time |")
    print("|---|---|---:|---:|---:|")
    bare: dict[str, Case] = {"bare": (LOOP, {})}
    ours: dict[str, Case] = {
        "no samples": (LOOP, {**SEALED, "TRACECP_SAMPLE_HZ": "0"}),
        "no CUPTI": (LOOP, {**SEALED, "TRACECP_CUPTI": os.devnull}),
        "tracecp": (LOOP, SEALED),
    }
    if first := first_release():
        ours["first release"] = LOOP, {**SEALED, "LD_PRELOAD": str(first / LIBRARY.name)}
    times = [take_turns({**bare, **ours}, turns) for _ in range(sets)]
    for name in ours:
        print_row(times, name, "bare")
    print_row(times, "tracecp", "no samples")
    theirs = {"py-spy": [*RECORD, "--"], "py-spy --nonblocking --rate 1000": FAST_PY_SPY}
    for name, before in theirs.items() if with_py_spy else ():
        print_row([take_turns({**bare, name: ([*before, *LOOP], {})}, turns)], name, "bare")


def shares_in(folded: str) -> str:
    totals: collections.Counter[str] = collections.Counter()
    for line in folded.splitlines():
        stack, weight = line.rsplit(" ", 1)
        names = [frame.split(" ")[0] for frame in stack.split(";")]
        if "timed" in names:
            totals.update({name: int(weight) for name in names[names.index("timed") + 2 :][:1]})
    return " | ".join(f"{totals[name] / max(totals.total(), 1):.1%}" for name in FUNCTIONS)


def print_shares(steps: int) -> None:
    """Both watch the same process."""
    traced = ["env", *(f"{name}={value}" for name, value in SEALED.items()), *LOOP]
    with tempfile.TemporaryDirectory(prefix="tracecp-sampling-") as folder:
        with started({"both": ([*FAST_PY_SPY, *traced], {})}, folder) as loops:
            loops["both"].run(steps)
        ours = subprocess.check_output([TRACECP, "export", folder, "--format", "folded"], text=True)
        theirs = Path(folder, "py-spy.txt").read_text()
    print(f"\n| Share of the loop | {' | '.join(FUNCTIONS)} |\n|---|{'---:|' * len(FUNCTIONS)}")
    print(f"| tracecp export --format folded | {shares_in(ours)} |")
    print(f"| py-spy --nonblocking --rate 1000 | {shares_in(theirs)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=3, help="of processes; 0 skips the costs")
    parser.add_argument("--turns", type=int, default=40, help="of each process")
    parser.add_argument("--without-py-spy", action="store_true")
    options = parser.parse_args()
    with_py_spy = bool(PY_SPY) and not options.without_py_spy
    if not shutil.which(TORCH_PYTHON):
        print("This needs PyTorch: run `make sim-torch`, or set TORCH_PYTHON.")
        return
    if options.sets:
        print_costs(options.sets, options.turns, with_py_spy)
    if with_py_spy:
        print_shares(4 * options.turns * STEPS_A_TURN)
    elif not PY_SPY:
        print("\npy-spy is not installed.")


if __name__ == "__main__":
    main()
