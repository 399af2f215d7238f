"""Runs one of the programs with the interpreter that has its framework."""

import os
import sys
import unittest
from pathlib import Path

from tests.support import tracing
from tests.support.paths import BUILD, ON_GPU, ROOT

PROGRAMS = Path(__file__).parent / "programs"
STEPS = 20


def interpreter_in(environment):
    if ON_GPU:
        return os.environ.get("FRAMEWORKS_PYTHON", sys.executable)
    own = ROOT / ".deps" / environment / "bin" / "python"
    return os.environ.get("TORCH_PYTHON", own) if environment == "torch" else own


class TestCase(tracing.TestCase):
    program: str
    environment = "torch"  # the folder in .deps
    modules = ("torch",)  # any one of them
    variables: tuple[tuple[str, str], ...] = ()

    def setUp(self):
        self.python = interpreter_in(self.environment)
        if not ON_GPU and not (BUILD / "sim" / "libnvidia-ml.so.1").exists():
            raise unittest.SkipTest("the frameworks are not set up: run 'make test-frameworks'")
        has_any = f"import importlib.util as u; exit(not any(map(u.find_spec, {self.modules})))"
        if ON_GPU and tracing.capture([self.python, "-c", has_any]).returncode:
            raise unittest.SkipTest(f"{self.python} has no {self.modules[0]}")

    def report_on(self, *arguments):
        cache = self.scratch()
        env = {
            "SIM_READBACK": "1",
            **{f"{name}_CACHE_DIR": str(cache) for name in ("TRITON", "TORCHINDUCTOR", "CUPY")},
            **dict(self.variables),
        }
        run = self.trace(self.python, PROGRAMS / self.program, *arguments, env=env, timeout=600)
        self.assertEqual(run.status, 0, run.stderr)
        self.assertNotIn("is not simulated", run.stderr)
        self.assertTrue(run.report["complete"], run.report["warnings"])
        self.assertEqual(run.report["evidence"], "gpu" if ON_GPU else "simulated")
        self.output = run.output
        return run.report

    def findings_at(self, report, marker, words=""):
        """Those on the line that ends in `# marker`, with these words in their advice."""
        lines = (PROGRAMS / self.program).read_text().splitlines()
        (number,) = [n for n, line in enumerate(lines, 1) if line.endswith(f"# {marker}")]
        return [
            finding
            for finding in report["findings"]
            if (Path(finding["file"] or "").name, finding["line"]) == (self.program, number)
            and words in finding["advice"]
        ]

    def check(self, report, marker, kind, operation, words="", count=STEPS):
        """The line has one finding of this kind. A count of None is any."""
        with self.subTest(marker, kind=kind):
            on_line = self.findings_at(report, marker)
            found = [f for f in self.findings_at(report, marker, words) if f["kind"] == kind]
            seen = [(f["kind"], f["operation"], f["count"], f["advice"]) for f in on_line]
            self.assertEqual([f["operation"] for f in found], [operation], seen)
            if count is not None:
                self.assertEqual(found[0]["count"], count)

    def check_gone(self, report, *markers, words=""):
        for marker in markers:
            with self.subTest(marker):
                self.assertEqual(self.findings_at(report, marker, words), [])
