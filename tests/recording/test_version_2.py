"""Every release must read these recordings of format version 2. Never record them anew.

They come from tests/programs/server.c on the simulator, with requests of ten tokens of four
kernels. `sealed` served twelve and exited. `killed` had TRACECP_KEEP=0.5, served sixteen, gave
`snapshot`, hung and was killed. Their paths were replaced, and no binary goes with them.
"""

import struct
from pathlib import Path

from tests.capture import recording as rec
from tests.capture.harness import notices
from tests.support.fixtures import version_2
from tests.support.server import count_of, requests_in
from tests.support.tracing import TestCase


class Version2(TestCase):
    def read(self, name, data=None, *options):
        path = self.scratch() / "recording.tracecp"
        path.write_bytes(data or version_2(name))
        Path(f"{path}.symbols").write_bytes(version_2(name, "recording.tracecp.symbols"))
        return self.report_of(path, *options)

    def assert_holds(self, report, requests):
        self.assertEqual(requests_in(report), list(requests))
        self.assertEqual(report["counts"]["kernels"], 40 * len(requests))
        (site,) = (f for f in report["findings"] if f["function"] == "decode")
        found = (Path(site["file"]).name, site["line"], site["count"])
        self.assertEqual(found, ("server.c", 31, 10 * len(requests)))

    def test_sealed(self):
        report = self.read("sealed")
        self.assertEqual((report["complete"], report["run"]["label"]), (True, "sealed"))
        self.assert_holds(report, range(12))

    def test_snapshot_of_a_flight_recorder(self):
        report = self.read("snapshot")
        self.assertTrue(report["complete"])
        self.assertLessEqual({"snapshot", "only_latest_kept"}, notices(report).keys())
        self.assert_holds(report, range(11, 16))

    def test_flight_recorder_that_hung_and_was_killed(self):
        report = self.read("killed")
        self.assertEqual((report["complete"], requests_in(report)[-2:]), (False, [15, 16]))
        self.assertIn("server.c:39 had not returned", notices(report)["call_unfinished"]["text"])

    def segments(self):
        """Each with the number of its launches and of its kernels, by the tests' own reader."""
        path = self.scratch() / "recording.tracecp"
        path.write_bytes(version_2("sealed"))
        whole = rec.Recording(path)
        for chunk in (c for c in whole.chunks if c.kind == rec.SEGMENT):
            segment = rec.unpack(*rec.SEGMENT_HEADER, chunk.data, 0)
            blocks = [
                rec.unpack(*rec.BLOCK, chunk.data, segment.index_at + 128 * i)
                for i in range(segment.blocks)
            ]
            records = [r for b in blocks for r in whole.blocks[b.sequence, b.first][1]]
            launch = whole.launches[0].call
            heads = [struct.unpack_from("<BBH", record) for record in records]
            launches = sum(kind == 1 and call == launch for kind, _, call in heads)
            kernels = sum(head[:2] == (2, rec.KERNEL) for head in heads)
            yield chunk, segment, blocks, launches, kernels

    def test_damage_costs_its_segment_only_and_is_told(self):
        segments = list(self.segments())
        self.assertEqual((len(segments), sum(s[3] for s in segments)), (5, 480))
        for chunk, segment, blocks, launches, kernels in segments:
            places = {"magic": 0, "size": 9, "number": 32, "index": segment.index_at + 40}
            for place, offset in {**places, "block": blocks[0].at + 1}.items():
                with self.subTest(segment=segment.number, place=place):
                    data = bytearray(version_2("sealed"))
                    data[chunk.offset + offset] ^= 0x10
                    report = self.read("sealed", data)
                    self.assertFalse(report["complete"])
                    self.assertEqual(notices(report)["segment_damaged"]["count"], 1)
                    left = count_of(report, "cudaLaunchKernel"), report["counts"]["kernels"]
                    self.assertGreaterEqual(left[0], 480 - launches)
                    self.assertGreaterEqual(left[1], 480 - kernels)
                    if place in places:
                        self.assertEqual(left, (480 - launches, 480 - kernels))

    def test_a_segment_stands_alone(self):
        chunk, _, _, launches, _ = max(self.segments(), key=lambda s: s[1].number * bool(s[3]))
        report = self.read("sealed", version_2("sealed")[: rec.PAGE] + chunk.data)
        self.assertEqual(count_of(report, "cudaLaunchKernel"), launches)
        self.assertEqual((report["run"]["label"], report["evidence"]), ("sealed", "simulated"))
        self.assertIn(31, [finding["line"] for finding in report["findings"]])
