"""Jobs on NCCL whose answer is known: rank 1 writes a log for 30 ms in each of 20 steps."""

from tests.distributed.harness import TestCase, mpirun, place, place_of, processes, threads

STEPS = 20
LOG_NS = STEPS * 30_000_000
SLOW_LINE = place_of("train.c", "the slow line")


class LateRank(TestCase):
    def assert_blames_the_log(self, command, collectives, **env):
        """A busy machine adds to every rank's time, so only the gain's order is certain."""
        job = self.assert_blames(self.traced(command, env), SLOW_LINE)
        self.assertEqual(job["collectives"]["matched"], collectives)
        self.assertGreater(job["lateness"][0]["gain_ns"], LOG_NS / 2)

    def test_all_reduce(self):
        self.assert_blames_the_log(processes(2, "all-reduce"), STEPS + 1)

    def test_under_mpirun(self):
        self.assert_blames_the_log(mpirun(2, "all-reduce"), STEPS + 1)

    def test_in_a_graph(self):
        self.assert_blames_the_log(processes(2, "graph"), STEPS + 1)

    def test_sends_in_a_split_communicator(self):
        self.assert_blames_the_log(processes(3, "split-pipeline"), 3 * (STEPS + 1))

    def test_grouped_sends_and_receives(self):
        self.assert_blames_the_log(processes(3, "grouped"), 3 * (STEPS + 1))

    def test_without_nccls_ranges(self):
        self.assert_blames_the_log(processes(2, "all-reduce"), STEPS + 1, NCCL_NVTX_DISABLE="1")

    def test_ranks_as_threads(self):
        self.assert_blames_the_log(threads(2, "all-reduce"), STEPS + 1)

    def test_a_thread_that_runs_ahead_does_not_move_the_steps_of_another(self):
        self.assert_blames_the_log(threads(2, "all-reduce-lag"), STEPS + 1)

    def test_time_in_mpi_is_waiting_for_peers(self):
        document = self.job_report(self.traced(mpirun(2, "hosts")))
        waiting, late = (report["host_sites"][0] for report in document["processes"])
        self.assertEqual((waiting["activity"], late["activity"]), ("peers", "sleeping"))
        self.assertEqual(place(document["host_sites"][0]), SLOW_LINE)

    def test_a_hang_names_the_missing_rank_and_its_line(self):
        run = self.traced(processes(3, "all-reduce-fixed-hang"), fails=True)
        self.assert_hangs_at(run, place_of("train.c", "the stuck line"), arrived=[0, 2])
