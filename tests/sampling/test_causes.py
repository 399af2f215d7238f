"""Each cause of host time is seen at its line.

On a busy machine any line may wait for a core, and the sampler may too. So these tests ask what
most of the other samples say; `make bench BENCH=sampling` has the figures.
"""

import collections
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from tests.capture.recording import Recording
from tests.sampling.harness import (
    BY_STACK,
    CONFINE,
    EXTENSION,
    NATIVE_CAUSES,
    PROGRAMS,
    PYTHON_CAUSES,
    SOURCES,
    line_in,
    only,
    phases_in,
    sites_at,
    time_of,
)
from tests.stacks.harness import StackTest
from tests.stacks.test_python import PYTHONS, SUPPORTED
from tests.support.paths import LIBRARY, ON_GPU, SIMULATOR

ACTIVITIES = ["unknown", "computing", "sleeping", "io", "lock", "gil", "gc", "preempted", "io"]
ONLY_SEAL = {"TRACECP_ANALYZE": "0", **EXTENSION}
NO_PERF = "perf_event_open failed"
OPTIMIZED = PROGRAMS / "causes-optimized"
SCRIPT = [sys.executable, "-S", SOURCES / "causes.py"]


def line_of(frame):
    return frame and frame["line"]


def tally(dump, phases, cause):
    """Looks by activity, line and holder's line, without those that a lack of cores explains."""
    looks = collections.Counter()
    for sample in dump["samples"]:
        middle = (sample["start_ns"] + sample["end_ns"]) // 2
        activity = ACTIVITIES[sample["activity"]]
        is_hole = activity == "unknown" and not sample["functions"]
        is_due = not is_hole and (activity == "preempted") == (cause == "crowded")
        if is_due and any(p.cause == cause and p.start_ns < middle < p.end_ns for p in phases):
            looks[activity, line_of(sample["user"]), line_of(sample["holder"])] += sample["count"]
    return looks


class SamplingTest(StackTest):
    def sample(self, command, causes, env=None):
        run = self.trace(*command, 3, 30, *causes, env={**ONLY_SEAL, **(env or {})})
        if run.status == 77:
            self.skipTest("no seccomp filter can be set here")
        return self.dump(self.recording_of(run)), phases_in(run.stdout)

    def check(self, command, source, causes, env=None):
        dump, phases = self.sample(command, causes, env)
        for cause, (activity, holder) in causes.items():
            with self.subTest(cause):
                self.check_cause(dump, tally(dump, phases, cause), source, cause, activity, holder)
        return dump

    def check_cause(self, dump, looks, source, cause, activity, holder):
        lacks_perf = any(NO_PERF in warning for warning in dump["warnings"])
        if source == "causes.cc" and cause in ("computing", "reading", "contending", "crowded"):
            if lacks_perf:
                self.skipTest("perf_event_open is not allowed here")
            if cause == "reading" and not may_see_into_the_kernel():
                self.skipTest("only a privileged user can see a thread that runs in the kernel")
        line = line_in(source, cause)
        right = {key: count for key, count in looks.items() if key[:2] == (activity, line)}
        self.assertGreater(sum(right.values()), looks.total() / 2, looks)
        holders = collections.Counter({key[2]: count for key, count in right.items() if key[2]})
        most_common = [line for line, _ in holders.most_common(1)]
        self.assertEqual(most_common, [line_in(source, holder)] if holder else [], looks)


def may_see_into_the_kernel():
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    is_in_namespace = Path("/proc/self/uid_map").read_text().split()[2] != str(2**32 - 1)
    return int(status["CapEff"], 16) & (1 << 21 | 1 << 38) and not is_in_namespace


def seen(causes):
    return only(causes, *(name for name in causes if name not in BY_STACK))


class Native(SamplingTest):
    def test_each_cause_in_an_optimized_program(self):
        self.check([OPTIMIZED], "causes.cc", seen(NATIVE_CAUSES))

    def test_each_cause_with_frame_pointers(self):
        self.check([PROGRAMS / "causes-unoptimized"], "causes.cc", seen(NATIVE_CAUSES))

    def test_looks_at_one_line_stay_apart_if_calls_came_between(self):
        run = self.trace(OPTIMIZED, 40, 10, "sleeping", env=ONLY_SEAL)
        recording = Recording(self.recording_of(run))
        spanned = [
            call
            for call in recording.all_calls
            if any(s.start_ns < call.start_ns < call.end_ns < s.end_ns for s in recording.samples)
        ]
        self.assertGreater(max(sample.count for sample in recording.samples), 1)
        # A look takes a moment, and a busy machine can put a call into it.
        self.assertLess(len(spanned), len(recording.all_calls) / 4)

    def test_computing_needs_no_privilege(self):
        self.check(
            [CONFINE, "no-privilege", OPTIMIZED], "causes.cc", only(NATIVE_CAUSES, "computing")
        )

    def test_work_in_the_kernel_needs_privilege_and_the_report_says_so(self):
        if Path("/proc/sys/kernel/perf_event_paranoid").read_text() != "2\n":
            self.skipTest("needs kernel.perf_event_paranoid=2")
        dump, _ = self.sample([CONFINE, "no-privilege", OPTIMIZED], ["reading"] * 4)
        self.assert_warns(dump, "perf_event")

    def test_without_perf_the_blocked_keep_their_lines_and_the_rest_is_explained(self):
        blocked = only(NATIVE_CAUSES, "sleeping", "locking")
        for restriction in "no-perf", "fatal-perf":
            with self.subTest(restriction):
                command = [CONFINE, restriction, OPTIMIZED]
                dump, phases = self.sample(command, [*blocked, "computing", "computing"])
                for cause, answer in blocked.items():
                    self.check_cause(dump, tally(dump, phases, cause), "causes.cc", cause, *answer)
                (most_common, _), *_ = tally(dump, phases, "computing").most_common()
                self.assertEqual(most_common, ("computing", None, None))
                self.assert_warns(dump, NO_PERF)

    def test_zero_is_off(self):
        dump, _ = self.sample([OPTIMIZED], ["sleeping"], {"TRACECP_SAMPLE_HZ": "0"})
        self.assertEqual((dump["samples"], dump["warnings"]), ([], []))

    def test_equal_looks_share_a_record(self):
        dump, _ = self.sample([OPTIMIZED], ["sleeping"])
        asleep = [s["count"] for s in dump["samples"] if ACTIVITIES[s["activity"]] == "sleeping"]
        self.assertGreater(sum(asleep), 2 * len(asleep))

    def test_a_killed_program_shows_where_it_hung(self):
        folder = self.scratch()
        variables = {**os.environ, "LD_PRELOAD": str(LIBRARY), "TRACECP_OUTPUT": str(folder)}
        command = [*([] if ON_GPU else [SIMULATOR]), OPTIMIZED, "1", "1000000", "locking"]
        with subprocess.Popen(command, env=variables) as process:
            self.addCleanup(process.kill)
            time.sleep(3)
            process.send_signal(signal.SIGKILL)
        (recording,) = folder.glob("*/recording.tracecp")
        last = self.dump(recording)["samples"][-1]
        self.assertEqual(
            (ACTIVITIES[last["activity"]], line_of(last["user"])),
            ("lock", line_in("causes.cc", "locking")),
        )


