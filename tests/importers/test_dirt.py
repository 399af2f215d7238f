"""Each kind of dirt in real traces, through `tracecp report`: repaired, counted and told."""

import json
import random

from tests.importers.builders import Kineto, readback_loop, training_loop
from tests.importers.support import ImporterTest, pick

EPOCH = 1_712_195_495_000_000


def of(trace, category):
    return [event for event in trace.events if event["cat"] == category]


class DirtTest(ImporterTest):
    def analyze(self, trace):
        report = self.report_of(self.file(trace.text()))
        self.assert_sound(report)
        self.assertEqual(
            (report["counts"]["api_calls"], report["counts"]["kernels"]),
            (len(of(trace, "cuda_runtime")), len(of(trace, "kernel"))),
        )
        return report

    def assert_repaired(self, trace, warning):
        """The loop's read-back is still found, in a window of the same length."""
        report = self.analyze(trace)
        self.assertEqual(pick(report["findings"], "kind", "count")[0], ("scalar_readback", 3))
        self.assertEqual(report["window_ns"], 600_000)
        new = set(report["warnings"]) - set(self.analyze(training_loop())["warnings"])
        self.assertRegex("\n".join(new), warning)

    def test_clean(self):
        report = self.analyze(training_loop())
        self.assertEqual(
            pick(report["findings"], "kind", "count", "operation", "file", "function"),
            [("scalar_readback", 3, "aten::item", "train.py", "step")],
        )
        self.assertEqual(pick([report], "window_ns", "evidence"), [(600_000, "gpu")])
        self.assertEqual(report["critical_path"]["by_category"]["kernel"], 300_000)

    def test_clean_export(self):
        report = self.report_of(readback_loop().write(self.scratch() / "loop.sqlite"))
        self.assert_sound(report)
        self.assertEqual(pick(report["findings"], "kind", "count"), [("scalar_readback", 3)])
        self.assertEqual(report["critical_path"]["by_category"]["kernel"], 300_000)

    def test_order_origin_and_spelling_change_nothing(self):
        trace = training_loop()
        clean = self.analyze(trace)
        random.Random(1).shuffle(trace.events)
        for event in trace.events:
            event["ts"] = f"<{event['ts'] + EPOCH}.125>"
        text = json.dumps(trace.document(), sort_keys=True, indent=3).replace("\n", "\r\n")
        text = "\ufeff" + text.replace('"<', "").replace('>"', "")
        self.assertEqual(self.report_of(self.file(text)), clean)

    def test_kernel_before_its_launch(self):
        trace = training_loop()
        of(trace, "kernel")[1]["ts"] -= 12
        self.assert_repaired(trace, "start before their launch.*: 1")

    def test_sync_that_returns_before_its_work_ends(self):
        trace = training_loop()
        of(trace, "gpu_memcpy")[1]["dur"] += 40
        trace.sync_record("Stream Sync", of(trace, "cuda_runtime")[5], stream=7)
        self.assert_repaired(trace, "return before their work ends.*: 1")

    def test_kernel_whose_launch_is_outside_the_trace(self):
        trace = training_loop()
        trace.kernel("earlier", 1000, 1010)
        self.assert_repaired(trace, "operations whose call lies outside.*: 1")

    def test_launch_whose_kernel_is_outside_the_trace(self):
        trace = training_loop()
        trace.call("cudaLaunchKernel", 1590, 1595)
        self.assert_repaired(trace, "device operation lies outside.*: 1")

    def test_zero_time(self):
        trace = training_loop()
        for event in trace.events:
            event["ts"] += EPOCH
        of(trace, "kernel")[1].update(ts=0, dur=0)
        self.assert_repaired(trace, "no times.*: 1")

    def test_reversed_times(self):
        for category in ("kernel", "cuda_runtime", "cpu_op"):
            with self.subTest(category):
                trace = training_loop()
                of(trace, category)[0]["dur"] = -2
                self.assert_repaired(trace, "reversed times.*: 1")

    def test_spans_that_cross(self):
        trace = training_loop()
        trace.range("first", 1130, 1160)
        trace.range("second", 1150, 1180)
        self.assert_repaired(trace, "cross.*: 1")

    def test_range_that_crosses_a_function_and_a_step(self):
        trace = training_loop()
        trace.range("late", 1150, 1215)
        self.assert_repaired(trace, "cross")

    def test_repeated_id(self):
        trace = training_loop()
        for event in trace.events:
            if event["args"].get("correlation") == 4:
                event["args"]["correlation"] = 1
        self.assert_repaired(trace, "repeated correlation id.*: 1")

    def test_zero_id(self):
        trace = training_loop()
        for event in trace.events:
            if event["args"].get("correlation") == 4:
                event["args"]["correlation"] = 0
        self.assert_repaired(trace, "zero id.*: 1")

    def test_call_that_the_table_lacks(self):
        trace = training_loop()
        trace.call("cudaFromTheFuture", 1150, 1160)
        self.assert_repaired(trace, "cudaFromTheFuture")

    def test_kernels_that_overlap_on_a_stream_are_no_fault(self):
        trace = Kineto()
        trace.launch("first", 10, (18, 60))
        trace.launch("dependent", 20, (58, 90))
        self.assertEqual(self.analyze(trace)["window_ns"], 80_000)

    def test_item_on_the_host_and_the_profilers_sync_are_no_findings(self):
        trace = Kineto()
        trace.launch("gemm", 10, (18, 500))
        trace.operator("aten::item", 20, 25)
        trace.call("cudaDeviceSynchronize", 30, 507)
        self.assertEqual(self.analyze(trace)["findings"], [])

    def test_cut_short(self):
        text = training_loop().text()
        report = self.report_of(self.file(text[:-500]))
        self.assert_sound(report)
        self.assertFalse(report["complete"])
        self.assertIn(f"cut short at byte {len(text) - 500}", "\n".join(report["warnings"]))

    def test_no_gpu_events(self):
        trace = Kineto()
        trace.operator("aten::mm", 10, 20)
        report = self.analyze(trace)
        self.assertEqual(pick([report], "evidence", "joint_gain_ns"), [("host-only", None)])
        self.assertRegex(
            self.tracecp("report", self.file(trace.text())).stdout, "[Nn]o (GPU|device)"
        )
