"""Every command on a recording of ours that is too long to be analyzed whole."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.capture.recording import BLOCK, SEGMENT, SEGMENT_HEADER, chunks_of, unpack
from tests.long_runs.agreement import IN_PARTS, WHOLE, AgreementTest, codes
from tests.support.paths import BUILD, LIBRARY, ON_GPU, SIMULATOR

EVENTS = 700_000
EVENTS_A_STEP = 3528
SITES = 36
STEPS = -(-EVENTS // EVENTS_A_STEP)


class LongRecordingTest(AgreementTest):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(tempfile.mkdtemp(prefix="tracecp-test-"))
        cls.addClassCleanup(shutil.rmtree, cls.folder)
        settings = {"TRACECP_OUTPUT": str(cls.folder), "TRACECP_QUIET": "1", "SIM_FAST": "1"}
        subprocess.run(
            [*[SIMULATOR] * (not ON_GPU), BUILD / "bench" / "scale", str(EVENTS)],
            env={**os.environ, **settings, "LD_PRELOAD": str(LIBRARY)},
            check=True,
        )
        (cls.recording,) = cls.folder.glob("*/recording.tracecp")
        cls.at_exit = json.loads(cls.recording.with_name("report.json").read_text())

    def test_the_report_at_exit_is_made_in_parts_and_has_every_event(self):
        self.assertIn(IN_PARTS, codes(self.at_exit))
        self.assertEqual(self.at_exit["counts"]["memcpys"], STEPS * SITES)
        self.assertEqual(self.at_exit["counts"]["kernels"], STEPS * SITES * 48)
        copies = [f["count"] for f in self.at_exit["findings"] if f["api"] == "cudaMemcpy"]
        self.assertEqual(copies, [STEPS] * SITES)

    def test_the_number_of_threads_changes_nothing(self):
        self.assertEqual(self.report_of(self.recording), self.at_exit)

    def test_parts_give_the_wholes_counts_in_a_window_too(self):
        window_ns = self.at_exit["window_ns"]
        for window in [], ["--from", f"{window_ns // 3}ns", "--to", f"{window_ns // 2}ns"]:
            with self.subTest(window=window):
                (whole,) = self.reports_of(self.recording, WHOLE, *window)
                (cut,) = self.reports_of(self.recording, 40_000, *window)
                self.assert_same_counts(whole, cut)

    def damaged_copy(self):
        data = bytearray(self.recording.read_bytes())
        segments = [chunk for chunk in chunks_of(data) if chunk.kind == SEGMENT]
        early = sorted(segments, key=lambda c: unpack(*SEGMENT_HEADER, c.data, 0).number)[1]
        header = unpack(*SEGMENT_HEADER, early.data, 0)
        for i in range(header.blocks):
            block = unpack(*BLOCK, early.data, header.index_at + 128 * i)
            data[early.offset + block.at] ^= 0xFF
        path = self.scratch() / "recording.tracecp"
        path.write_bytes(data)
        return path

    def test_a_window_is_read_without_the_rest(self):
        damaged, window_ns = self.damaged_copy(), self.at_exit["window_ns"]
        for window in ["--last", f"{window_ns // 50}ns"], ["--from", f"{window_ns * 49 // 50}ns"]:
            report = self.report_of(damaged, *window)
            self.assertTrue(report["complete"])
            self.assertEqual(report, self.report_of(self.recording, *window))

    def test_damage_is_told_once_however_many_parts_meet_it(self):
        report = self.report_of(self.damaged_copy(), "--part-size=20000")
        told = [n["count"] for n in report["notices"] if n["code"] == "segment_damaged"]
        self.assertEqual((told, report["complete"]), ([1], False))

    def test_diff_and_check_see_every_wait(self):
        done = self.tracecp("diff", self.recording, self.recording, "--format=json")
        diff = json.loads(done.stdout)
        syncs = diff["before"]["syncs"]
        self.assertEqual(diff["outcome"], "same")
        self.assertEqual({finding["status"] for finding in diff["findings"]}, {"unchanged"})
        self.assertEqual(syncs, STEPS * SITES - 1)  # the last is final
        for limit, status in (syncs, 0), (syncs - 1, 1):
            done = self.tracecp("check", self.recording, "--max-syncs", limit)
            self.assertEqual(done.returncode, status, done.stdout)

    def test_folded_stacks_add_up_to_the_run(self):
        lines = self.tracecp("export", self.recording, "--format=folded").stdout.splitlines()
        total = sum(int(line.rsplit(" ", 1)[1]) for line in lines)
        self.assertEqual(total, self.at_exit["window_ns"])
