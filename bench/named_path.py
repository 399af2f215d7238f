"""How much of real programs' steady path has a source line, and does the first advice pay?

The programs are not part of the project: they lie in cases/programs beside the real recordings.
They need the PyTorch of `make sim-torch`, with transformers and accelerate. Exits with 1 if a
program misses a limit.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from bench.sampling import TORCH_PYTHON
from tests.support.paths import ON_GPU, RECORDINGS, SIMULATOR, TRACECP

PROGRAMS = RECORDINGS.parent / "cases" / "programs"
LEAST_NAMED = 0.9
LARGEST_ERROR = 0.05
# A program, and the same with its first advice followed.
CASES = {
    "train.py slowdata": "train.py bad",
    "ranges.py host": "ranges.py",
    "ranges.py gpu": None,
    "generate.py": None,
    "hf_trainer.py": None,
}
LINE = re.compile(r":\d+\)")


def tracecp(*arguments: object) -> str:
    command = [str(word) for word in (TRACECP, *arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def trace(case: str, folder: Path) -> Any:
    program, *arguments = case.split()
    command = [TRACECP, "run", "-o", folder, "--", TORCH_PYTHON, PROGRAMS / program, *arguments]
    variables = {"SIM_READBACK": "0"} | ({"SIM_KERNEL_NS": "200000"} if "ranges" in case else {})
    subprocess.run(
        [str(word) for word in (*([] if ON_GPU else [SIMULATOR]), *command)],
        env=os.environ | variables,
        cwd=folder.parent,
        capture_output=True,
        check=True,
    )
    return json.loads(tracecp("report", folder, "--format", "json"))


def named_share(folder: Path, steps: Any) -> float:
    """At least: the work that is queued as the steps begin has no line in their window."""
    window = f"--from={steps['steady_from_ns']}ns", f"--to={steps['steady_to_ns']}ns"
    named = total = 0
    for row in tracecp("export", folder, "--format", "folded", "-o", "-", *window).splitlines():
        stack, time = row.rsplit(" ", 1)
        if "[tracecp:" not in stack:
            total += int(time)
            named += int(time) if LINE.search(stack) else 0
    return named / total


def main() -> int:
    if not shutil.which(TORCH_PYTHON) or not PROGRAMS.is_dir():
        print(f"Skipped: it needs {TORCH_PYTHON} and {PROGRAMS}.")
        return 0
    print(f"On the {'GPU' if ON_GPU else 'simulator'}. Times are those of a steady step.\n")
    print("| Program | On a line | First entry | Step, ms | Predicted, ms | Saved, ms |")
    print("|---|--:|---|--:|--:|--:|")
    is_well = True
    for case, fixed in CASES.items():
        with tempfile.TemporaryDirectory(prefix="tracecp-named-") as name:
            before, after = Path(name, "before"), Path(name, "after")
            report = trace(case, before)
            share, step = named_share(before, report["steps"]), report["steps"]["mean_step_ns"]
            first = report["ranking"][0]["in"] if report["ranking"] else "none"
            gains = "| |"
            if fixed:
                site = report["host_sites"][0]
                first, predicted = site["activity"], site["step_gain_ns"]
                trace(fixed, after)
                diff = json.loads(tracecp("diff", before, after, "--format", "json"))
                saved = diff["before"]["mean_step_ns"] - diff["after"]["mean_step_ns"]
                gains = f"{predicted / 1e6:.2f} | {saved / 1e6:.2f} |"
                is_well &= abs(predicted - saved) <= LARGEST_ERROR * step
        is_well &= share >= LEAST_NAMED
        print(f"| `{case}` | {share:.1%} | {first} | {step / 1e6:.2f} | {gains}", flush=True)
    return 0 if is_well else 1


if __name__ == "__main__":
    sys.exit(main())
