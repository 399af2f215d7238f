"""Each library's fix, as the advice words it, removes its waits from a real program."""

import shutil
import subprocess
import unittest
from pathlib import Path

from tests.support import tracing
from tests.support.paths import ON_GPU
from tests.torch.test_pytorch import PYTHON, why_not

PROGRAMS = Path(__file__).parent / "programs" / "fixes"


def waits(report, function, words):
    """How many waits under this function of the program get advice with these words."""
    return sum(
        finding["count"]
        for finding in report["findings"]
        if words in finding["advice"]
        and finding["kind"] != "implicit_sync"  # whether a free counts depends on the timing
        and (not function or any(frame["function"] == function for frame in finding["stack"]))
    )


class LibraryFixes(tracing.TestCase):
    def report_from(self, *command, readback):
        run = self.trace(*command, env={"SIM_READBACK": readback}, timeout=600)
        self.assertEqual(run.status, 0, run.stderr)
        self.assertNotIn("is not simulated", run.stderr)
        return run.report

    def check(self, command, cases, readback="0"):
        """A case is (function, words of the advice, waits before, waits after)."""
        before, after = (
            self.report_from(*command, mode, readback=readback) for mode in ("before", "after")
        )
        for function, words, *expected in cases:
            with self.subTest(function=function, words=words):
                found = [waits(report, function, words) for report in (before, after)]
                if ON_GPU:  # where the values read back, and so the counts, are others
                    self.assertEqual(found[0] > found[1], expected[0] > expected[1])
                else:
                    self.assertEqual(found, expected)
        # Else a fix could pass by moving its waits to where other advice is given.
        for function in {case[0] for case in cases}:
            with self.subTest(function=function):
                self.assertLess(waits(after, function, ""), waits(before, function, ""))

    def python(self, program, *packages):
        if "torch" in packages and why_not():
            raise unittest.SkipTest(why_not())
        if self.trace(PYTHON, "-c", "import " + ", ".join(packages), preload=False).status:
            raise unittest.SkipTest(f"{PYTHON} cannot import {' and '.join(packages)}")
        return PYTHON, PROGRAMS / program

    def test_pytorch(self):
        cases = [
            ("grad_scaler", "(Adam, AdamW, SGD) with fused=True", 6, 0),
            ("validation", "validate_args=False", 18, 0),
            ("clipping", "error_if_nonfinite=False", 6, 0),
            ("tensor_rate", "Make it with fused=True", 6, 0),
            ("step_count", "Make it with fused=True", 6, 0),
            (None, "gloo", 6, 0),
        ]
        self.check(self.python("of_torch.py", "torch"), cases, readback="1")

    def test_transformers_and_accelerate(self):
        cases = [
            ("trainer", "logging_nan_inf_filter=False", 12, 0),
            ("trainer", 'accelerator_config={"non_blocking": True}', 12, 0),
            ("trainer", 'optim="adamw_torch_fused"', 6, 0),
            ("trainer", "logging_steps", 12, 2),
            ("prepared_loader", "DataLoaderConfiguration(non_blocking=True)", 6, 0),
            ("padding_check", "pass no attention_mask", 6, 0),
            ("generate", 'cache_implementation="static"', 14, 0),
            ("generate", "already reads its stop flag one token late", 0, 5),
        ]
        self.check(self.python("of_transformers.py", "torch", "transformers", "accelerate"), cases)

    def test_lightning(self):
        cases = [
            ("progress_bar", "prog_bar=False", 12, 0),
            ("logger", "log_every_n_steps", 6, 1),
            ("logged_number", "torch.full(", 6, 0),
        ]
        self.check(self.python("of_lightning.py", "torch", "lightning"), cases)

    def test_cupy(self):
        cases = [
            ("readback", "add it up in a CuPy array", 6, 0),
            ("download", "get(stream=stream, out=host)", 6, 0),
            ("upload", "set(host, stream=stream)", 6, 0),
            ("sync", "wait_event(stream.record())", 6, 0),
        ]
        self.check(self.python("of_cupy.py", "cupy"), cases)

    def test_thrust(self):
        if not shutil.which("nvcc"):
            raise unittest.SkipTest("nvcc is not on the PATH")
        program = self.scratch() / "of_thrust"
        flags = ["-std=c++17", "-arch=compute_75", "-g", "-cudart", "shared"]
        subprocess.run(["nvcc", *flags, PROGRAMS / "of_thrust.cu", "-o", program], check=True)
        cases = [
            ("prefix_sums", "par_nosync", 6, 0),
            ("total", "cub::DeviceReduce", 12, 0),
            ("temporary", "Declare it before the loop", 6, 1),
        ]
        self.check([program], cases)
