"""The export, as Perfetto's own trace processor reads it."""

import json
import unittest
from collections import Counter
from decimal import Decimal

from tests.distributed.model.cases import CASES
from tests.export import perfetto
from tests.export.test_export import extent, overlapping
from tests.html import traces
from tests.support.paths import BUILD, RECORDINGS
from tests.support.tracing import TestCase

TROUBLES = "select name, value from stats where value > 0 and severity != 'info'"
SLICES = "select ts, ts + dur, name from slice"
FLOWS = """select cause.category, effect.category, count(*) from flow
    join slice cause on cause.id = slice_out join slice effect on effect.id = slice_in
    group by 1, 2"""
PATHS = """select sum(dur) from slice join thread_track on thread_track.id = track_id
    join thread using (utid) where thread.name = 'Critical path' and is_main_thread group by upid"""
REAL = RECORDINGS / "alexnet-sync-records.json.gz"


@unittest.skipUnless(perfetto.AVAILABLE, perfetto.ABSENT)
class Perfetto(TestCase):
    def load(self, *inputs):
        """Checks that nothing is lost or moved. Returns the flows, counted by their ends' kinds."""
        folder = self.scratch()
        path = folder / "timeline.json"
        self.assertEqual(self.tracecp("export", *inputs, "-o", path).returncode, 0)
        events = json.loads(path.read_text(), parse_float=Decimal)["traceEvents"]
        report = self.report_of(*inputs)
        perfetto.unpack(folder)
        troubles, slices, flows, paths = perfetto.query(
            folder, path, [TROUBLES, SLICES, FLOWS, PATHS]
        )
        self.assertEqual(troubles, [])
        written = Counter((*extent(e), e["name"]) for e in events if e["ph"] == "X")
        self.assertEqual((Counter(slices) - written, written - Counter(slices)), ({}, {}))
        if job := report.get("job"):
            by_rank = [rank["on_path_ns"] for rank in job["critical_path"]["by_rank"]]
            lengths = [job["window_ns"], *filter(None, by_rank)]
        else:
            lengths = [process["window_ns"] for process in report.get("processes", [report])]
        self.assertCountEqual(paths, [(length,) for length in lengths])
        self.assertEqual(sum(n for *_, n in flows), sum(e["ph"] == "s" for e in events))
        return {(cause, effect): count for cause, effect, count in flows}

    def test_simulator_run(self):
        flows = self.load(self.trace(BUILD / "examples" / "readback", "bad").output)
        for launched in "kernel", "memcpy":
            self.assertEqual(sum(n for (_, effect), n in flows.items() if effect == launched), 40)

    def test_processes_with_overlaps_and_hostile_names(self):
        folder = self.scratch()
        flows = self.load(
            overlapping().write(folder / "a.sqlite"), traces.write_hostile(folder / "b.json")
        )
        self.assertEqual(
            flows, {("api", "kernel"): 9, ("api", "memcpy"): 7, ("memcpy", "release"): 7}
        )

    def test_joined_job(self):
        folder = self.scratch()
        CASES["moving"].write(folder)
        self.assertGreater(self.load(folder)["critical_path", "critical_path"], 1)

    @unittest.skipUnless(REAL.exists(), "the real recordings are not here")
    def test_real_recording(self):
        self.assertGreater(self.load(REAL)["api", "kernel"], 50)
