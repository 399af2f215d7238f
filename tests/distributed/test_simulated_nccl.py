"""The stand-in for NCCL, with no tracer."""

import os
from collections import defaultdict

from tests.distributed.harness import DEVICES, EXIT_SKIPPED, TestCase, mpirun, processes, threads
from tests.sim import log
from tests.support.paths import SIMULATOR, TRACECP
from tests.support.tracing import capture


class Values(TestCase):
    def assert_right(self, launcher, count):
        lines = self.launch(launcher(count, "values")).stdout.splitlines()
        self.assertEqual(sorted(lines), [f"rank {i} of {count} is right" for i in range(count)])

    def test_one_rank(self):
        self.assert_right(threads, 1)

    def test_threads(self):
        self.assert_right(threads, 4)

    def test_processes(self):
        self.assert_right(processes, 3)

    def test_mpirun(self):
        self.assert_right(mpirun, 2)

    def test_with_too_few_devices_each_launcher_passes_on_the_status_that_skips(self):
        for launcher in threads, processes, mpirun:
            command = TRACECP, "run", "--", *launcher(2, "all-reduce")
            run = self.trace(*command, env={"SIM_DEVICES": "1"}, preload=False)
            self.assertEqual(run.status, EXIT_SKIPPED, run.stderr)


class Times(TestCase):
    def test_a_collective_ends_on_all_ranks_at_once_and_after_the_last_has_arrived(self):
        for mode in "all-reduce-fixed", "graph-fixed":
            with self.subTest(mode):
                by_device = defaultdict(list)
                for kernel in log.read(self.launch(processes(3, mode)).sim_log).kernels:
                    if "ncclDevKernel_AllReduce_Sum_f32_RING_LL" in kernel["name"]:
                        by_device[kernel["device"]].append(kernel)
                self.assertEqual([len(kernels) for kernels in by_device.values()], [21] * 3)
                for members in zip(*by_device.values(), strict=True):
                    (end,) = {kernel["end_ns"] for kernel in members}
                    self.assertGreater(end, max(kernel["start_ns"] for kernel in members))

    def test_a_lonely_rank_holds_up_its_stream_and_not_its_host_until_an_abort(self):
        self.assertEqual(
            self.launch(threads(2, "one-thread-lonely")).stdout,
            "before the abort: cudaErrorNotReady\nafter it: cudaSuccess\n",
        )

    def test_ranks_must_agree(self):
        done = capture([SIMULATOR, *threads(2, "one-thread-unequal")], env=os.environ | DEVICES)
        self.assertEqual(done.returncode, 70)
        self.assertIn("disagree about its collective 1", done.stderr)
