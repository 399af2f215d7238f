"""Programs that reach CUDA by other ways than a runtime linked into them."""

import json
from pathlib import Path

from tests.known_answer import harness
from tests.known_answer.harness import PROGRAMS, Site, describe, marked_line, worth_fixing


def readback_site(source, api, function, kernel):
    return Site(f"tests/programs/{source}", "flag", "scalar_readback", api, function, 10, kernel)


class Libraries(harness.TestCase):
    def assert_readback_loop(self, report, site):
        self.assertEqual((report["counts"]["kernels"], report["counts"]["memcpys"]), (10, 10))
        self.assert_the_fix(report, site)

    def test_driver_api_alone(self):
        site = readback_site("driver_only.c", "cuMemcpyDtoH", "iterate", "jit_spin_ns")
        for mode in ("linked", "fetched"):
            with self.subTest(mode):
                self.assert_readback_loop(
                    self.run_known(PROGRAMS / "driver_only", mode).report, site
                )

    def test_runtime_opened_privately(self):
        report = self.run_known(PROGRAMS / "plugin_host", PROGRAMS / "plugin.so").report
        site = readback_site("plugin.c", "cudaMemcpy", "plugin_main", "work_spin_ns")
        self.assert_readback_loop(report, site)

    def test_thrust_findings_point_at_the_users_line(self):
        for mode in ("element", "reduce"):
            with self.subTest(mode):
                report = self.run_known(PROGRAMS / "thrust", mode).report
                fixes = worth_fixing(report)
                self.assertEqual(
                    {(Path(f["file"]).name, f["line"], f["function"]) for f in fixes},
                    {("thrust.cu", marked_line("tests/programs/thrust.cu", mode), "iterate")},
                    describe(report),
                )
                self.assertIn("update_spin_ns", json.dumps(fixes[0]["waited_for"]))
                readbacks = [f for f in report["findings"] if f["kind"] == "scalar_readback"]
                self.assertEqual([f["count"] for f in readbacks], [10], describe(report))
