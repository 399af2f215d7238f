"""Runs programs under the preload, on the simulator or on the GPU."""

import json
import os
import subprocess
import tempfile
import unittest
from dataclasses import dataclass
from pathlib import Path

from tests.support.paths import LIBRARY, ON_GPU, SIMULATOR, TRACECP


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    output: Path
    sim_log: Path

    @property
    def reports(self):
        return [json.loads(p.read_text()) for p in sorted(self.output.glob("*/report.json"))]

    @property
    def report(self):
        reports = self.reports
        assert len(reports) == 1, f"{len(reports)} reports, not one; stderr:\n{self.stderr}"
        return reports[0]


def capture(command, timeout=120, **options):
    return subprocess.run(
        [str(word) for word in command],
        capture_output=True,
        text=True,
        errors="backslashreplace",
        timeout=timeout,
        check=False,
        **options,
    )


def without_make_settings():
    """The environment less what the make that runs the tests was told."""
    settings = ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "STRICT", "TESTS", "DESTDIR", "PREFIX", "V")
    return {name: value for name, value in os.environ.items() if name not in settings}


class TestCase(unittest.TestCase):
    def scratch(self):
        folder = tempfile.TemporaryDirectory(prefix="tracecp-test-")
        self.addCleanup(folder.cleanup)
        return Path(folder.name)

    def trace(self, *command, env=None, preload=True, device=True, timeout=120):
        """With device=False the program meets NVIDIA's real libraries, not the simulator."""
        folder = self.scratch()
        variables = {
            **os.environ,
            "TRACECP_OUTPUT": str(folder / "out"),
            "SIM_LOG": str(folder / "sim.log"),
            **({"LD_PRELOAD": str(LIBRARY)} if preload else {}),
            **(env or {}),
        }
        launcher = [SIMULATOR] if device and not ON_GPU else []
        done = capture([*launcher, *command], timeout, env=variables, cwd=folder)
        self.assertNotIn("sim: VIOLATION", done.stderr)
        output = folder / variables["TRACECP_OUTPUT"]
        return Run(done.returncode, done.stdout, done.stderr, output, folder / "sim.log")

    def tracecp(self, *arguments, **options):
        return capture([TRACECP, *arguments], **options)

    def report_of(self, *arguments):
        done = self.tracecp("report", *arguments, "--format", "json")
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout)
