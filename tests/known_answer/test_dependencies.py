"""The path follows each way in which one piece of work holds up another."""

from tests.known_answer import harness
from tests.known_answer.harness import MS, Site, kernels_on_path, on_path_ns

SOURCE = "tests/programs/scenarios/dependencies.c"


def sync_site(marker, function, api="cudaStreamSynchronize"):
    return Site(SOURCE, marker, "explicit_sync", api, function, 10, "work_spin_ns")


class Shared(harness.TestCase):
    variant = "shared"

    def scenario(self, name, env=None):
        return self.run_scenario(name, self.variant, env).report

    def test_event_wait_across_streams(self):
        report = self.scenario("event_wait")
        self.assertEqual(kernels_on_path(report), ["produce_spin_ns", "consume_spin_ns"])
        self.assertEqual(report["counts"]["streams"], 3)
        self.assert_nothing_to_fix(report)

    def test_new_stream_with_an_old_handle(self):
        report = self.scenario("reused_handles")
        self.assert_the_fix(report, sync_site("new stream", "reused_handles"))
        self.assertEqual(on_path_ns(report, "aside_spin_ns"), 0)

    def test_graph_runs_its_kernels_at_each_launch_and_none_at_capture(self):
        report = self.scenario("graph")
        self.assertEqual(report["counts"]["kernels"], 6)
        kernels = ["produce_spin_ns", "work_spin_ns", "consume_spin_ns"]
        self.assert_path_follows(report, 2 * kernels)
        self.assertEqual(self.operation(report, "cudaGraphLaunch")["count"], 2)
        # The pause between the capture and the first launch is the host's.
        self.assertGreater(report["critical_path"]["by_category"]["host"], 29 * MS)
        self.assert_nothing_to_fix(report)

    def test_host_callback_runs_once_and_the_path_goes_through_it(self):
        run = self.run_scenario("host_callback", self.variant, {"SIM_HOST_FUNCTION_NS": "60100000"})
        self.assertEqual(run.stdout, "1\n")
        self.assertEqual(kernels_on_path(run.report), ["produce_spin_ns", "consume_spin_ns"])
        self.assert_nothing_to_fix(run.report)
        # Only wrappers can time the callback; without them its time is a gap on the device.
        if self.variant == "static":
            self.assertGreater(run.report["critical_path"]["by_category"]["device_gap"], 59 * MS)
        else:
            self.assertGreater(self.operation(run.report, "Host function")["total_ns"], 59 * MS)

    def test_collective_is_communication(self):
        report = self.scenario("collective")
        self.assertEqual(kernels_on_path(report), ["work_spin_ns"])
        self.assertGreater(report["critical_path"]["by_category"]["communication"], 119 * MS)

    def test_path_passes_through_a_joined_worker(self):
        report = self.scenario("worker_and_join")
        self.assertEqual(report["counts"]["threads"], 2)
        self.assert_the_fix(report, sync_site("worker", "work_with_syncs"))
        self.assertGreater(on_path_ns(report, "work_spin_ns"), 50 * MS)

    def test_devices_are_independent(self):
        report = self.scenario("two_devices", {"SIM_DEVICES": "2"})
        self.assertGreaterEqual(len(report["run"]["devices"]), 2)
        self.assert_the_fix(report, sync_site("device 0", "two_devices", "cudaDeviceSynchronize"))
        self.assertEqual(on_path_ns(report, "aside_spin_ns"), 0)


class Static(Shared):
    variant = "static"
