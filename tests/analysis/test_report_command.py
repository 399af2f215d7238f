"""`tracecp report`: its options, its formats, and jobs of several processes."""

import json
import os
import pty
import subprocess

from tests.importers.builders import Kineto, training_loop
from tests.support.paths import TRACECP
from tests.support.tracing import TestCase

US = 1000


def rank(number, collective_us):
    """Every collective ends at the same time, so a rank that arrives late has a short one."""
    trace = Kineto(distributedInfo={"rank": number})
    for step in range(3):
        at = 1000 + 1000 * step
        trace.function("train.py(10): step", at, at + 999)
        arrives = at + 600 - collective_us
        trace.launch("ncclKernel_AllReduce", arrives - 8, (arrives, at + 600))
        trace.item(arrives, (at + 601, at + 603), at + 610)
    return trace


class ReportCommandTest(TestCase):
    def setUp(self):
        self.folder = self.scratch()
        self.path = training_loop().write(self.folder / "trace.json")

    def assert_refused(self, *arguments, saying):
        done = self.tracecp("report", *arguments)
        self.assertEqual((done.returncode, done.stdout, done.stderr.count("\n")), (2, "", 1))
        self.assertIn(saying, done.stderr)

    def test_a_range_or_two_times_pick_the_window(self):
        by_range = self.report_of(self.path, "--range", "ProfilerStep#1")
        self.assertEqual((by_range["window_ns"], by_range["counts"]["kernels"]), (200 * US, 1))
        self.assertEqual(by_range, self.report_of(self.path, "--from", "0.2ms", "--to", "400us"))
        self.assertEqual(self.report_of(self.path, "--range", "Profiler*")["window_ns"], 600 * US)

    def test_what_if(self):
        (what_if,) = self.report_of(self.path, "--what-if", "gemm=0.5")["what_if"]
        expected = {"pattern": "gemm", "factor": 0.5, "matches": 3, "window_ns": 450 * US}
        self.assertEqual(what_if, expected)
        self.assertIn("450 us", self.tracecp("report", self.path, "--what-if=gemm=0.5").stdout)

    def test_bad_usage_names_its_cause(self):
        self.assert_refused(saying="no input")
        self.assert_refused(self.path, "--range", "train", saying="one is named 'ProfilerStep#0'")
        self.assert_refused(self.path, "--from", "5", saying="its unit")
        self.assert_refused(self.path, "--from", "1s", saying="the trace lasts 600 us")
        self.assert_refused(self.path, "--what-if", "gemm", saying="gemm=0.5")
        self.assert_refused(self.path, "--what-if", "gemm=nan", saying="factor")
        self.assert_refused(self.path, "--format", "xml", saying="'xml'")
        self.assert_refused(self.path, "--format", saying="needs a value")
        self.assert_refused(self.path, "--fast", saying="--fast")
        self.assert_refused(self.path, "-o", self.folder / "no" / "r.txt", saying="No such file")
        self.assert_refused(self.path, "-o", "/dev/full", saying="No space left")

    def test_the_input_is_never_overwritten(self):
        before = self.path.read_bytes()
        self.assert_refused(self.path, "-o", self.path, saying="is an input")
        self.assertEqual(self.path.read_bytes(), before)

    def test_the_outputs_name_sets_its_format(self):
        self.tracecp("report", self.path, "-o", self.folder / "out.json")
        written = json.loads((self.folder / "out.json").read_text())
        self.assertEqual(written, self.report_of(self.path))

    def on_a_terminal(self, **variables):
        ours, theirs = pty.openpty()
        environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables}
        command = [TRACECP, "report", self.path, "--format=summary"]
        subprocess.run(command, stdout=theirs, env=environment, check=True)
        os.close(theirs)
        with os.fdopen(ours, "rb", buffering=0) as terminal:
            return terminal.read(4096)

    def test_colour_only_on_a_terminal_that_wants_it(self):
        self.assertIn(b"\x1b[1m", self.on_a_terminal())
        self.assertNotIn(b"\x1b", self.on_a_terminal(NO_COLOR="1"))
        self.assertNotIn("\x1b", self.tracecp("report", self.path).stdout)

    def test_ranks_are_merged_by_site_and_the_late_one_is_named(self):
        job = self.scratch()
        for number, collective_us in enumerate([500, 400, 100, 450]):
            rank(number, collective_us).write(job / f"trace-{3 - number}.json")
        document = self.report_of(job)
        processes = document["processes"]
        self.assertEqual([report["run"]["rank"] for report in processes], [0, 1, 2, 3])
        self.assertEqual(
            document["straggler"], {"process": 2, "rank": 2, "peers_wait_ns": 1050 * US}
        )
        (finding,) = document["findings"]
        self.assertEqual((finding["process_count"], finding["count"]), (4, 12))
        blocked = sorted(report["findings"][0]["blocked_ns"] for report in processes)
        spread = {"min": blocked[0], "median": blocked[1], "max": blocked[3]}
        self.assertEqual(finding["spread"]["blocked_ns"], spread)
        self.assertIn("the others wait for rank 2", self.tracecp("report", job).stdout)

    def test_merged_sites_name_their_partners(self):
        job = self.scratch()
        for number in range(2):
            trace = Kineto(distributedInfo={"rank": number})
            for at in range(1000, 5000, 1000):
                trace.launch("gemm", at, (at + 8, at + 500))
                trace.range("first", at + 9, at + 512)
                trace.item(at + 10, (at + 501, at + 503), at + 510)
                trace.range("second", at + 519, at + 545)
                trace.item(at + 520, (at + 529, at + 531), at + 538)
            trace.write(job / f"trace-{number}.json")
        self.assertEqual([f["fix_with"] for f in self.report_of(job)["findings"]], [[1], [0]])

    def summary_of(self, *arguments):
        return " ".join(self.tracecp("report", *arguments, "--format=summary").stdout.split())

    def test_with_a_rank_missing_a_gain_says_that_it_depends_on_the_peers(self):
        job = self.scratch()
        for number in (0, 2):
            rank(number, 500).write(job / f"trace-{number}.json")
        self.assertIn("if peers and data loaders get no faster", self.summary_of(job))

    def test_steps_after_a_long_set_up_get_their_own_answers(self):
        trace = training_loop(steps=12)
        for event in trace.events:
            event["ts"] += 9_000_000
        trace.operator("aten::uniform_", 1000, 9_000_000)
        path = trace.write(self.folder / "short.json")
        summary = self.summary_of(path)
        self.assertIn("A step takes 200 us (mean of 12)", summary)
        self.assertIn("warm-up take 9.00 s (in all, bound by host code).", summary)
        self.assertRegex(summary, r"Gives back up to [\d.]+ us \(\d+%\) a step")
        self.assertIn(" 9.000204 s ", self.tracecp("report", path).stdout)
        self.assertEqual(self.report_of(path)["steps"]["verdict"]["bound"], "syncs")

    def test_a_job_ranks_the_steps_fix_above_a_larger_one_in_the_set_up(self):
        job = self.scratch()
        for number in range(2):
            trace = training_loop(steps=12)
            for event in trace.events:
                event["ts"] += 30_000
            trace.launch("initialize", 1000, (1010, 2160))
            trace.call("cudaDeviceSynchronize", 1020, 2167)
            trace.write(job / f"{number}.json")
        in_steps, in_set_up = self.report_of(job)["findings"]
        self.assertEqual((in_steps["kind"], in_set_up["worth_fixing"]), ("scalar_readback", True))
        self.assertGreater(in_set_up["gain_ns"], in_steps["gain_ns"])

    def test_a_job_with_nothing_recorded_says_why(self):
        job = self.scratch()
        for number in range(2):
            trace = Kineto()
            trace.operator("aten::add", 1000, 2000)
            trace.write(job / f"{number}.json")
        summary = self.summary_of(job)
        self.assertIn("No waits were recorded in any process. ! The trace has no GPU", summary)
        self.assertIn("No waits were recorded.", self.summary_of(job / "0.json"))

    def test_accepted_findings_are_mentioned(self):
        accepted = self.folder / "accepted"
        accepted.write_text("scalar_readback\n")
        summary = self.summary_of(self.path, "--suppress", accepted)
        self.assertIn("No wait is worth fixing, apart from 1 accepted finding.", summary)

    def test_steps_that_are_little_of_the_run_do_not_stand_for_it(self):
        self.assertIn("A step takes 200 us", self.summary_of(self.path))
        trace = training_loop()
        trace.launch("epilogue", 1700, (1710, 5000))
        self.assertNotIn("A step takes", self.summary_of(trace.write(self.folder / "tail.json")))
