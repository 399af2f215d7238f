"""Traces that people recorded on real GPUs, through `tracecp report`."""

import json
import unittest
from collections import Counter

from tests.importers.support import DUMP, DUMP_WITHOUT_FAST_LANE, ImporterTest
from tests.support.paths import RECORDINGS
from tests.support.tracing import capture

MANIFEST = RECORDINGS / "manifest.json"


@unittest.skipUnless(MANIFEST.exists(), "the real recordings are absent (TRACECP_TEST_RECORDINGS)")
class RecordingsTest(ImporterTest):
    def test_counts_and_devices_are_the_manifests(self):
        for entry in json.loads(MANIFEST.read_text())["files"]:
            if entry["counts"] is None:
                continue
            with self.subTest(entry["name"]):
                document = self.report_of(RECORDINGS / entry["name"])
                totals = Counter()
                for report in document.get("processes", [document]):
                    totals.update(report["counts"])
                    self.assert_sound(report)
                    self.assertEqual(
                        (report["source"], report["complete"]), (entry["format"], True)
                    )
                    self.assertEqual(set(report["run"]["devices"]), {entry["device"]} - {None})
                self.assertEqual({key: totals[key] for key in entry["counts"]}, entry["counts"])

    def test_syncs_on_a_second_device_find_their_stream(self):
        reports = self.report_of(RECORDINGS / "nsys-two-processes-nccl.sqlite.gz")["processes"]
        self.assertEqual([report["verdict"]["bound"] for report in reports], ["gpu", "gpu"])
        uploads = [
            sum(f["count"] for f in r["findings"] if f["kind"] == "blocking_copy") for r in reports
        ]
        self.assertEqual(sorted(uploads), [16, 17])

    def test_malformed_is_refused_at_its_byte(self):
        path = RECORDINGS / "malformed" / "header-missing.json.gz"
        self.assert_refusal(self.tracecp("report", path), path, "at byte 6 ")

    def test_ranks(self):
        traces = self.load_all(RECORDINGS / "dlrm-8-ranks", "--no-events")
        self.assertEqual([trace["rank"] for trace in traces], list(range(8)))

    def test_both_json_readers_agree(self):
        for name in ("alexnet-sync-records", "resnet50-old-categories", "moe-overlapping-kernels"):
            path = RECORDINGS / f"{name}.json.gz"
            fast, plain = (capture([reader, path]) for reader in (DUMP, DUMP_WITHOUT_FAST_LANE))
            self.assertTrue(fast.stdout and fast.stdout == plain.stdout, name)
