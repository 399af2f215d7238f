"""A server that is asked about while it runs: snapshots, start and stop, the flight recorder."""

import json
import time

from tests.known_answer import harness
from tests.known_answer.harness import Site, describe
from tests.known_answer.invariants import check_report
from tests.support import server
from tests.support.server import Server, count_of, requests_in, traced_into

TOKEN = (server.SOURCE, "token", "scalar_readback", "cudaStreamSynchronize", "decode")


class Live(harness.TestCase):
    def setUp(self):
        self.folder = self.scratch()

    def serve(self, program=server.SHARED, env=None, **settings):
        running = Server({**traced_into(self.folder, **settings), **(env or {})}, program=program)
        self.addCleanup(running.kill)
        return running

    def command(self, *words):
        done = self.tracecp(*words)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def saved_by(self, command):
        copy = self.scratch() / "copy"
        self.assertIn("Full report: ", self.command(command, self.folder, "-o", copy))
        reports = [json.loads(path.read_text()) for path in sorted(copy.glob("*/report.json"))]
        for report in reports:
            check_report(self, report)
        return reports

    def assert_holds(self, report, requests, tokens):
        self.assertTrue(report["complete"], describe(report))
        self.assertEqual(requests_in(report), requests)
        counts = [report["counts"][name] for name in ("kernels", "memcpys", "memsets")]
        self.assertEqual(counts, [4 * tokens, tokens, tokens], describe(report))
        self.assertEqual(count_of(report, "cudaLaunchKernel"), 4 * tokens)
        self.assert_finding(report, Site(*TOKEN, tokens, None))

    def test_snapshots_hold_all_so_far_of_every_rank(self):
        ranks = [self.serve(env={"RANK": "0"}), self.serve(server.STATIC, {"RANK": "1"})]
        for turn in range(1, 5):
            for rank in ranks:
                rank.ask(25)
            reports = self.saved_by("snapshot")
            self.assertEqual([report["run"]["rank"] for report in reports], [0, 1])
            for report in reports:
                self.assert_holds(report, list(range(turn)), 25 * turn)
        self.assertEqual([rank.finish() for rank in ranks], [0, 0])

    def test_each_capture_holds_what_lay_between_start_and_stop(self):
        for program in server.SHARED, server.STATIC:
            with self.subTest(program=program):
                self.folder = self.scratch()
                running = self.serve(program, capture="manual")
                for tokens in 10, 20, 30:
                    running.ask(7)
                    self.command("start", self.folder)
                    running.ask(tokens)
                    running.ask(tokens)
                    wanted = [running.sent - 2, running.sent - 1]
                    (report,) = self.saved_by("stop")
                    self.assert_holds(report, wanted, 2 * tokens)
                    # The third may begin late. More would be left over from the capture before.
                    self.assertIn(count_of(report, "listening"), (2, 3))
                running.ask(7)
                self.assertEqual(running.finish(), 0)
                self.assert_holds(self.report_of(self.folder), wanted, 60)

    def test_flight_recorder_has_the_latest_work_after_a_kill(self):
        running = self.serve(keep=3)
        running.ask(5)
        time.sleep(3.2)
        running.ask(40)
        self.saved_by("snapshot")
        (report,) = self.saved_by("snapshot")
        self.assert_holds(report, [1], 40)
        running.kill()
        report = self.report_of(self.folder)
        self.assertEqual((requests_in(report), report["counts"]["kernels"]), ([1], 160))
        self.assertIn("only_latest_kept", [notice["code"] for notice in report["notices"]])
