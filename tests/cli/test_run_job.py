"""`tracecp run` on jobs that use CUDA: one merged report, of this run alone."""

import json

from tests.cli.job import LAUNCHER, RANK, READBACK_LINE, readbacks
from tests.support.paths import TRACECP
from tests.support.tracing import TestCase

SITE = f"rank.c:{READBACK_LINE}"


class Job(TestCase):
    def launch(self, *ranks, flags=()):
        return self.trace(TRACECP, "run", *flags, "--", LAUNCHER, RANK, *ranks, preload=False)

    def merged(self, output):
        (folder,) = output.iterdir()
        self.assertIn(SITE, (folder / "report.txt").read_text())
        return json.loads((folder / "report.json").read_text())

    def test_ranks_are_merged_and_workers_leave_nothing(self):
        run = self.launch("3", "4", "5")
        self.assertEqual((run.status, run.stdout), (0, "launched 3\n"), run.stderr)
        job = self.merged(run.output)
        self.assertEqual(job["schema"], "tracecp.job/1")
        self.assertEqual(readbacks(job), [(READBACK_LINE, 12)])
        by_rank = {report["run"]["rank"]: readbacks(report) for report in job["processes"]}
        self.assertEqual(by_rank, {rank: [(READBACK_LINE, 3 + rank)] for rank in range(3)})
        self.assertEqual(len([path for path in run.output.glob("*/*") if path.is_dir()]), 3)
        self.assertEqual(run.stderr.count("report.txt"), 1, run.stderr)

    def test_a_killed_rank_is_in_the_report(self):
        run = self.launch("3", "4 die")
        self.assertEqual(run.status, 9, run.stderr)
        processes = self.merged(run.output)["processes"]
        complete = {report["run"]["rank"]: report["complete"] for report in processes}
        self.assertEqual(complete, {0: True, 1: False})
        killed = next(report for report in processes if not report["complete"])
        self.assertEqual(
            [(f["line"], f["count"]) for f in killed["findings"]], [(READBACK_LINE, 4)]
        )

    def test_a_killed_program_is_reported_before_its_signal_is_passed_on(self):
        run = self.trace(TRACECP, "run", RANK, "2", "die", preload=False)
        self.assertIn(run.status, (-9, 128 + 9))
        self.assertFalse(self.merged(run.output)["complete"])
        self.assertIn("report.txt", run.stderr)

    def test_a_second_run_reports_only_itself(self):
        output = self.scratch() / "a b"
        for count in 2, 7:
            self.launch(str(count), flags=["-o", output, "--label", f"run of {count}"])
        reports = [json.loads(path.read_text()) for path in output.glob("*/report.json")]
        self.assertEqual(
            {report["run"]["label"]: readbacks(report) for report in reports},
            {"run of 2": [(READBACK_LINE, 2)], "run of 7": [(READBACK_LINE, 7)]},
        )

    def test_quiet_prints_nothing_and_still_writes(self):
        run = self.launch("2", "2", flags=["--quiet"])
        self.assertEqual(run.stderr, "")
        self.assertEqual(readbacks(self.merged(run.output)), [(READBACK_LINE, 4)])
