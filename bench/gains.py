"""Is the gain predicted from an example's `bad` run what its `fixed` run really saves?

Both runs are traced. Start-up, CUDA's and the tracer's, is left out of both, since it varies from
run to run by more than the error that is being measured. Set TRACECP_TEST_DEVICE=gpu to run on a
GPU. Exits with 1 if an example misses a limit.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tests.support.paths import BUILD, LIBRARY, ON_GPU, SIMULATOR

LEAST_SAVING = 0.20
LARGEST_ERROR = 0.05
CASES = [
    ("readback", "bad"),
    ("readback", "bad-default"),
    ("readback", "bad-symbol"),
    ("device_sync", "bad"),
    ("pageable_copy", "bad"),
    ("free_in_loop", "bad"),
    ("two_threads", "bad"),
]

Report = dict[str, Any]


@dataclass
class Result:
    """Medians, in milliseconds."""

    name: str
    device: str
    bad: float
    fixed: float
    predicted: float

    @property
    def saved(self) -> float:
        return self.bad - self.fixed

    @property
    def error(self) -> float:
        return (self.predicted - self.saved) / self.bad

    @property
    def within_limits(self) -> bool:
        return self.saved >= LEAST_SAVING * self.bad and abs(self.error) <= LARGEST_ERROR


def trace(example: str, mode: str) -> Report:
    launcher = [] if ON_GPU else [SIMULATOR]
    with tempfile.TemporaryDirectory(prefix="tracecp-gains-") as output:
        variables = {
            **os.environ,
            "LD_PRELOAD": str(LIBRARY),
            "TRACECP_OUTPUT": output,
            "TRACECP_QUIET": "1",
        }
        command = [str(word) for word in (*launcher, BUILD / "examples" / example, mode)]
        subprocess.run(command, env=variables, stdout=subprocess.DEVNULL, check=True)
        (path,) = Path(output).glob("*/report.json")
        report: Report = json.loads(path.read_text())
    if report["evidence"] == "host-only":
        sys.exit(f"{example} {mode}: no device activity, so no gains: {report['warnings']}")
    return report


def run_time_ms(report: Report) -> float:
    shares = report["critical_path"]["by_category"]
    return float(report["window_ns"] - shares["startup"] - shares["overhead"]) / 1e6


def measure(example: str, mode: str, runs: int) -> Result:
    # In turns, so that a change in the machine's load meets both modes.
    pairs = [(trace(example, mode), trace(example, "fixed")) for _ in range(runs)]
    return Result(
        name=f"{example} {mode}",
        device=pairs[0][0]["run"]["devices"][0],
        bad=statistics.median(run_time_ms(bad) for bad, _ in pairs),
        fixed=statistics.median(run_time_ms(fixed) for _, fixed in pairs),
        predicted=statistics.median(bad["findings"][0]["gain_ns"] / 1e6 for bad, _ in pairs),
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=7, help="runs of each mode (default: 7)")
    runs = parser.parse_args().runs
    if runs < 1:
        parser.error("--runs must be at least 1")
    results = [measure(example, mode, runs) for example, mode in CASES]

    print(f"Predicted and measured gains on {results[0].device}, median of {runs} runs.")
    print(f"Limits, of the run: {LEAST_SAVING:.0%} saved, an error of {LARGEST_ERROR:.0%}.\n")
    print("| Example | Run, ms | Fixed, ms | Saved, ms | Predicted, ms | Error | Within limits |")
    print("|---|--:|--:|--:|--:|--:|---|")
    for r in results:
        print(
            f"| `{r.name}` | {r.bad:.1f} | {r.fixed:.1f} | {r.saved:.1f} ({r.saved / r.bad:.0%}) "
            f"| {r.predicted:.1f} | {r.error:+.1%} | {'yes' if r.within_limits else 'NO'} |"
        )
    return 0 if all(result.within_limits for result in results) else 1


if __name__ == "__main__":
    sys.exit(main())
