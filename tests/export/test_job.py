"""The exports of a joined job."""

from collections import Counter
from itertools import pairwise

from tests.distributed.model.cases import CASES
from tests.export import test_export
from tests.export.test_export import extent
from tests.support.tracing import TestCase


class Job(TestCase):
    export = test_export.Export.export

    def setUp(self):
        self.folder = self.scratch()
        CASES["tensor-data"].write(self.folder)
        self.job = self.report_of(self.folder)["job"]

    def path_of(self, timeline):
        slices = [e for e in timeline.tracks["Critical path"] if e["cat"] == "job_path"]
        slices.sort(key=extent)
        starts, ends = zip(*map(extent, slices), strict=True)
        self.assertEqual((*starts, self.job["window_ns"]), (0, *ends))
        return slices

    def test_the_path_is_the_reports_and_a_flow_marks_each_crossing(self):
        timeline = self.export(self.folder)
        slices, by_rank = self.path_of(timeline), Counter()
        for event in slices:
            by_rank[event["args"]["process"]] += int(1000 * event["dur"])
        for rank in self.job["critical_path"]["by_rank"]:
            self.assertEqual(by_rank[f"rank {rank['rank']}"], rank["on_path_ns"])
        ranks = [event["args"]["process"] for event in slices]
        crossings = sum(left != entered for left, entered in pairwise(ranks))
        self.assertGreater(crossings, 1)
        self.assertEqual(
            sum(n for flow, n in timeline.flows.items() if flow[0] == "path"), crossings
        )

    def test_in_parts_the_path_still_tiles_the_window(self):
        self.job = self.report_of(self.folder, "--part-size", "200")["job"]
        self.path_of(self.export(self.folder, "--part-size", "200"))

    def test_folded_stacks_are_the_one_path(self):
        lines = self.tracecp("export", self.folder, "--format", "folded").stdout.splitlines()
        stacks = {stack: int(ns) for stack, ns in (line.rsplit(" ", 1) for line in lines)}
        self.assertEqual(sum(stacks.values()), self.job["window_ns"])
        self.assertRegex(max(stacks, key=stacks.get), "^rank 5;.*write_log")
