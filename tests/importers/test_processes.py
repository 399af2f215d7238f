"""Several processes in one file, and several runs in one folder."""

import json

from tests.importers.builders import Kineto
from tests.importers.support import DUMP, ImporterTest, recording
from tests.support.tracing import capture


def process(pid, device=0, start=0, rank=None, collective=50, steps=3):
    trace = Kineto(distributedInfo={} if rank is None else {"rank": rank})
    for at in range(start, start + 1000 * steps, 1000):
        launch = trace.call("cudaLaunchKernel", at, at + 5, pid=pid, thread=pid)
        trace.kernel(f"ncclKernel_{pid}", at + 30, at + 30 + collective, launch, device=device)
        trace.call("cudaStreamSynchronize", at + 6, at + 35 + collective, pid=pid, thread=pid)
        trace.operator("aten::add", at + 900, at + 990, pid=pid, thread=pid)
    return trace


class MergedTest(ImporterTest):
    def assert_split(self, traces, order=list):
        events = order([event for trace in traces for event in trace.events])
        path = self.file(json.dumps({"traceEvents": events}))
        split = sorted(self.load_all(path), key=lambda loaded: loaded["pid"])
        for loaded, trace in zip(split, traces, strict=True):
            alone = self.load(self.file(trace.text()))
            for part in ("calls", "ops", "spans", "warnings"):
                self.assertCountEqual(loaded[part], alone[part])
        self.assertEqual(len(self.report_of(path)["processes"]), len(traces))

    def test_one_after_the_other_even_on_one_device(self):
        self.assert_split([process(pid) for pid in (10, 11, 12)])

    def test_sorted_by_time_or_by_category(self):
        traces = [process(10 + i, device=i, start=40 * i) for i in range(3)]
        for key in ("ts", "cat"):
            self.assert_split(traces, lambda events, key=key: sorted(events, key=lambda e: e[key]))

    def test_sorted_by_time_on_one_device(self):
        traces = [process(10), process(11, start=200)]
        self.assert_split(traces, lambda events: sorted(events, key=lambda event: event["ts"]))

    def test_a_pipe_cannot_be_split_and_says_so(self):
        done = capture(
            [DUMP, "/dev/stdin"], input=json.dumps(process(1).events + process(2).events)
        )
        self.assertIn("several processes", json.loads(done.stdout)[0]["warnings"][0])


class RunsTest(ImporterTest):
    def folder(self, *traces):
        folder = self.scratch()
        for i, trace in enumerate(traces):
            trace.write(folder / f"{i}.json")
        return folder

    def summary(self, *arguments):
        return " ".join(self.tracecp("report", *arguments, "--format", "summary").stdout.split())

    def latest_pids(self, folder):
        report = self.report_of(folder, "--latest")
        return [each["run"]["pid"] for each in report.get("processes", [report])]

    def test_the_same_ranks_twice(self):
        newer = [process(20 + i, start=10**6, rank=i, collective=800) for i in range(2)]
        folder = self.folder(*newer, *(process(10 + i, rank=i) for i in range(2)))
        self.assertRegex(self.summary(folder), "2 runs of 2 ranks.*--latest")
        self.assertIsNone(self.report_of(folder)["straggler"])
        self.assertEqual(self.latest_pids(folder), [20, 21])
        self.assertNotIn("--latest", self.summary(folder, "--latest"))
        exported = self.tracecp("export", folder, "--latest", "-o", "-").stdout
        self.assertEqual(("ncclKernel_20" in exported, "ncclKernel_10" in exported), (True, False))

    def test_an_older_run_with_more_ranks(self):
        older = [process(10 + i, rank=i) for i in range(3)]
        self.assertEqual(self.latest_pids(self.folder(*older, process(20, 0, 10**6, 0))), [20])

    def test_without_ranks_a_gap_in_time_parts_runs(self):
        folder = self.folder(process(20, start=10**6), process(21, start=10**6 + 9), process(10))
        self.assertIn("3 processes in 2 runs", self.summary(folder))
        self.assertEqual(self.latest_pids(folder), [20, 21])

    def test_ranks_that_were_started_separately_merge(self):
        folder = self.folder(process(10, rank=0), process(11, start=10**6, rank=1))
        self.assertNotIn("--latest", self.summary(folder))
        self.assertEqual(self.latest_pids(folder), [10, 11])

    def test_recordings_go_by_the_wall_clock(self):
        folder = self.scratch()
        for name, began_ns in [("a.tracecp", 2 * 10**18), ("b.tracecp", 10**18)]:
            (folder / name).write_bytes(recording(began_ns))
        self.assertIn("--latest", self.summary(folder))
        self.assertEqual(len(self.latest_pids(folder)), 1)
