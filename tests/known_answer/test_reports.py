"""What the user is left with after a run, and after one with less to go on."""

import os
import unittest
from dataclasses import replace

from tests.known_answer import harness, test_examples
from tests.known_answer.harness import EXAMPLES, MS, PROGRAMS, describe, worth_fixing
from tests.stacks.harness import without
from tests.support.paths import ON_GPU, TRACECP

FLAG = test_examples.FLAG
DEMO = (EXAMPLES / "readback", "bad")


def text_report(run):
    (path,) = run.output.glob("*/report.txt")
    return path.read_text()


class AfterTheRun(harness.TestCase):
    def test_summary_and_text_report_name_the_line(self):
        run = self.run_known(*DEMO)
        self.assertEqual(run.stdout, "stopped after 40 steps\n")
        for text in (run.stderr, text_report(run)):
            self.assertIn(f"readback.cu:{FLAG.line}", text)
            self.assertIn("cudaMemcpy(&done, flag", text)
            self.assertEqual("simulat" in text.lower(), not ON_GPU, text)

    @unittest.skipUnless(TRACECP.exists(), "the tracecp command is not built")
    def test_command_gives_what_the_exit_report_gave(self):
        for program in (
            DEMO,
            (EXAMPLES / "two_threads", "bad"),
            (PROGRAMS / "scenarios", "nvtx_ranges"),
        ):
            with self.subTest(program[0].name):
                run = self.run_known(*program)
                report, text = run.report, text_report(run)
                # So that the command can only have worked from the recording.
                for path in run.output.glob("*/report.*"):
                    path.unlink()
                self.assertEqual(self.report_of(run.output), report)
                self.assertEqual(self.tracecp("report", run.output).stdout, text)


class WithLessToGoOn(harness.TestCase):
    def test_without_line_tables_the_function_is_named(self):
        run = self.run_known(PROGRAMS / "readback-no-lines", "bad")
        (finding,) = worth_fixing(run.report)
        # The compiler is free to inline solve() into main().
        self.assertIn(finding["function"], ("solve", "main"))
        self.assertEqual(
            [finding[key] for key in ("kind", "count", "file", "line")],
            ["scalar_readback", 40, None, None],
        )
        self.assertRegex(text_report(run), r"(?<!\w)-g\b")

    def test_stripped_program_has_its_sites_told_apart(self):
        run = self.run_known(PROGRAMS / "two_threads-stripped", "bad")
        report = run.report
        syncs = [f for f in report["findings"] if f["api"] == "cudaStreamSynchronize"]
        self.assertCountEqual([f["count"] for f in syncs], [60, 5, 1], describe(report))
        self.assertEqual({(f["file"], f["line"]) for f in syncs}, {(None, None)})
        self.assertEqual([f["count"] for f in worth_fixing(report)], [60], describe(report))
        self.assertRegex(text_report(run), r"two_threads-stripped ?\+ ?0x[0-9a-f]+")

    def test_without_libdw_an_inlined_function_keeps_its_name(self):
        env = without(self.scratch(), "libdw.so.1", "libunwind.so.8")
        env["LD_LIBRARY_PATH"] += ":" + os.environ.get("LD_LIBRARY_PATH", "")
        report = self.run_known(EXAMPLES / "readback", "bad", env=env).report
        self.assertEqual([finding["function"] for finding in report["findings"]], ["solve"])

    def test_without_cupti_no_gain_is_claimed(self):
        missing = str(self.scratch() / "libcupti.so")
        run = self.run_known(*DEMO, env={"TRACECP_CUPTI": missing}, evidence="host-only")
        self.assertIn(missing, run.stderr)
        report = run.report
        self.assertIsNone(report["joint_gain_ns"])
        site = replace(FLAG, waited_for=None)
        self.assertGreater(self.assert_finding(report, site)["blocked_ns"], 40 * MS)
