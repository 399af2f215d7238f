"""Waits that CUPTI has no record of are followed to their source, or said to be from outside."""

import unittest

from tests.known_answer import harness
from tests.known_answer.harness import MS, Site, describe, kernels_on_path, on_path_ns
from tests.support.paths import BUILD, ON_GPU

FAULTS = "page faults of managed memory"


def codes(report):
    return [notice["code"] for notice in report["notices"]]


def outside_ns(report):
    segments = report["critical_path"]["segments"]
    return sum(s["end_ns"] - s["start_ns"] for s in segments if s["resource"] == "outside")


class Waits(harness.TestCase):
    def run_waits(self, name, **env):
        return self.run_known(BUILD / "tests/signals/waits", name, env=env)

    def assert_bound_by_outside(self, report, least_ns):
        self.assertGreater(outside_ns(report), least_ns, describe(report))
        self.assertEqual(
            report["critical_path"]["by_category"]["communication"], outside_ns(report)
        )
        self.assertIn("outside_signals", codes(report))
        self.assertNotIn("unexplained_syncs", codes(report))
        self.assertEqual(kernels_on_path(report)[-1:], ["consume_spin_ns"], describe(report))

    def test_value_written_by_the_host(self):
        self.assert_bound_by_outside(self.run_waits("value_from_host").report, 150 * MS)

    def test_external_semaphore(self):
        self.assert_bound_by_outside(self.run_waits("semaphore").report, 150 * MS)

    def test_event_that_another_process_records(self):
        self.assert_bound_by_outside(self.run_waits("shared_event").report, 150 * MS)

    def test_value_written_by_another_stream(self):
        report = self.run_waits("value_from_stream").report
        self.assertEqual(kernels_on_path(report), ["produce_spin_ns", "consume_spin_ns"])
        self.assertNotIn("outside_signals", codes(report))

    def test_events_between_green_contexts(self):
        report = self.run_waits("green_events").report
        self.assertEqual(kernels_on_path(report), ["produce_spin_ns", "consume_spin_ns"])
        self.assertIn("inferred_event_waits", codes(report))

    def test_sync_of_a_green_context_leaves_other_work_alone(self):
        report = self.run_waits("green_sync").report
        source, api = "tests/signals/waits.c", "cuCtxSynchronize"
        site = Site(source, "green", "explicit_sync", api, "green_sync", 10, "work_spin_ns")
        self.assert_the_fix(report, site)
        self.assertEqual(on_path_ns(report, "aside_spin_ns"), 0)

    def test_page_faults_are_named_and_other_host_time_is_not(self):
        run = self.run_waits("page_faults", SIM_PAGE_FAULT_NS="200000")
        if any("Page faults" in warning for warning in run.report["warnings"]) and ON_GPU:
            self.skipTest("CUPTI does not report page faults here")
        named, touching_ns = self.operation(run.report, FAULTS), int(run.stdout)
        self.assertGreater(named["on_path_ns"], touching_ns // 10 if ON_GPU else 50 * MS)
        self.assertLess(named["total_ns"], touching_ns + MS)
        self.assertNotIn("crossing_spans", codes(run.report))

    @unittest.skipIf(ON_GPU, "only the simulator refuses on request")
    def test_a_cupti_that_cannot_report_page_faults_is_named(self):
        report = self.run_waits("page_faults", SIM_NO_FAULT_RECORDS="1").report
        self.assertRegex(" ".join(report["warnings"]), "Page faults .* count as host code")
