"""Python frames, on each interpreter found here. `make test-pythons` fetches every version."""

import collections
import json
import os
import shutil
import sys
from pathlib import Path

from tests.stacks.harness import PROGRAMS, SOURCES, StackTest, line_of
from tests.support.paths import ROOT
from tests.support.tracing import capture

PROGRAM = SOURCES / "python_program.py"
SUPPORTED = [f"3.{minor}" for minor in range(10, 15)] + ["3.13t", "3.14t"]
UNSUPPORTED = ["3.9"]
DESCRIBE = (
    "import sys, sysconfig; print(sys.executable, sysconfig.get_path('include'), sep='\\n');"
    "print('%d.%d' % sys.version_info[:2] + 't' * ('t' in sys.abiflags))"
)
Python = collections.namedtuple("Python", "executable include version")


def find_pythons():
    fetched = sorted(ROOT.glob(".deps/python-*/bin/python"))
    installed = [
        f"{folder}/python{v}" for folder in ("/usr/bin", "/usr/local/bin") for v in SUPPORTED
    ]
    found = {}
    for candidate in filter(shutil.which, [*installed, sys.executable, *fetched]):
        done = capture([candidate, "-c", DESCRIBE])
        if done.returncode == 0:
            python = Python(*done.stdout.splitlines())
            found[python.version] = python
    return found


PYTHONS = find_pythons()


class PythonFrames(StackTest):
    def pythons(self, versions=SUPPORTED):
        missing = [version for version in versions if version not in PYTHONS]
        if os.environ.get("TRACECP_TEST_ALL_PYTHONS"):
            self.assertEqual(missing, [])
        if missing == versions:
            self.skipTest(f"no Python {' or '.join(versions)} here; see `make test-pythons`")
        return [PYTHONS[version] for version in versions if version in PYTHONS]

    def run_program(self, python, name):
        env = {"PYTHONPATH": str(PROGRAMS / "site-packages")}
        return self.stacks_of(python.executable, "-S", PROGRAM, name, env=env)

    def check_against_pythons_own_view(self, name, calls):
        for python in self.pythons():
            with self.subTest(python.version):
                run, dump = self.run_program(python, name)
                expected = {tuple(map(tuple, stack)): n for stack, n in json.loads(run.stdout)}
                seen = collections.Counter()
                for stack in dump["stacks"]:
                    frames = [frame for frame in stack["frames"] if frame["python"]]
                    key = tuple((f["file"], f["function"], f["line"]) for f in frames)
                    seen[key] += stack["count"]
                self.assertEqual(sum(expected.values()), calls)
                self.assertEqual(dict(seen), expected)

    def test_the_offsets_are_those_of_each_versions_headers(self):
        with_headers = [p for p in self.pythons() if Path(p.include, "Python.h").exists()]
        if not with_headers:
            self.skipTest("no Python here has its headers")
        for python in with_headers:
            with self.subTest(python.version):
                check = self.scratch() / "check"
                compiler = os.environ.get("CC", "cc").split()
                source = ["-x", "c", SOURCES / "layout_check.c.in"]
                built = capture(
                    [*compiler, f"-I{python.include}", f"-I{ROOT}", *source, "-o", check]
                )
                self.assertEqual(built.returncode, 0, built.stderr)
                self.assertRegex(capture([check]).stdout, r"^checked [34]\d\n$")

    def test_frames_are_right_from_five_threads_at_once(self):
        self.check_against_pythons_own_view("threads", 5 * 801)

    def test_code_at_a_reused_address_is_told_apart(self):
        self.check_against_pythons_own_view("short_lived_code", 404)

    def test_a_wait_on_the_autograd_thread_is_under_the_backward_line(self):
        self.check_against_pythons_own_view("backward", 4)

    def test_another_threads_frame_whose_code_is_gone_is_left_out(self):
        for python in self.pythons():
            with self.subTest(python.version):
                (stack,) = self.run_program(python, "freed_code")[1]["stacks"]
                functions = [frame["function"] for frame in stack["frames"] if frame["python"]]
                self.assertEqual(functions, ["_engine_run_backward", "freed_code", "<module>"])

    def test_the_users_line_is_quoted(self):
        for python in self.pythons():
            with self.subTest(python.version):
                (stack,) = self.run_program(python, "one")[1]["stacks"]
                self.assertEqual(stack["user"]["line"], line_of(PROGRAM.name, "the only wait"))
                self.assertEqual(stack["user"]["source"], "noted()()  # the only wait")
                functions = [frame["function"] for frame in stack["frames"]]
                self.assertEqual(functions[-3:], ["synchronize", "one", "<module>"])

    def test_threads_may_outlive_the_interpreter(self):
        for python in self.pythons():
            with self.subTest(python.version):
                _, dump = self.run_program(python, "shut_down")
                self.assertEqual(dump["stacks"][0]["user"]["function"], "spin")

    def test_another_python_gets_native_frames_and_is_told_so(self):
        script = "import ctypes, sys; ctypes.CDLL(sys.argv[1]).cudaDeviceSynchronize()"
        for python in self.pythons(UNSUPPORTED):
            with self.subTest(python.version):
                extension = PROGRAMS / "site-packages" / "device.so"
                _, dump = self.stacks_of(python.executable, "-S", "-c", script, extension)
                stack = dump["stacks"][-1]
                self.assertEqual({frame["python"] for frame in stack["frames"]}, {False})
                self.assert_warns(dump, "native frames only")
