"""What the analysis must say of traces that people recorded on real GPUs."""

import functools
import json
import unittest

from tests.support.paths import RECORDINGS, TRACECP
from tests.support.tracing import TestCase, capture

MANIFEST = RECORDINGS / "manifest.json"
MS = 1_000_000
SCALAR_READBACKS = {
    "item-and-event-sync": 1,
    "train-nccl-item": 30,
    "train-graphs-deep-queue": 5,
    "sum-readback-loop": 4096,
    "bert-item-pinned-stacks": 1,
    "owlv2-large-stacks": 5,
    "nsys-symbol-readback-loop": 2455,
}


def files():
    entries = json.loads(MANIFEST.read_text())["files"]
    return {e["name"].split(".")[0]: RECORDINGS / e["name"] for e in entries if e["counts"]}


@functools.cache
def reports(name):
    document = json.loads(capture([TRACECP, "report", files()[name], "--format=json"]).stdout)
    return document.get("processes", [document])


def report(name):
    (only,) = reports(name)
    return only


@unittest.skipUnless(MANIFEST.exists(), "the real recordings are absent (TRACECP_TEST_RECORDINGS)")
class RealAnswersTest(TestCase):
    def test_scalar_readbacks(self):
        for name in files():
            findings = [finding for each in reports(name) for finding in each["findings"]]
            count = sum(f["count"] for f in findings if f["kind"] == "scalar_readback")
            self.assertEqual(count, SCALAR_READBACKS.get(name, 0), name)

    def test_gains_leave_the_busiest_stream_its_time(self):
        for name in files():
            for each in reports(name):
                if each["evidence"] == "host-only":
                    self.assertIsNone(each["joint_gain_ns"], name)
                    continue
                self.assertLessEqual(each["busiest_stream_ns"], each["floor_ns"], name)
                self.assertLessEqual(
                    each["floor_ns"], each["window_ns"] - each["joint_gain_ns"], name
                )
                for finding in each["findings"]:
                    self.assertTrue(0 <= finding["gain_ns"] <= each["joint_gain_ns"], name)

    def test_a_replay_with_no_edit_gives_the_window(self):
        for name, path in files().items():
            document = self.report_of(path, "--what-if", "*=1")
            for each in document.get("processes", [document]):
                if each["evidence"] != "host-only":
                    self.assertEqual(each["what_if"][0]["window_ns"], each["window_ns"], name)

    def test_verdicts(self):
        self.assertEqual(report("train-full-queue-ns")["verdict"]["bound"], "gpu")
        self.assertEqual(report("train-nccl-launch-bound")["verdict"]["side"], "host")
        self.assertEqual(report("streams-blocking-copies")["verdict"]["bound"], "copies")
        self.assertIn("DataLoader", report("resnet-pageable-upload")["verdict"]["text"])

    def test_a_loop_of_readbacks_is_told_to_batch(self):
        finding = report("sum-readback-loop")["findings"][0]
        self.assertIn("batch", finding["advice"])
        self.assertEqual(
            (finding["operation"], round(finding["enclosing_ns"] / MS)), ("aten::to", 111)
        )

    def test_the_floor_is_what_the_graph_version_takes(self):
        floor = report("train-eager")["steps"]["floor_ns"]
        with_graph = report("train-cuda-graph")["steps"]["step_ns"]
        self.assertAlmostEqual(floor / with_graph, 1, delta=0.15)

    def test_gains_beside_collectives_are_a_range(self):
        answer = report("train-nccl-item")
        self.assertEqual(
            (answer["joint_gain_low_ns"] // MS, answer["joint_gain_ns"] // MS), (1, 67)
        )

    def test_findings_speak_pytorch(self):
        for name in ("item-and-event-sync", "bert-item-pinned-stacks"):
            readbacks = [f for f in report(name)["findings"] if f["kind"] == "scalar_readback"]
            self.assertEqual([f["operation"] for f in readbacks], ["aten::item"], name)
        self.assertIn(
            "transformers/", report("owlv2-large-stacks")["findings"][0]["library"]["file"]
        )

    def test_summaries_fit_one_screen(self):
        for path in [*files().values(), RECORDINGS / "dlrm-8-ranks"]:
            lines = self.tracecp("report", path, "--format=summary").stdout.splitlines()
            self.assertIn(len(lines), range(4, 25), path.name)
            self.assertLessEqual(max(map(len, lines)), 80, path.name)
