"""Every release must read these recordings of format version 1. Never record them anew.

They come from the simulator: `readback bad`, the scenarios `event_wait` and `nvtx_ranges`, and
`python_program.py one`. Their paths and host name were replaced, and no binary goes with them.
"""

import tarfile
from pathlib import Path

from tests.support.paths import FIXTURES
from tests.support.tracing import TestCase


class Version1(TestCase):
    def read(self, name, evidence="simulated"):
        folder = self.scratch()
        with tarfile.open(FIXTURES / "recording" / "version-1.tar.gz") as archive:
            for file in "recording.tracecp", "recording.tracecp.symbols":
                (folder / file).write_bytes(archive.extractfile(f"{name}/{file}").read())
        report = self.report_of(folder / "recording.tracecp")
        self.assertEqual((report["complete"], report["evidence"]), (True, evidence))
        self.assertEqual((report["run"]["label"], report["run"]["host"]), (name, "host"))
        return report

    def sites(self, report):
        return [
            (Path(f["file"]).name, f["line"], f["function"], f["count"]) for f in report["findings"]
        ]

    def totals(self, report, *names):
        operations = {operation["name"]: operation for operation in report["operations"]}
        return [(operations[name]["count"], operations[name]["total_ns"]) for name in names]

    def test_copies_and_native_lines(self):
        report = self.read("readback")
        self.assertEqual((report["counts"]["kernels"], report["counts"]["memcpys"]), (40, 40))
        self.assertEqual(self.sites(report), [("readback.cu", 25, "solve", 40)])
        self.assertEqual(report["findings"][0]["kind"], "scalar_readback")

    def test_streams_and_events(self):
        report = self.read("events")
        self.assertEqual(report["counts"]["streams"], 3)
        path = [s["name"] for s in report["critical_path"]["segments"] if s["category"] == "kernel"]
        self.assertEqual([name.split("_")[0] for name in path], ["produce", "consume"])
        self.assertEqual(self.totals(report, "cudaDeviceSynchronize"), [(1, 199268228)])

    def test_ranges(self):
        totals = self.totals(self.read("ranges"), "parent", "request", "decode")
        self.assertEqual(totals, [(1, 56447713), (1, 56473810), (3, 16371062)])

    def test_python_lines(self):
        report = self.read("python", evidence="host-only")
        self.assertEqual(self.sites(report), [("python_program.py", 116, "one", 1)])
