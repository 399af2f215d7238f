"""Where a GPU might do either of two things, the simulator can too, and the answer must follow."""

import unittest
from dataclasses import replace

from tests.known_answer import harness
from tests.known_answer.harness import EXAMPLES, MS, VARIANTS, describe, kernels_on_path
from tests.known_answer.test_examples import FLAG, STEP
from tests.support.paths import ON_GPU

HARMLESS = [
    {"SIM_LAUNCH_IDS": "211"},
    {"SIM_LAUNCH_IDS": "both"},
    {"SIM_WHOLE_FIRST_CALL": "1", "SIM_DEVICES": "2"},
    {"SIM_SKEW_NS": "0"},
    {"SIM_OWN_DRIVER_IDS": "1"},
    {"SIM_LOADING_WAITS": "1", "SIM_DEVICE_COPY_WAITS": "1"},
]


@unittest.skipIf(ON_GPU, "these are switches of the simulator")
class Switches(harness.TestCase):
    def example(self, name, variant="shared", **switches):
        return self.run_known(EXAMPLES / VARIANTS[variant] / name, "bad", env=switches).report

    def test_switches_change_nothing(self):
        for switches in HARMLESS:
            for variant in ("shared", "static"):
                with self.subTest(variant, **switches):
                    self.assert_the_fix(self.example("readback", variant, **switches), FLAG)

    def test_launches_keep_their_stream_however_they_are_reported(self):
        chunk = ["video_spin_ns", "count_chunk", "audio_spin_ns", "count_chunk"]
        for ids in ("211", "both"):
            with self.subTest(ids):
                report = self.example("default_stream", "static", SIM_LAUNCH_IDS=ids)
                self.assert_path_follows(report, 4 * chunk)

    def test_wrappers_start_cupti_where_the_driver_does_not(self):
        self.assert_the_fix(self.example("readback", SIM_INJECTION="0"), FLAG)

    def test_graph_on_the_drivers_own_streams(self):
        report = self.run_scenario("graph", env={"SIM_GRAPHS_SCATTER": "1"}).report
        kernels = ["produce_spin_ns", "work_spin_ns", "consume_spin_ns"]
        self.assert_path_follows(report, 2 * kernels)

    def test_older_cupti(self):
        for version in ("11.8", "12"):
            with self.subTest(version):
                report = self.run_scenario("event_wait", env={"SIM_CUPTI": version}).report
                self.assertEqual(kernels_on_path(report), ["produce_spin_ns", "consume_spin_ns"])

    def test_slow_start_is_start_up_and_no_finding(self):
        slow = {"SIM_STARTUP_NS": str(300 * MS), "SIM_LOADING_NS": str(100 * MS)}
        for variant in ("shared", "static"):
            with self.subTest(variant):
                report = self.example("device_sync", variant, **slow)
                shares = report["critical_path"]["by_category"]
                self.assertGreater(shares["startup"], 390 * MS, describe(report))
                self.assertEqual([f["count"] for f in harness.worth_fixing(report)], [40])

    def test_free_that_does_not_wait_costs_nothing(self):
        self.assert_nothing_to_fix(self.example("free_in_loop", SIM_FREE_WAITS="0"))


class BlockingLaunches(harness.TestCase):
    def test_launches_are_blamed_before_the_sync_that_follows_them(self):
        command = (EXAMPLES / "device_sync", "bad")
        report = self.run_known(*command, env={"CUDA_LAUNCH_BLOCKING": "1"}).report
        self.assertEqual(kernels_on_path(report), 40 * ["advance_spin_ns"])
        launch = report["findings"][0]
        self.assertEqual(launch["kind"], "implicit_sync", describe(report))
        # The first launch also loads the kernel, and may count as start-up.
        self.assertIn(launch["count"], (39, 40))
        self.assertIn("CUDA_LAUNCH_BLOCKING", launch["advice"])
        sync = self.assert_finding(report, replace(STEP, waited_for=None))
        self.assertIn(0, sync["fix_with"])
