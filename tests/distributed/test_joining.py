"""Small jobs whose figures can be worked out by hand, and modelled ones cut or spoilt."""

import os
from dataclasses import replace

from tests.distributed.model import programs
from tests.distributed.model.cases import CASES, Case, host
from tests.distributed.model.traces import Recording
from tests.importers.builders import Kineto
from tests.support.tracing import TestCase

US = 1000
STEPS = 8
NCCL = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"


def trace_of(
    rank, size=4, pause=None, kernels=None, name=NCCL, elements=250_000, period=5000, overlaps=False
):
    """Each step computes, and then all-reduces until 100 us before its end.

    The transfer takes 200 us; with `overlaps`, the collective's first 50 us are beside a kernel.
    Rank 1 comes last, after `pause` (a Python function) or after `kernels`.
    """
    trace = Kineto(distributedInfo={"rank": rank, "world_size": size})
    for step in range(STEPS):
        now = start = 1000 + step * period
        end = start + period
        trace.range(f"ProfilerStep#{step}", start, end)
        if pause and rank == 1:
            trace.function("train.py(7): tidy", now + 1, now + 3689)
            trace.function(pause, now + 2, now + 3688)
            now += 3690
        launched, now = now, now + 10
        for length in kernels if kernels and rank == 1 else [1000]:
            trace.launch("gemm", launched + 2, (now, now + length))
            launched, now = launched + 10, now + length
        described = {"Process Group Name": "0", "Group size": size, "Seq": step, "dtype": "Float"}
        described |= {"Collective name": "allreduce", "In msg nelems": elements}
        described = described if name == NCCL else {}
        trace.launch(name, launched + 2, (now, end - 100), **described)
        if overlaps:
            trace.launch("beside", launched + 12, (now, now + 50), stream=9)
        trace.call("cudaDeviceSynchronize", launched + 20, end - 95)
    return trace


def notices(document):
    return {notice["code"]: notice["text"] for notice in document["notices"]}


class ByHand(TestCase):
    def write(self, traces):
        folder = self.scratch()
        for number, trace in enumerate(traces):
            trace.write(folder / f"{number}.json")
        return folder

    def job(self, **options):
        return self.report_of(self.write(trace_of(rank, **options) for rank in range(4)))["job"]

    def test_transfer_imbalance_overlap_and_bandwidth(self):
        job = self.job(kernels=[4690], overlaps=True)
        (kind,) = job["collectives"]["kinds"]
        waited = STEPS * 3690 * US * 3 // 4
        self.assertEqual(
            (job["transfer_ns"], job["imbalance_ns"], job["overlap_ns"]),
            (STEPS * 200 * US, waited, STEPS * 50 * US),
        )
        self.assertEqual(
            (kind["communicator"], kind["bytes"], kind["bytes_per_second"]),
            ("ranks 0-3", STEPS * 10**6, 5 * 10**9),
        )
        self.assertEqual(kind["bus_bytes_per_second"], 7_500_000_000)

    def test_what_the_late_rank_does(self):
        for cause, options in {
            "host_code": {"pause": "train.py(20): save"},
            "gc": {"pause": "<built-in function collect>"},
            "slower_kernels": {"kernels": [4690]},
            "more_work": {"kernels": [938] * 5},
        }.items():
            with self.subTest(cause):
                late = self.job(**options)["lateness"][0]
                self.assertEqual((late["kind"], late["rank"], late["cause"]), ("always", 1, cause))
                self.assertAlmostEqual(late["excess_ns"], 3690 * US, delta=10 * US)

    def test_the_user_can_name_a_collective(self):
        folder = self.write(trace_of(rank, kernels=[4690], name="my_sum") for rank in range(4))
        self.assertIn("ranks_not_joined", notices(self.report_of(folder)))
        told = {**os.environ, "TRACECP_COLLECTIVES": "my_sum"}
        self.assertIn("rank 1 is late", self.tracecp("report", folder, env=told).stdout)

    def assert_falls_back(self, folder, code, text):
        document = self.report_of(folder)
        self.assertIn(text, notices(document)[code])
        self.assertEqual({finding["job_gain_ns"] for finding in document["findings"]}, {None})
        screen = self.tracecp("report", folder, "--format=summary").stdout
        self.assertIn(text, " ".join(screen.split()))
        return document

    def test_a_damaged_rank_is_named_and_the_late_one_still_is(self):
        folder = self.write(trace_of(rank, kernels=[4690]) for rank in range(4))
        (folder / "3.json").write_text('{"traceEvents": [{"ph": oops')
        document = self.assert_falls_back(folder, "ranks_missing", "no collectives of rank 3")
        self.assertEqual(document["straggler"]["rank"], 1)

    def test_a_rank_with_other_sizes_is_left_out(self):
        folder = self.write(trace_of(rank, elements=10 + (rank == 2)) for rank in range(4))
        self.assert_falls_back(folder, "ranks_missing", "collectives of rank 2 match none")

    def test_ranks_of_different_runs_are_not_joined(self):
        for name in NCCL, "ncclKernel_AllReduce":
            with self.subTest(name):
                traces = (trace_of(r, 2, name=name, period=5000 + 4000 * r) for r in range(2))
                self.assert_falls_back(self.write(traces), "ranks_not_joined", "were not joined")


class Modelled(TestCase):
    def write(self, case):
        folder = self.scratch()
        case.write(folder)
        return folder

    def test_parts_change_no_gain(self):
        for name in "slower-kernels", "moving", "pipeline":
            folder = self.write(replace(CASES[name], steps=60))
            whole, cut = self.report_of(folder), self.report_of(folder, "--part-size", "500")
            with self.subTest(name):
                self.assertIn("analyzed_in_parts", notices(cut["processes"][0]))
                self.assertEqual(cut["job"]["collectives"], whole["job"]["collectives"])
                for ours, theirs in zip(figures(cut), figures(whole), strict=True):
                    self.assertAlmostEqual(ours, theirs, delta=whole["job"]["window_ns"] / 1000)

    def test_one_hosts_clock_tells_nameless_communicators_apart(self):
        case = Case(programs.tensor_and_data, 8, host(2), Recording(labels="none"))
        document = self.report_of(self.write(case))
        pairs = {kind["communicator"] for kind in document["job"]["collectives"]["kinds"]}
        self.assertIn("ranks 2, 3", pairs)
        self.assertEqual(document["straggler"]["rank"], 2)
        self.assertAlmostEqual(
            document["job"]["joint_gain_ns"],
            case.truth["joint_gain_ns"][0],
            delta=case.truth["window_ns"] / 100,
        )


def figures(document):
    job = document["job"]
    return [
        *(job[name] for name in ("window_ns", "floor_ns", "joint_gain_ns")),
        *(entry["job_gain_ns"] for entry in document["ranking"]),
        *(rank["on_path_ns"] for rank in job["critical_path"]["by_rank"]),
    ]
