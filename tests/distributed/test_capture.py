"""What a recording keeps of NCCL's calls."""

from tests.capture.recording import Recording
from tests.distributed.harness import TestCase, processes, threads

CALLS = 21


class Collectives(TestCase):
    def calls(self, command, **env):
        """By rank in the job."""
        run = self.launch(command, {"TRACECP_ANALYZE": "0", **env}, preload=True)
        recordings = [Recording(path) for path in run.output.glob("*/recording.tracecp")]
        return {r.header.rank: [c for c in r.collectives if c.bytes >= 0] for r in recordings}

    def test_each_call_has_its_communicator_rank_and_number(self):
        ranks = self.calls(processes(2, "fixed"))
        (communicator,) = {call.communicator for calls in ranks.values() for call in calls}
        self.assertNotEqual(communicator, 0)
        for rank in range(2):
            self.assertEqual(
                [(c.rank, c.rank_count, c.bytes, c.sequence) for c in ranks[rank]],
                [(rank, 2, 16384, number + 1) for number in range(CALLS)],
            )

    def test_calls_are_counted_before_the_recording_begins(self):
        for calls in self.calls(processes(2, "fixed"), TRACECP_RANGE="step").values():
            self.assertEqual((calls[0].sequence, calls[0].rank_count), (2, 2))

    def test_sends_and_receives_are_counted_apart(self):
        calls = self.calls(processes(2, "pipeline-fixed"))[0]
        self.assertEqual(
            [(c.peer, c.sequence) for c in calls[:4]], [(1, 1), (1, 1), (1, 2), (1, 2)]
        )

    def test_a_split_gives_its_key_and_not_the_parents_rank(self):
        ranks = self.calls(processes(2, "split-fixed"))
        members = {rank: {(c.rank, c.rank_count) for c in calls} for rank, calls in ranks.items()}
        self.assertEqual(members, {0: {(20, -1)}, 1: {(10, -1)}})

    def test_a_captured_call_has_no_number(self):
        self.assertEqual([c.sequence for c in self.calls(processes(2, "graph-fixed"))[0]], [1, 0])

    def test_ranks_in_one_process_are_not_counted_as_one(self):
        for mode, count in ("fixed", 2 * CALLS), ("one-thread", 40):
            (calls,) = self.calls(threads(2, mode)).values()
            # One rank may make its first call before the other is known. That one is rightly 1.
            self.assertEqual(len(calls), count)
            self.assertIn([c.sequence for c in calls if (c.rank, c.sequence) != (-1, 0)], ([], [1]))

    def test_an_old_nccl_gives_sizes_alone(self):
        calls = self.calls(processes(2, "fixed"), SIM_NCCL_VERSION="22105")[1]
        self.assertEqual({(c.communicator, c.bytes, c.sequence) for c in calls}, {(0, 16384, 0)})
