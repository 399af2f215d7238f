"""From a call in C or C++ to its source line, however the program was built."""

import os
import re
import shutil
import sys
from pathlib import Path

from tests.stacks.harness import PROGRAMS, SOURCES, StackTest, line_of, without
from tests.support.paths import LIBRARY
from tests.support.tracing import capture

STEP = "grid::Solver::step<int>"


class Lines(StackTest):
    def check_lines(self, dump):
        def own_frames(stack):
            frames = [f for f in stack["frames"] if f["file"] and f["file"].endswith("sites.cc")]
            return [(frame["function"], frame["line"]) for frame in frames]

        first, second, in_lambda = dump["stacks"]
        for stack, caller in (first, "first caller"), (second, "second caller"):
            self.assertEqual(stack["count"], 3)
            self.assertEqual(
                own_frames(stack),
                [
                    ("grid::Solver::wait", line_of("sites.cc", "inlined")),
                    (STEP, line_of("sites.cc", caller)),
                    ("main", line_of("sites.cc", "loop")),
                ],
            )
        self.assertEqual(Path(first["user"]["file"]).resolve(), SOURCES / "sites.cc")
        self.assertEqual(
            first["user"]["source"], "calls += 1 + cudaDeviceSynchronize(); // inlined"
        )
        self.assertEqual(in_lambda["user"]["line"], line_of("sites.cc", "lambda"))
        self.assertEqual([w for w in dump["warnings"] if "perf_event" not in w], [])

    def test_every_build_with_debug_information_gives_the_lines(self):
        for build in "optimized", "unoptimized", "dwarf4-fixed", "split-dwarf", "debug-link":
            with self.subTest(build):
                self.check_lines(self.stacks_of(PROGRAMS / f"sites-{build}")[1])

    def test_without_lines_it_names_the_function_and_hints(self):
        _, dump = self.stacks_of(PROGRAMS / "sites-no-lines")
        first, second, _ = (stack["user"] for stack in dump["stacks"])
        self.assertEqual((first["function"], first["file"]), (STEP, None))
        self.assertNotEqual(first["offset"], second["offset"])
        self.assert_warns(dump, "build it with -g")

    def test_stripped_it_gives_module_and_offset(self):
        _, dump = self.stacks_of(PROGRAMS / "sites-stripped")
        user = dump["stacks"][0]["user"]
        self.assertEqual((user["function"], Path(user["module"]).name), (None, "sites-stripped"))
        self.assert_warns(dump, "is stripped")
        where = capture(["addr2line", "-e", PROGRAMS / "sites-optimized", hex(user["offset"])])
        self.assertIn(f"sites.cc:{line_of('sites.cc', 'inlined')}", where.stdout)

    def bare_machine(self, *sonames):
        """The library is copied, away from any private copies of what it opens."""
        folder = self.scratch() / "bin"
        folder.mkdir()
        return {**without(folder, *sonames), "LD_PRELOAD": shutil.copy(LIBRARY, folder)}

    def test_without_libunwind_and_libdw_it_gives_the_same_lines(self):
        env = self.bare_machine("libunwind.so.8", "libdw.so.1")
        self.check_lines(self.stacks_of(PROGRAMS / "sites-optimized", env=env)[1])

    def test_the_program_does_not_notice_addr2line(self):
        env = self.bare_machine("libdw.so.1")
        run = self.trace(PROGRAMS / "awkward", "watch_children", env=env)
        self.assertEqual(run.status, 0)
        self.assertIn(b"awkward.c", Path(f"{self.recording_of(run)}.symbols").read_bytes())

    def test_addr2line_that_hangs_does_not_hold_the_exit(self):
        tool = self.scratch() / "addr2line"
        tool.write_text(f"#!/bin/sh\nexec {shutil.which('sleep')} 100\n")
        tool.chmod(0o755)
        env = {**self.bare_machine("libdw.so.1"), "PATH": f"{tool.parent}:{os.environ['PATH']}"}
        run = self.trace(PROGRAMS / "sites-optimized", env=env, timeout=60)
        self.assertEqual((run.status, len(run.reports)), (0, 1))
        self.check_lines(self.dump(self.recording_of(run)))

    def test_lines_that_nothing_could_read_are_added_later(self):
        env = {**self.bare_machine("libdw.so.1"), "PATH": "/nowhere"}
        run = self.trace(PROGRAMS / "sites-optimized", env=env)
        self.assertTrue(any("neither libdw" in warning for warning in run.report["warnings"]))
        self.check_lines(self.dump(self.recording_of(run)))

    def test_a_private_copy_of_libdw_is_found_beside_the_library(self):
        installed = (
            "import ctypes; ctypes.CDLL('libdw.so.1'); print(open('/proc/self/maps').read())"
        )
        found = re.search(r"/.*/libdw[-.].*", capture([sys.executable, "-c", installed]).stdout)
        if not found:
            self.skipTest("libdw is not installed")
        for folder in "deps", "tracecp", "../lib/tracecp":
            with self.subTest(folder):
                env = {**self.bare_machine("libdw.so.1"), "PATH": "/nowhere"}
                private = Path(env["LD_PRELOAD"]).parent / folder
                private.mkdir(parents=True)
                shutil.copy(found[0], private / "libdw.so.1")
                run = self.trace(PROGRAMS / "sites-optimized", env=env)
                self.assertIn(b"sites.cc", Path(f"{self.recording_of(run)}.symbols").read_bytes())
