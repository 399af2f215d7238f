"""tests/run.py never lets a failure, a crash or an empty run pass."""

import os
import shutil
import sys

from tests.support.paths import ROOT
from tests.support.tracing import TestCase, capture


def module(*bodies):
    methods = [f"    def test_{i}(self):\n        {body}\n" for i, body in enumerate(bodies)]
    return "import os, unittest\nclass Case(unittest.TestCase):\n" + "".join(methods)


class Runner(TestCase):
    def run_on(self, files, *arguments):
        root = self.scratch()
        shutil.copytree(ROOT / "tests/support", root / "tests/support")
        shutil.copy(ROOT / "tests/run.py", root / "tests")
        for name, text in {"tests/__init__.py": "", **files}.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
            (root / name).chmod(0o755)
        variables = {**os.environ, "TRACECP_TEST_BUILD": "build"}
        done = capture([sys.executable, root / "tests/run.py", *arguments], env=variables)
        self.output = done.stdout + done.stderr
        return done.returncode, self.output.splitlines()[-1]

    def test_a_skip_is_counted_with_its_reason(self):
        files = {"tests/a/test_a.py": module("pass", "self.skipTest('no moon')")}
        self.assertEqual(self.run_on(files), (0, "1 passed, 0 failed, 1 skipped"))
        self.assertIn("no moon", self.output)

    def test_each_way_to_fail_counts(self):
        files = {
            "tests/a/test_fails.py": module("pass", "with self.subTest(): self.fail('boom')"),
            "tests/a/test_exits.py": module("os._exit(0)"),
            "tests/a/test_unreadable.py": "import no_such_module",
            "tests/a/test_empty.py": "",
            "tests/unit/test_unbuilt.c": "",
            "tests/unit/test_leaks.c": "",
            "build/tests/unit/test_leaks": "#!/bin/sh\necho '[       OK ] one'; exit 23",
        }
        self.assertEqual(self.run_on(files), (1, "2 passed, 6 failed, 0 skipped"))
        self.assertIn("boom", self.output)

    def test_a_run_in_which_nothing_ran_fails(self):
        self.assertEqual(self.run_on({}), (1, "0 passed, 0 failed, 0 skipped"))
        files = {"tests/a/test_a.py": module("self.skipTest('no moon')")}
        self.assertEqual(self.run_on(files), (1, "0 passed, 0 failed, 1 skipped"))

    def test_areas_can_be_chosen(self):
        files = {"tests/a/test_a.py": module("pass"), "tests/b/test_b.py": module("self.fail()")}
        for arguments in ["a"], ["tests/a/test_a.py"], ["--without", "b"]:
            self.assertEqual(self.run_on(files, *arguments), (0, "1 passed, 0 failed, 0 skipped"))
        self.assertEqual(self.run_on(files, "c"), (1, "tests/run.py: no tests in 'c'"))