class Python(SamplingTest):
    def test_each_cause_on_each_version(self):
        every = os.environ.get("TRACECP_TEST_ALL_PYTHONS")
        for version in SUPPORTED if every else ["{}.{}".format(*sys.version_info)]:
            with self.subTest(version):
                command = [PYTHONS[version].executable, *SCRIPT[1:]]
                has_gil = not version.endswith("t")
                causes = {
                    name: answer
                    for name, answer in seen(PYTHON_CAUSES).items()
                    if has_gil or name != "gil"
                }
                self.check_apart(command, causes)

    def check_apart(self, command, causes):
        """A process that competes for the core is there for good, so it gets a run of its own."""
        self.check(command, "causes.py", only(causes, "crowded"))
        return self.check(
            command, "causes.py", only(causes, *[name for name in causes if name != "crowded"])
        )

    def test_each_cause_with_perf_denied(self):
        dump = self.check_apart([CONFINE, "no-perf", *SCRIPT], seen(PYTHON_CAUSES))
        self.assert_warns(dump, f"Python lines, but no native frames: {NO_PERF}")

    def test_on_an_old_kernel_in_a_container(self):
        command = [CONFINE, "no-perf,no-close-range,no-reading", *SCRIPT]
        self.check(command, "causes.py", only(PYTHON_CAUSES, "computing", "sleeping"))

    def test_with_no_files_of_the_kernel_the_lines_remain(self):
        command = [CONFINE, "no-perf,no-close-range,no-unshare", *SCRIPT]
        dump = self.check(
            command, "causes.py", {"computing": ("computing", None), "sleeping": ("unknown", None)}
        )
        self.assert_warns(dump, "has no cause")

    def test_with_no_way_to_read_memory_it_says_so(self):
        dump, _ = self.sample(
            [CONFINE, "no-close-range,no-unshare,no-reading", *SCRIPT], ["sleeping"]
        )
        self.assertEqual(dump["samples"], [])
        self.assert_warns(dump, "Host time was not sampled")


class Report(SamplingTest):
    def check_report(self, command, source, causes):
        run = self.trace(*command, 4, 40, *causes, env=EXTENSION)
        if run.status == 77:
            self.skipTest("needs a seccomp filter or NVRTC")
        if (
            source == "causes.cc"
            and "importing" in causes
            and NO_PERF in str(run.report["warnings"])
        ):
            self.skipTest("perf_event_open is not allowed here")
        sites, phases = run.report["host_sites"], phases_in(run.stdout)
        # The sampler may lack a core too, and then cannot tell whose time that was.
        margin = sum(phase.waited_ns + (phase.end_ns - phase.start_ns) // 20 for phase in phases)
        margin += sum(s["total_ns"] for s in sites if s["activity"] in ("preempted", "unknown"))
        for cause, (activity, _) in causes.items():
            with self.subTest(cause):
                site, *_ = sites_at(sites, source, cause, activity)
                for field in "total_ns", "gain_ns":
                    measured = time_of(phases, cause, activity)
                    self.assertAlmostEqual(site[field], measured, delta=margin, msg=field)

    def test_time_and_gain_in_python(self):
        causes = only(PYTHON_CAUSES, "computing", "sleeping", "receiving", "locking", *BY_STACK)
        for before in [], [CONFINE, "no-perf"]:
            self.check_report([*before, *SCRIPT], "causes.py", causes)

    def test_time_and_gain_in_native_code(self):
        self.check_report(
            [OPTIMIZED], "causes.cc", only(NATIVE_CAUSES, "sleeping", "receiving", "locking")
        )

    def test_loading_a_library_and_compiling_in_native_code(self):
        self.check_report([OPTIMIZED], "causes.cc", only(NATIVE_CAUSES, "importing", "compiling"))
