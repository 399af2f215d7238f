"""PyTorch's traces say which collective each of NCCL's kernels runs."""

from .builders import Kineto
from .support import ImporterTest, pick


def arguments(name, group, ranks, elements=(8, 8), **more):
    return {
        "Collective name": name,
        "Process Group Name": group,
        "Process Group Ranks": str(ranks),
        "Group size": len(ranks),
        "In msg nelems": elements[0],
        "Out msg nelems": elements[1],
        "dtype": "BFloat16",
        **more,
    }


class CollectiveTest(ImporterTest):
    def collectives(self, rank, *described):
        trace = Kineto(distributedInfo={"rank": rank, "world_size": 8})
        for i, more in enumerate(described):
            trace.operator("record_param_comms", 10 * i, 10 * i + 6, **more)
            trace.launch("ncclDevKernel_Generic", 10 * i, (10 * i + 5, 10 * i + 9), **more)
        return self.load(trace.write(self.scratch() / "trace.json"))["collectives"]

    def test_fields(self):
        found = self.collectives(
            5,
            arguments("_allgather_base", "3", [1, 5, 7], (10, 30), Seq=12),
            arguments("send", "3", [1, 5, 7], Seq=4, dtype="Float", **{"Dst Rank": 7}),
            {"Collective name": "allreduce"},
        )
        self.assertEqual(
            pick(found, "name", "sequence", "bytes", "rank", "peer", "rank_count"),
            [
                ("_allgather_base", 13, 60, 5, -1, 3),
                ("send", 0, 32, 5, 7, 3),
                ("allreduce", 0, -1, 5, -1, -1),
            ],
        )
        self.assertEqual(found[2]["communicator"], 0)

    def test_a_group_has_one_identity_on_all_its_ranks(self):
        groups = [("1", [0, 1]), ("2", [0, 1]), ("1", [0, 2])]
        described = [arguments("allreduce", *group) for group in groups]
        first = pick(self.collectives(0, *described), "communicator")
        second = pick(self.collectives(1, *described[::-1]), "communicator")
        self.assertEqual((first, len(set(first))), (second[::-1], 3))

    def test_a_kernel_with_no_description_serves_the_calls_before_it(self):
        trace = Kineto()
        for at, name, thread in (0, "lost", 1), (20, "send", 1), (22, "else", 2), (24, "recv", 1):
            described = arguments(name, "0", [0, 1])
            trace.operator("record_param_comms", at, at + 1, thread=thread, **described)
        trace.operator("record_param_comms", 26, 27, thread=1, **arguments("wait", "0", [0, 1]))
        trace.launch("gemm", 10, (15, 20), thread=1)
        both = trace.launch("ncclDevKernel_SendRecv", 30, (35, 40), thread=1)["args"]["correlation"]
        trace.launch("ncclDevKernel_SendRecv", 40, (45, 50), thread=1)
        found = self.load(trace.write(self.scratch() / "trace.json"))["collectives"]
        self.assertEqual(pick(found, "name", "correlation"), [("send", both), ("recv", both)])
