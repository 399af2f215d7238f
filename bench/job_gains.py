"""The gains for whole jobs, against random modelled ones whose true answers are known."""

import argparse
import gc
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from tests.distributed.answers import TOLERANCE, errors_of, gains_of, straggler_of
from tests.distributed.model.cases import random_case
from tests.support.paths import TRACECP

# A fault that costs the job less than this share of its window need not be found.
PLAIN_FAULT = 0.05


def report_on(case: Any) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        case.write(Path(folder))
        return json.loads(subprocess.check_output([TRACECP, "report", folder, "--format", "json"]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=200)
    parser.add_argument("--first", type=int, default=0, help="the first job's seed")
    options = parser.parse_args()
    gc.disable()  # it would take most of the model's time
    errors: list[float] = []
    declined = wrong_ranks = 0
    for seed in range(options.first, options.first + options.jobs):
        gc.collect()
        case = random_case(seed)
        document, truth = report_on(case), case.truth
        faults = []
        if document["job"]:
            for name, error in errors_of(document, truth).items():
                errors.append(error)
                if error > TOLERANCE:
                    faults.append("{} is {}, not {}".format(name, *gains_of(document, truth)[name]))
            is_plain = truth["gain_without_fault_ns"][0] >= PLAIN_FAULT * truth["window_ns"]
            if straggler_of(document) not in [truth["late_rank"]] + [None] * (not is_plain):
                wrong_ranks += 1
                faults.append(
                    f"the late rank is {straggler_of(document)}, not {truth['late_rank']}"
                )
        else:
            declined += 1
            print(f"seed {seed} ({case}): not joined")
        if faults:
            print(f"seed {seed} ({case}): {'; '.join(faults)}")
    misses = sum(error > TOLERANCE for error in errors)
    print(
        "| jobs | not joined | wrong late rank | figures | off by over 1% | median error | worst |"
    )
    print("|---|---|---|---|---|---|---|")
    print(
        f"| {options.jobs} | {declined} | {wrong_ranks} | {len(errors)} | {misses} "
        f"| {statistics.median(errors or [0]):.3%} | {max(errors, default=0):.2%} |"
    )
    return 1 if misses or wrong_ranks or not errors else 0


if __name__ == "__main__":
    sys.exit(main())
