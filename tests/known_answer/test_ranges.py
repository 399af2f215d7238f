"""NVTX ranges, and each way of choosing what to trace."""

import unittest

from tests.known_answer import harness
from tests.known_answer.harness import MS, Site
from tests.known_answer.invariants import check_report
from tests.support.paths import ON_GPU, TRACECP

PHASE = ("tests/programs/scenarios/ranges.c", "phase", "explicit_sync", "cudaDeviceSynchronize")
# The first phase includes starting CUDA, which can take seconds on a GPU.
PHASE_SECONDS = 10 if ON_GPU else 1
STEPS = {"produce_spin_ns": 3, "work_spin_ns": 5, "consume_spin_ns": 7}


class Nvtx(harness.TestCase):
    def test_ranges(self):
        for variant in ("shared", "static"):
            with self.subTest(variant):
                report = self.run_scenario("nvtx_ranges", variant).report
                self.check_nesting(report)
                self.check_other_forms(report)

    def check_nesting(self, report):
        parent, child, grandchild = (
            self.operation(report, name) for name in ("parent", "child", "grandchild")
        )
        self.assertEqual(parent["self_ns"], parent["total_ns"] - child["total_ns"])
        self.assertEqual(child["self_ns"], child["total_ns"] - grandchild["total_ns"])
        self.assertEqual(grandchild["self_ns"], grandchild["total_ns"])
        for span, least in ((parent, 20 * MS), (child, 20 * MS), (grandchild, 10 * MS)):
            self.assertGreaterEqual(span["self_ns"], least)

        # The calls inside a range are its children.
        reply = self.operation(report, "reply")
        self.assertGreater(reply["total_ns"] - reply["self_ns"], 15 * MS)

    def check_other_forms(self, report):
        self.assertEqual(self.operation(report, "set-up")["count"], 1)
        request = self.operation(report, "request")
        self.assertIsNone(request["self_ns"])
        self.assertGreaterEqual(request["total_ns"], self.operation(report, "parent")["total_ns"])
        self.assertEqual([o["count"] for o in report["operations"] if "decode" in o["name"]], [3])
        hosts = {
            s["resource"] for s in report["critical_path"]["segments"] if s["category"] == "host"
        }
        self.assertEqual(len(hosts), 1)
        self.assertIn("trainer", hosts.pop())


class ChoosingWhatToTrace(harness.TestCase):
    def assert_traces(self, kernels, scenario, variant="shared", **settings):
        ends_early = "consume_spin_ns" not in kernels
        env = {**settings, "AWAIT_REPORT": "1"} if ends_early else settings
        run = self.run_scenario(scenario, variant, env)
        self.assertEqual(run.stdout, "report written\n" if ends_early else "")
        report = run.report
        counts = {o["name"].split("(")[0]: o["count"] for o in report["operations"]}
        traced = {name: count for name, count in counts.items() if name in STEPS}
        self.assertEqual(traced, {name: STEPS[name] for name in kernels})
        self.assert_finding(report, Site(*PHASE, "phase", sum(traced.values()), None))

    def test_everything_by_default(self):
        self.assert_traces(STEPS, "marked_phases")

    @unittest.skipUnless(TRACECP.exists(), "the tracecp command is not built")
    def test_range_chosen_afterwards_leaves_out_the_other_syncs(self):
        report = self.report_of(self.run_scenario("marked_phases").output, "--range", "steady")
        check_report(self, report)
        self.assert_finding(report, Site(*PHASE, "phase", 5, "work_spin_ns"))

    def test_between_profiler_start_and_stop(self):
        for variant in ("shared", "static"):
            with self.subTest(variant):
                self.assert_traces(
                    ["work_spin_ns"], "marked_phases", variant, TRACECP_CAPTURE="profiler"
                )

    def test_named_range(self):
        for variant in ("shared", "static"):
            with self.subTest(variant):
                self.assert_traces(
                    ["work_spin_ns"], "marked_phases", variant, TRACECP_RANGE="steady"
                )

    def assert_traces_in_time(self, kernels, **phases):
        settings = {name: f"{count * PHASE_SECONDS:g}" for name, count in phases.items()}
        self.assert_traces(kernels, "timed_phases", PHASE_SECONDS=str(PHASE_SECONDS), **settings)

    def test_delay(self):
        self.assert_traces_in_time(["work_spin_ns", "consume_spin_ns"], TRACECP_DELAY=0.7)

    def test_duration(self):
        self.assert_traces_in_time(["produce_spin_ns"], TRACECP_DURATION=0.7)

    def test_delay_and_duration(self):
        self.assert_traces_in_time(["work_spin_ns"], TRACECP_DELAY=0.7, TRACECP_DURATION=1)
