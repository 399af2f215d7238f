"""However the program ends, the recording holds what it did."""

import os
import random
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from tests.capture import recording as rec
from tests.capture import table
from tests.capture.harness import AWKWARD, BOTH_WAYS, TestCase, recordings_in
from tests.sim import log
from tests.support.paths import ROOT

KILLS = int(os.environ.get("TRACECP_TEST_KILLS", "20"))
SOURCE = ROOT / "tests" / "capture" / "programs" / "awkward" / "processes.c"


class NeverLose(TestCase):
    def test_sudden_ends(self):
        for ending in (signal.SIGKILL, signal.SIGTERM, signal.SIGSEGV):
            with self.subTest(ending=ending):
                run = self.unharmed(AWKWARD, "dies", int(ending), status=-ending)
                self.assertFalse(self.recording(run).header.flags & rec.ENDED)
                report = self.report_of(run.output)
                self.assertEqual((report["complete"], report["counts"]["api_calls"]), (False, 101))

    def test_killed_at_random_moments(self):
        recorded_names = {row.symbol for row in table.rows()}
        chance = random.Random(5)
        for attempt in range(KILLS):
            folder = self.scratch()
            process = self.start(folder, BOTH_WAYS[attempt % 2], "runs_until_killed")
            self.wait_for((folder / "out").exists, pause=0.0005)
            time.sleep(chance.random() ** 2 * 0.06)
            process.kill()
            self.assertEqual(process.wait(), -signal.SIGKILL)
            returned = Counter(
                (call["tid"], log.plain_name(call["name"]))
                for call in log.read(folder / "sim.log").calls_seen_to_return()
                if call["name"] in recorded_names
            )
            if not returned and not any(p.stat().st_size for p in folder.glob("out/*/*")):
                continue
            (recording,) = recordings_in(folder / "out")
            recorded = Counter((c.thread, c.name) for c in recording.calls() if c.end_ns)
            self.assertEqual(returned - recorded, Counter(), f"attempt {attempt}")
            if returned:
                self.assertFalse(self.report_of(folder / "out")["complete"])

    def test_hang_is_shown_with_its_line_while_it_lasts(self):
        lines = SOURCE.read_text().splitlines()
        line = 1 + next(number for number, text in enumerate(lines) if "hangs here" in text)
        folder = self.scratch()
        self.start(folder, AWKWARD, "hangs")
        recording = self.wait_for_recording(folder, lambda r: r.calls("cudaStreamSynchronize"))
        hung = recording.calls()[-1]
        self.assertEqual((hung.end_ns, bool(hung.stack)), (0, True))
        self.assertIn(f"processes.c:{line}", self.tracecp("report", folder / "out").stdout)

    def test_running_process_has_its_device_records_written(self):
        folder = self.scratch()
        self.start(folder, AWKWARD, "works_until_told", "never")
        recording = self.wait_for_recording(folder, lambda r: r.header.device_until_ns)
        self.assertGreater(recording.header.alive_ns, recording.header.start_ns)
        report = self.report_of(folder / "out")
        self.assertGreater(report["counts"]["kernels"], 0)
        self.assertFalse(report["complete"])

    def test_resident_memory_does_not_grow_with_the_recording(self):
        variables = {"SIM_FAST": "1", "SIM_LOG": ""}
        run = self.trace(AWKWARD, "resident_memory", "600000", env=variables)
        (path,) = run.output.glob("*/recording.tracecp")
        self.assertEqual(self.report_of(path)["counts"]["kernels"], 600000)
        self.assertLess(path.stat().st_size, 24 * 600000)
        self.assertLess(int(run.stdout.split()[0]), 32 << 10)

    def test_work_in_progress_at_a_flush_keeps_its_times(self):
        def record(scenario):
            return self.record(AWKWARD, scenario, env={"SIM_DEVICES": "2"})

        scenarios = ["busy_by_another_thread", "busy_on_another_device"]
        with ThreadPoolExecutor(len(scenarios)) as pool:
            recordings = list(pool.map(record, scenarios))
        for scenario, recording in zip(scenarios, recordings, strict=True):
            with self.subTest(scenario):
                self.assertGreater(len(recording.ops), 1)
                self.assertEqual([op for op in recording.ops if not op.end_ns], [])

    def test_buffers_are_known_by_their_address(self):
        recording = self.record(AWKWARD, "launches", "5", env={"SIM_BUFFER_SIZE_UNTOLD": "1"})
        self.assertEqual(len(recording.kernels), 5)

    def test_polling_does_not_fill_the_recording(self):
        variables = {"SIM_LOG": "", "TRACECP_MAX_SIZE": "256K"}
        for program in BOTH_WAYS:
            with self.subTest(program=program.name):
                run = self.trace(program, "polls", "20000", env=variables)
                recording = self.recording(run)
                names = [call.name for call in recording.calls()]
                loop = ["cudaEventQuery"] * 5 + ["cudaLaunchKernel"]
                self.assertEqual(names[-12:], loop * 2)
                self.assertEqual(names.count("cudaEventQuery"), 10)
                self.assertEqual(recording.header.folded_queries, 39990)
                self.assertRegex(" ".join(self.report_of(run.output)["warnings"]), "Polling.*39990")

    def test_driver_calls_that_share_an_id_raise_no_warning(self):
        run = self.trace(AWKWARD, "loads_on_new_thread")
        ids = [call.correlation for call in self.recording(run).calls()]
        self.assertLess(len(set(ids)), len(ids))
        self.assertNotIn("correlation", " ".join(run.report["warnings"]))
