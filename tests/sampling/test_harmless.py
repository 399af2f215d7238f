"""Sampling at ten times its rate changes nothing that a program can notice."""

import itertools
import os
import shutil
import sys
import unittest

from tests.capture.harness import PROGRAMS as CAPTURE_PROGRAMS
from tests.sampling.harness import CONFINE, EXTENSION, PROGRAMS, SOURCES, TEN_TIMES, line_in
from tests.stacks.harness import StackTest
from tests.stacks.test_python import PYTHONS, SUPPORTED
from tests.support.tracing import capture

VARIABLES = {**TEN_TIMES, **EXTENSION, "TRACECP_ANALYZE": "0"}
SENSITIVE = PROGRAMS / "sensitive"
PLUGIN = PROGRAMS / "plugin.so"
THOROUGH = "TRACECP_TEST_SAMPLE_HZ" in os.environ
# The scenarios of tests/capture/test_never_harm.py, with their exit statuses.
AWKWARD = {
    "errors": 3,
    "children": 0,
    "fork_from_thread": 0,
    "fork_inside_call": 0,
    "fork_before_cuda": 0,
    "exit_from_thread": 5,
    "exit_handlers": 0,
    "device_reset": 0,
    "racing_first_calls": 0,
    "short_threads 300": 0,
    "closes_descriptors": 0,
    "own_signals": 0,
    "keeps_errno": 0,
    "host_functions": 0,
    "exec_self": 0,
}


def pythons():
    every = os.environ.get("TRACECP_TEST_ALL_PYTHONS")
    return [PYTHONS[version].executable for version in SUPPORTED] if every else [sys.executable]


