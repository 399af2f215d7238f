"""Is the gain promised for a late rank of PyTorch DDP what `tracecp diff` finds after the fix?

Two ranks run under torchrun, and rank 1 sleeps or computes for 100 ms in each step. It needs a CUDA
build of PyTorch: TORCH_PYTHON, or the one that `make sim-torch` installs. Exits with 1 if the first
screen misses the rank or the line, or if the median error is over 5% of the prediction.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from tests.distributed.harness import DEVICES, TORCHRUN_ENVIRONMENT, place_of, torchrun
from tests.support.paths import BUILD, ON_GPU, ROOT, SIMULATOR, TRACECP

TORCH_PYTHON = os.environ.get("TORCH_PYTHON") or str(ROOT / ".deps" / "torch" / "bin" / "python")
LARGEST_ERROR = 0.05
FAULTS = {"ddp": "the slow line", "ddp-busy": "the busy line"}


def record(mode: str, folder: Path) -> str:
    """Returns the first screen."""
    command = [TRACECP, "run", "-o", folder, "--", *torchrun(TORCH_PYTHON, mode)]
    return subprocess.run(
        [SIMULATOR] * (not ON_GPU) + command,
        env=os.environ | DEVICES | TORCHRUN_ENVIRONMENT,
        capture_output=True,
        text=True,
        check=True,
    ).stderr


def json_of(*arguments: str | Path) -> Any:
    return json.loads(subprocess.check_output([TRACECP, *arguments, "--format", "json"]))


def compare(before: Path, after: Path) -> tuple[float, float, float]:
    """Milliseconds a step: promised by the first screen, predicted by the diff, and achieved."""
    promised = json_of("report", before)["ranking"][0]["job_step_gain_ns"]
    diff = json_of("diff", before, after)
    scale = 1e6 * diff["before"]["steps"]
    return promised / 1e6, diff["predicted_gain_ns"] / scale, diff["achieved_gain_ns"] / scale


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    runs = parser.parse_args().runs
    if not shutil.which(TORCH_PYTHON) or not (ON_GPU or any(BUILD.glob("sim/libcublas.so.*"))):
        print("Skipped: it needs PyTorch; run 'make sim-torch'.")
        return 0
    figures: dict[str, list[tuple[float, float, float]]] = {mode: [] for mode in FAULTS}
    named = dict.fromkeys(FAULTS, 0)
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as folder:
            record("ddp-fixed", Path(folder, "fixed"))
            for mode, marker in FAULTS.items():
                screen = record(mode, Path(folder, mode)).lower()
                line = "{}:{}".format(*place_of("parallel.py", marker))
                named[mode] += "1. rank 1 is late" in screen and line in screen
                figures[mode].append(compare(Path(folder, mode), Path(folder, "fixed")))
    print("| mode | rank and line named | first screen, ms | diff, ms | achieved, ms | error |")
    print("|---|--:|--:|--:|--:|--:|")
    is_right = True
    for mode, rows in figures.items():
        promised, predicted, achieved = map(statistics.median, zip(*rows, strict=True))
        error = statistics.median(row[2] / row[0] - 1 for row in rows)
        is_right &= named[mode] == runs and abs(error) <= LARGEST_ERROR
        print(
            f"| {mode} | {named[mode]} of {runs} | {promised:.1f} | {predicted:.1f} "
            f"| {achieved:.1f} | {error:+.1%} |"
        )
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(main())
