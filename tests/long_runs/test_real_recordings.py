"""Traces from real GPUs get the same answer in parts as whole."""

import json
import unittest

from tests.long_runs.agreement import ACCURATE_FROM, IN_PARTS, WHOLE, AgreementTest, codes
from tests.support.paths import RECORDINGS

MANIFEST = RECORDINGS / "manifest.json"
PARTS = 7


def events_in(report):
    return sum(row["count"] for row in report["operations"])


@unittest.skipUnless(MANIFEST.exists(), "the real recordings are absent (TRACECP_TEST_RECORDINGS)")
class RealRecordingsTest(AgreementTest):
    def test_small_parts_give_the_counts_and_large_ones_the_gains_too(self):
        cut_small = cut_large = 0
        for entry in json.loads(MANIFEST.read_text())["files"]:
            if not entry["counts"]:
                continue
            path = RECORDINGS / entry["name"]
            wholes = self.reports_of(path, WHOLE)
            events = max(map(events_in, wholes))
            sizes = [events // PARTS + 1, *[ACCURATE_FROM] * (events > ACCURATE_FROM)]
            for size in sizes:
                for whole, cut in zip(wholes, self.reports_of(path, size), strict=True):
                    with self.subTest(name=entry["name"], size=size):
                        self.assert_same_counts(whole, cut)
                        cut_small += IN_PARTS in codes(cut)
                        if size >= ACCURATE_FROM:
                            self.assert_same_times(whole, cut)
                            cut_large += IN_PARTS in codes(cut)
        self.assertGreater(cut_small, 20)
        self.assertGreater(cut_large, 5)