class Harmless(StackTest):
    def check(self, scenario, before=(), env=None):
        run = self.trace(*before, SENSITIVE, scenario, PLUGIN, env=VARIABLES | (env or {}))
        if run.status == 77:
            self.skipTest("no seccomp filter can be set here")
        self.assertEqual((run.status, run.stdout), (0, "0 surprises\n"), run.stderr)
        dump = self.dump(self.recording_of(run))
        self.assertTrue(dump["samples"] or scenario == "range")
        return dump

    def test_no_sleep_is_cut_short_and_no_signal_comes(self):
        self.check("short_sleeps")

    def test_handlers_timers_and_limits_stay_as_they_were(self):
        self.check("same_settings")
        self.check("same_settings", [CONFINE, "fatal-perf"])

    def test_a_fatal_filter_on_a_kernel_that_says_it_is_old(self):
        if not shutil.which("setarch"):
            self.skipTest("needs setarch")
        old = ["setarch", os.uname().machine, "--uname-2.6"]
        self.assert_warns(self.check("same_settings", [*old, CONFINE, "fatal-perf"]), "perf_event")

    def test_it_pauses_while_the_program_times_its_own_work(self):
        self.assert_warns(self.check("processor_timer"), "setitimer")

    def test_it_leaves_no_descriptor_in_the_program(self):
        self.check("no_more_descriptors", ["sh", "-c", 'ulimit -n 100; exec "$@"', "sh"])

    def test_it_goes_on_when_the_program_closes_them_all(self):
        users = [sample["user"] for sample in self.check("closes_everything")["samples"]]
        self.assertIn(line_in("sensitive.c", "after closing"), {u["line"] for u in users if u})

    def test_it_takes_none_of_the_programs_descriptors(self):
        self.check("lowest_descriptors")

    def test_it_keeps_none_of_them_open(self):
        self.check("closed_pipe")
        self.check("closed_pipe", [CONFINE, "no-close-range"])

    def test_children_can_use_the_loader(self):
        self.check("forks")
        self.check("forks_beside_stacks", env={"SIM_FAST": "1", "SIM_LOG": ""})

    def test_libraries_may_be_unloaded(self):
        self.check("unloading")

    def test_threads_may_end(self):
        self.check("ending_threads")

    def test_threads_that_ended_unsampled_leave_room_for_others(self):
        dump = self.check("threads_before_range", env={"TRACECP_CAPTURE": "profiler"})
        self.assertEqual([text for text in dump["warnings"] if "at once" in text], [])
        self.assertGreater(len({sample["thread"] for sample in dump["samples"]}), 1)

    def test_there_is_no_sampler_outside_the_capture_range(self):
        self.check("range", env={"TRACECP_CAPTURE": "profiler"})

    def sanitized(self, *command, status=0, first=""):
        options = {"TSAN_OPTIONS": "ignore_noninstrumented_modules=1 atexit_sleep_ms=0"}
        preload = f"LD_PRELOAD={first} {CAPTURE_PROGRAMS / 'libtracecp-tsan.so'}"
        run = self.trace("env", preload, *command, preload=False, env=VARIABLES | options)
        if "unexpected memory mapping" in run.stderr:
            self.skipTest("ThreadSanitizer does not run with this address randomization")
        self.assertNotIn("ThreadSanitizer", run.stderr)
        self.assertEqual(run.status, status, run.stderr)
        return run

    def test_under_thread_sanitizer(self):
        scenarios = ["ending_threads", "unloading", "closed_pipe"]
        more = ["short_sleeps", "forks", "processor_timer", "closes_everything", "same_settings"]
        for scenario in scenarios + more * THOROUGH:
            with self.subTest(scenario):
                run = self.sanitized(PROGRAMS / "sensitive-tsan", scenario, PLUGIN)
                self.assertEqual(run.stdout, "0 surprises\n")

    @unittest.skipUnless(THOROUGH, "`make test-sampling` runs this")
    def test_awkward_programs_under_thread_sanitizer(self):
        for scenario, status in AWKWARD.items():
            with self.subTest(scenario):
                self.sanitized(CAPTURE_PROGRAMS / "awkward-tsan", *scenario.split(), status=status)

    @unittest.skipUnless(THOROUGH, "`make test-sampling` runs this")
    def test_python_under_thread_sanitizer(self):
        runtime = capture(["cc", "-print-file-name=libtsan.so"]).stdout.strip()
        first = f"{PROGRAMS / 'for_tsan.so'} {runtime}"
        for python, script in itertools.product(pythons(), ("churn.py", "fleeting.py")):
            with self.subTest(python=python, script=script):
                run = self.sanitized(python, "-S", SOURCES / script, first=first)
                self.assertEqual(run.stdout, "done\n")

    def samples_of(self, python, script):
        run = self.trace(python, "-S", SOURCES / script, env=VARIABLES)
        self.assertEqual((run.status, run.stdout), (0, "done\n"), run.stderr)
        return self.recording_of(run), self.dump(self.recording_of(run))["samples"]

    def test_python_may_churn_and_shut_down(self):
        for python in pythons():
            with self.subTest(python):
                _, samples = self.samples_of(python, "churn.py")
                stacks = [sample["functions"] for sample in samples]
                self.assertIn("churn", {name for stack in stacks for name in stack})
                deep = ["churn" in stack for stack in stacks if stack.count("recurse") > 100]
                self.assertLessEqual(deep.count(False), deep.count(True) // 10)

    def test_freed_code_lends_no_sample_the_programs_data(self):
        for python in pythons():
            with self.subTest(python):
                recording, samples = self.samples_of(python, "fleeting.py")
                self.assertNotIn(b"secret1", recording.read_bytes())
                users = [sample["user"] for sample in samples if sample["user"]]
                made = {(u["function"], u["file"]) for u in users if u["file"].startswith("<1")}
                self.assertTrue(made)
                self.assertEqual({m for m in made if m[0] != f"made_{m[1][1:-1]}"}, set())

    def test_a_bad_rate_is_refused(self):
        for rate in "fast", "-1", "0.5", "20001":
            done = self.tracecp("run", "--sample-hz", rate, "--", "true")
            self.assertEqual(done.returncode, 2)
            self.assertIn("not a whole number from 0 to 20000", done.stderr)
