"""Sampling at ten times its rate changes nothing that a program can notice."""

import os
import sys

from tests.capture.harness import PROGRAMS as CAPTURE_PROGRAMS
from tests.sampling.harness import CONFINE, EXTENSION, PROGRAMS, SOURCES, TEN_TIMES
from tests.stacks.harness import StackTest
from tests.stacks.test_python import PYTHONS, SUPPORTED

VARIABLES = {**TEN_TIMES, **EXTENSION, "TRACECP_ANALYZE": "0"}
SENSITIVE = PROGRAMS / "sensitive"
PLUGIN = PROGRAMS / "plugin.so"


class Harmless(StackTest):
    def check(self, scenario, before=(), env=None):
        run = self.trace(*before, SENSITIVE, scenario, PLUGIN, env=VARIABLES | (env or {}))
        if run.status == 77:
            self.skipTest("no seccomp filter can be set here")
        self.assertEqual((run.status, run.stdout), (0, "0 surprises\n"), run.stderr)
        self.assertTrue(self.dump(self.recording_of(run))["samples"] or scenario == "range")

    def test_no_sleep_is_cut_short_and_no_signal_comes(self):
        self.check("short_sleeps")

    def test_it_takes_none_of_the_programs_descriptors(self):
        self.check("lowest_descriptors")

    def test_it_keeps_none_of_them_open(self):
        self.check("closed_pipe")
        self.check("closed_pipe", [CONFINE, "no-close-range"])

    def test_children_can_use_the_loader(self):
        self.check("forks")

    def test_libraries_may_be_unloaded(self):
        self.check("unloading")

    def test_threads_may_end(self):
        self.check("ending_threads")

    def test_there_is_no_sampler_outside_the_capture_range(self):
        self.check("range", env={"TRACECP_CAPTURE": "profiler"})

    def test_under_thread_sanitizer(self):
        options = {"TSAN_OPTIONS": "ignore_noninstrumented_modules=1 atexit_sleep_ms=0"}
        preload = f"LD_PRELOAD={CAPTURE_PROGRAMS / 'libtracecp-tsan.so'}"
        for scenario in "ending_threads", "unloading", "closed_pipe":
            command = ["env", preload, PROGRAMS / "sensitive-tsan", scenario, PLUGIN]
            run = self.trace(*command, preload=False, env=VARIABLES | options)
            if "unexpected memory mapping" in run.stderr:
                self.skipTest("ThreadSanitizer does not run with this address randomization")
            self.assertEqual((run.status, run.stdout), (0, "0 surprises\n"), run.stderr)

    def test_python_may_churn_and_shut_down(self):
        every = os.environ.get("TRACECP_TEST_ALL_PYTHONS")
        for python in [PYTHONS[v].executable for v in SUPPORTED] if every else [sys.executable]:
            with self.subTest(python):
                run = self.trace(python, "-S", SOURCES / "churn.py", env=VARIABLES)
                self.assertEqual((run.status, run.stdout), (0, "done\n"), run.stderr)
                samples = self.dump(self.recording_of(run))["samples"]
                self.assertIn("churn", {name for sample in samples for name in sample["functions"]})

    def test_a_bad_rate_is_refused(self):
        for rate in "fast", "-1", "0.5", "20001":
            done = self.tracecp("run", "--sample-hz", rate, "--", "true")
            self.assertEqual(done.returncode, 2)
            self.assertIn("not a whole number from 0 to 20000", done.stderr)
