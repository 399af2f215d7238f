"""With TRACECP_KEEP a recording stays the same size, and ends with what happened last."""

import signal

from tests.capture import recording as rec
from tests.capture.harness import AWKWARD, FAST, WHOLE, TestCase, notices, recordings_in
from tests.known_answer.harness import marked_line
from tests.support import server
from tests.support.server import Server, count_of, requests_in, traced_into


class FlightRecorder(TestCase):
    def serve(self, env=None, layers=4, **settings):
        self.folder = self.scratch()
        running = Server({**FAST, **traced_into(self.folder, **settings), **(env or {})}, layers, 0)
        self.addCleanup(running.kill)
        return running

    def snapshot(self):
        copy = self.scratch()
        done = self.tracecp("snapshot", self.folder, "-q", "-o", copy)
        self.assertEqual((done.returncode, done.stdout, done.stderr), (0, "", ""))
        return self.report_of(copy)

    def header(self):
        (path,) = self.folder.glob("*/recording.tracecp")
        with path.open("rb") as file:
            return rec.unpack(*rec.HEADER, file.read(rec.PAGE), 0)

    def test_size_limit_drops_the_oldest_and_old_names_go_too(self):
        running = self.serve(keep=3600, max_size="2M")
        for _ in range(4000):
            running.ask(1)
        self.assertEqual(running.finish(), 0)
        (recording,) = recordings_in(self.folder)
        self.assertLessEqual(recording.path.stat().st_size, 2 << 20)
        self.assertEqual(recording.header.stopped_ns, 0)
        texts = {text for _, text in recording.blobs[1]}
        self.assertEqual(("request 1" in texts, "request 3999" in texts), (False, True))
        self.assertNotIn(None, [r.name for r in recording.ranges if r.type == 4])
        report = self.report_of(self.folder)
        self.assertIn("only_latest_kept", notices(report))
        self.assertEqual([f["line"] for f in report["findings"]], [self.line("token")])

    def line(self, marker):
        return marked_line(server.SOURCE, marker)

    def test_a_hang_does_not_push_out_what_led_to_it(self):
        running = self.serve(keep=2)
        running.ask(10)
        running.send(-1)
        self.wait_for(lambda: recordings_in(self.folder)[0].calls()[-1].end_ns == 0)
        hung_at = self.header().alive_ns
        self.wait_for(lambda: self.header().alive_ns > hung_at + 2.2e9)
        report = self.snapshot()
        self.assertEqual(requests_in(report), [0, 1])
        self.assertEqual(count_of(report, "produce_spin_ns"), 20)
        self.assertIn(f"server.c:{self.line('hang')}", notices(report)["call_unfinished"]["text"])

    def test_ids_that_wrap(self):
        running = self.serve({"SIM_ID_OFFSET": str(2**32 - 30_000)}, 100, keep=3600)
        for _ in range(6):
            running.ask(100)
        report = self.snapshot()
        ids = [call.correlation for call in recordings_in(self.folder)[0].launches]
        self.assertLess(ids[-1], ids[0])
        in_parts = self.report_of(self.folder, "--part-size", "30000")
        for whole in report, in_parts:
            self.assertEqual(whole["counts"]["kernels"], 60_000)
            odd = {"work_without_call", "call_without_work", "wrong_ids", "device_activity_ended"}
            self.assertFalse(odd & notices(whole).keys())
        self.assertTrue(report["complete"])

    def test_a_launch_of_half_the_ids_ago_is_not_still_awaited(self):
        for waits in "", "waits":
            with self.subTest(waits):
                env = {**FAST, "SIM_IDS_SKIPPED": str(2**16), "TRACECP_ANALYZE": "0"}
                recording = self.record(AWKWARD, "launches_once_and_goes_on", waits, env=env)
                first, last = recording.launches[0], recording.calls()[-1]
                self.assertGreater(last.correlation - first.correlation, 2**31)
                self.assertEqual((recording.header.flags, recording.warnings), (WHOLE, ""))

    def test_snapshots_of_a_server_that_never_rests(self):
        running = self.serve({"SIM_LAUNCH_NS": "5000"}, 20, keep=0.2)
        running.send(10**9)
        self.wait_for(lambda: self.header().first_segment > 2)
        for _ in range(4):
            report = self.snapshot()
            self.assertTrue(report["complete"], report["warnings"])
            launches = count_of(report, "cudaLaunchKernel")
            self.assertAlmostEqual(report["counts"]["kernels"], launches, delta=20)
            self.assertAlmostEqual(report["findings"][0]["count"], launches / 20, delta=2)
            self.assertEqual(requests_in(report), [0])
            self.assertGreaterEqual(report["window_ns"], 0.2e9)

    def test_a_suspended_process_is_copied_as_it_is(self):
        running = self.serve(keep=60)
        running.ask(10)
        self.snapshot()
        running.process.send_signal(signal.SIGSTOP)
        done = self.tracecp("snapshot", self.folder, "-o", copy := self.scratch())
        self.assertEqual(done.returncode, 0)
        self.assertRegex(done.stderr, rf"\Atracecp: process {running.process.pid} does not answer")
        self.assertEqual(self.report_of(copy)["counts"]["kernels"], 40)
        running.process.send_signal(signal.SIGCONT)
        running.ask(1)
