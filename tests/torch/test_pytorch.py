"""Unmodified PyTorch under the tracer, on the simulator or on a GPU."""

import functools
import os
import re
import sys
import unittest
from pathlib import Path

from tests.sim import log
from tests.support import tracing
from tests.support.paths import BUILD, ON_GPU

PYTHON = os.environ.get("TORCH_PYTHON", sys.executable)
PROGRAMS = Path(__file__).parent / "programs"
# Kernels compute nothing on the simulator, so nonzero() would read a stale count.
SIMULATED_READBACK = {"SIM_READBACK": "1"}


@functools.cache
def why_not():
    code = """if True:
        import importlib.util, pathlib
        folder = pathlib.Path(importlib.util.find_spec("torch").origin).parent
        assert (folder / "lib" / "libtorch_cuda.so").exists()
    """
    if tracing.capture([PYTHON, "-c", code]).returncode:
        return f"{PYTHON} has no CUDA build of PyTorch; TORCH_PYTHON names another interpreter"
    if not ON_GPU and not list((BUILD / "sim").glob("libcublas.so.*")):
        return "the stand-ins for cuBLAS are not built: run 'make test-torch'"
    return None


def line_of(program, marker):
    lines = (PROGRAMS / program).read_text().splitlines()
    (number,) = [n for n, line in enumerate(lines, 1) if line.endswith(f"# {marker}")]
    return number


def findings_at(report, program, marker):
    place = program, line_of(program, marker)
    return [f for f in report["findings"] if (Path(f["file"] or "").name, f["line"]) == place]


class PyTorch(tracing.TestCase):
    def setUp(self):
        if why_not():
            raise unittest.SkipTest(why_not())

    def run_program(self, program):
        run = self.trace(PYTHON, PROGRAMS / program, env=SIMULATED_READBACK, timeout=600)
        self.assertEqual(run.status, 0, run.stderr)
        self.assertNotIn("is not simulated", run.stderr)
        return run

    def test_each_wait_in_a_training_loop_is_reported_at_its_line(self):
        run = self.run_program("train.py")
        report = run.report
        self.assertTrue(report["complete"], report["warnings"])
        self.assertEqual(report["evidence"], "gpu" if ON_GPU else "simulated")
        for marker, kind, count in (
            ("upload", "blocking_copy", 24),
            ("item", "scalar_readback", 12),
            ("cpu", "blocking_copy", 8),
            ("if", "scalar_readback", 6),
        ):
            with self.subTest(marker):
                found = findings_at(report, "train.py", marker)
                self.assertEqual([(f["kind"], f["count"]) for f in found], [(kind, count)])
                self.assertEqual(found[0]["function"], "main")
        self.assertEqual(findings_at(report, "train.py", "item")[0]["operation"], "aten::item")
        self.assertTrue(findings_at(report, "train.py", "print"))
        if not ON_GPU:
            self.assert_counts_match_the_log(run)

    def assert_counts_match_the_log(self, run):
        simulated = log.read(run.sim_log)
        self.assertEqual(run.report["counts"]["kernels"], len(simulated.kernels))
        self.assertEqual(run.report["counts"]["memcpys"], len(simulated.memcpys))
        syncs = [call["start_ns"] for call in simulated.calls("cudaStreamSynchronize")]
        for marker in ("upload", "item", "cpu", "if", "print"):
            with self.subTest(marker):
                spans = re.findall(rf"^span {marker} (\d+) (\d+)$", run.stdout, re.MULTILINE)
                logged = sum(int(start) <= t <= int(end) for start, end in spans for t in syncs)
                found = findings_at(run.report, "train.py", marker)
                self.assertGreaterEqual(logged, 3)
                self.assertEqual(sum(finding["count"] for finding in found), logged)

    def test_item_of_a_cpu_tensor_is_not_a_readback(self):
        run = self.run_program("matmul.py")
        self.assertEqual(run.stdout, "50.0\n")
        self.assertGreaterEqual(run.report["counts"]["kernels"], 50)
        self.assertEqual([f["kind"] for f in run.report["findings"]], ["explicit_sync"])
        (final,) = findings_at(run.report, "matmul.py", "final")
        self.assertEqual((final["count"], final["gain_ns"]), (1, 0))

    def test_streams_graphs_and_a_mask(self):
        run = self.run_program("features.py")
        self.assertEqual(run.stdout, "done\n")
        self.assertTrue(run.report["complete"], run.report["warnings"])
        (mask,) = findings_at(run.report, "features.py", "mask")
        self.assertEqual((mask["kind"], mask["count"]), ("scalar_readback", 1))
        if not ON_GPU:
            kernels = log.read(run.sim_log).kernels
            self.assertEqual(sum(kernel["graph"] != 0 for kernel in kernels), 4)
            self.assertEqual(run.report["counts"]["kernels"], len(kernels))

    def test_torch_profiler_still_works_and_the_report_says_what_it_took(self):
        run = self.run_program("profiled.py")
        self.assertEqual(run.stdout, "7\n")
        self.assertFalse(run.report["complete"])
        readbacks = [f for f in run.report["findings"] if f["operation"] == "aten::item"]
        self.assertEqual(sorted(finding["count"] for finding in readbacks), [5, 5, 7])
