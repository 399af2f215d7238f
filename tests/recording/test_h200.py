"""Recordings that `make test-gpu` made on an NVIDIA H200, with CUDA 13.0 and driver 580.

No binary goes with them, and source text that is not this project's was blanked.
"""

from pathlib import Path

from tests.known_answer.harness import MS, kernels_on_path, steady_ns, worth_fixing
from tests.known_answer.invariants import check_report
from tests.support.fixtures import unpack
from tests.support.tracing import TestCase


class H200(TestCase):
    def read(self, name, kernels):
        report = self.report_of(unpack("recording/h200.tar.xz", self.scratch()) / name)
        self.assertEqual((report["complete"], report["evidence"]), (True, "gpu"))
        self.assertEqual(report["run"]["devices"], ["NVIDIA H200"])
        self.assertEqual(report["counts"]["kernels"], kernels)
        self.assertEqual([n for n in report["notices"] if n["affects_answer"]], [])
        check_report(self, report)
        return report

    def test_each_kind_of_wait_is_the_fix_at_its_line(self):
        for name, kernels, *expected in [
            ("readback-bad", 40, "scalar_readback", "readback.cu", 25, 40),
            ("readback-static", 40, "scalar_readback", "readback.cu", 25, 40),
            ("pageable-copy", 7, "pageable_copy", "pageable_copy.cu", 20, 6),
            ("free-in-loop", 40, "implicit_sync", "free_in_loop.cu", 21, 40),
            ("two-threads", 65, "explicit_sync", "two_threads.cu", 40, 60),
            ("polling", 10, "polling", "waits.c", 105, 10),
        ]:
            with self.subTest(name):
                (fix,) = worth_fixing(self.read(name, kernels))
                self.assertEqual(
                    [fix["kind"], Path(fix["file"]).name, fix["line"], fix["count"]], expected
                )

    def test_the_predicted_gain_is_what_the_fix_saved(self):
        bad, fixed = self.read("readback-bad", 40), self.read("readback-fixed", 40)
        saved = steady_ns(bad) - steady_ns(fixed)
        self.assertAlmostEqual(bad["findings"][0]["gain_ns"], saved, delta=steady_ns(bad) / 100)
        self.assertEqual(worth_fixing(fixed), [])

    def test_the_path_follows_the_devices_dependencies(self):
        stages = ["produce_spin_ns", "work_spin_ns", "consume_spin_ns"]
        self.assertEqual(kernels_on_path(self.read("graph", 6)), 2 * stages)
        self.assertEqual(kernels_on_path(self.read("event-wait", 4)), stages[::2])
        chunk = ["video_spin_ns", "count_chunk", "audio_spin_ns", "count_chunk"]
        self.assertEqual(kernels_on_path(self.read("default-stream", 16)), 4 * chunk)
        queue = self.read("full-queue", 1101)
        self.assertGreater(queue["critical_path"]["by_category"]["kernel"], 299 * MS)

    def test_pytorchs_waits_have_their_python_lines(self):
        findings = self.read("pytorch-train", 549)["findings"]
        (item,) = [f for f in findings if f["operation"] == "aten::item" and f["count"] == 12]
        self.assertEqual((Path(item["file"]).name, item["function"]), ("train.py", "main"))
