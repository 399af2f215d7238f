"""What goes into the recording, through wrappers and through callbacks alone."""

import socket

from tests.capture import recording as rec
from tests.capture.harness import AWKWARD, BOTH_WAYS, PROGRAMS, WHOLE, TestCase
from tests.sim import log
from tests.support.paths import BUILD

SIMULATED = "tracecp simulated GPU"


class Calls(TestCase):
    def test_each_call_is_one_record_that_joins_its_device_work(self):
        for program in BOTH_WAYS:
            for cupti in ("11.8", "12", "13"):
                with self.subTest(program=program.name, cupti=cupti):
                    run = self.trace(program, "arguments", env={"SIM_CUPTI": cupti})
                    recording, truth = self.recording(run), log.read(run.sim_log)
                    calls = [call for call in recording.calls() if call.name.startswith("cuda")]
                    expected = truth.calls(*{call.name for call in calls})
                    self.assertEqual(len(calls), 9)
                    self.assertEqual(
                        [(call.name, call.correlation) for call in calls],
                        [(call["name"], call["correlation"]) for call in expected],
                    )
                    self.assertEqual(
                        sorted(op.runtime_correlation or op.correlation for op in recording.ops),
                        [op["correlation"] for op in truth.operations],
                    )
                    self.assertEqual(recording.header.flags, WHOLE)

    def test_arguments(self):
        for program, cupti in ((AWKWARD, "none"), *((p, "13") for p in BOTH_WAYS)):
            with self.subTest(program=program.name, cupti=cupti):
                run = self.trace(program, "arguments", env={"SIM_CUPTI": cupti})
                stream, event = map(int, run.stdout.split())
                seen = {
                    call.name: (call.stream if call.flags & rec.HAS_STREAM else None, call.argument)
                    for call in self.recording(run).calls()
                }
                self.assertEqual(seen["cudaStreamCreateWithFlags"], (stream, 1))
                self.assertEqual(seen["cudaEventCreateWithFlags"], (None, event))
                self.assertEqual(seen["cudaLaunchKernel"], (stream, 0))
                self.assertEqual(seen["cudaMemcpy2DAsync"], (stream, 1 << 32 | 12))
                self.assertEqual(seen["cudaEventRecord"], (stream, event))
                self.assertEqual(seen["cudaStreamWaitEvent"], (2, event))
                self.assertEqual((seen["cudaMemcpy"][0], seen["cudaMemcpy"][1] % 2**32), (0, 5))

    def test_driver_call_is_a_child_and_only_the_outer_call_has_a_stack(self):
        recording = self.record(AWKWARD, "launches", "1")
        outer, inner = recording.all_calls[-2:]
        self.assertEqual((outer.name, inner.name), ("cudaDeviceSynchronize", "cuCtxSynchronize"))
        self.assertEqual((bool(outer.stack), inner.stack), (True, 0))
        self.assertTrue(inner.flags & rec.NESTED)
        self.assertTrue(outer.start_ns <= inner.start_ns <= inner.end_ns <= outer.end_ns)

    def test_first_call_is_recorded_and_is_start_up(self):
        for program in BOTH_WAYS:
            with self.subTest(program=program.name):
                recording = self.record(program, "launches", "3")
                self.assertEqual((len(recording.launches), len(recording.kernels)), (3, 3))
                first = recording.launches[0]
                spans = {(s.kind, s.name, s.start_ns) for s in recording.spans}
                self.assertIn((rec.STARTUP, "CUDA start-up", first.start_ns), spans)
                self.assertIn((rec.OVERHEAD, "tracecp: starting CUPTI"), {s[:2] for s in spans})

    def test_each_device_has_its_context(self):
        recording = self.record(AWKWARD, "second_device", env={"SIM_DEVICES": "2"})
        devices = {context.context: context.device for context in recording.contexts}
        self.assertEqual([devices[call.context] for call in recording.launches], [0, 1])
        self.assertEqual([device.name for device in recording.devices], 2 * [SIMULATED])

    def test_context_creation_in_a_call_that_is_not_recorded_is_start_up(self):
        variables = {"SIM_DEVICES": "2", "SIM_STARTUP_NS": "30000000"}
        for program in BOTH_WAYS:
            recording = self.record(program, "starts_inside_range", env=variables)
            launch = recording.launches[0]
            before_launch = {
                span.end_ns <= launch.start_ns
                for span in recording.spans
                if span.name == "context creation" and span.end_ns - span.start_ns >= 30_000_000
            }
            self.assertEqual(before_launch, {True, False})

    def test_any_call_that_creates_the_context_inside_a_range_is_start_up(self):
        for program in BOTH_WAYS:
            variables = {"SIM_STARTUP_NS": "200000000"}
            report = self.trace(program, "asks_first_inside_range", env=variables).report
            self.assertGreaterEqual(report["critical_path"]["by_category"]["startup"], 200_000_000)

    def test_cost_of_a_call_is_measured(self):
        run = self.trace(BOTH_WAYS[0], "launches", "1")
        self.assertGreater(run.report["call_cost_ns"], 0)
        self.assertEqual(run.report["call_cost_ns"], self.recording(run).header.call_cost_ns)

    def test_only_streams_in_the_capture_are_captured(self):
        for program in BOTH_WAYS:
            recording = self.record(program, "graph_with_branch")
            self.assertEqual(
                [bool(call.flags & rec.CAPTURED) for call in recording.launches],
                [True, False, True, False, False],
            )

    def test_host_functions_get_their_arguments_and_are_timed(self):
        run = self.unharmed(AWKWARD, "host_functions")
        self.assertEqual(run.stdout, "function\ncallback 1 0\n")
        recording = self.recording(run)
        self.assertEqual(
            [op.correlation for op in recording.ops if op.kind == rec.HOST_FUNCTION],
            [c.correlation for c in recording.calls("cudaLaunchHostFunc", "cudaStreamAddCallback")],
        )

    def test_nvtx(self):
        recording = self.recording(self.unharmed(AWKWARD, "nvtx_forms"))
        push, pop, start, end = 4, 5, 6, 7
        self.assertEqual(
            [(r.type, r.name, r.domain) for r in recording.ranges],
            [
                (push, "pushed early", None),
                (push, "registered é😀", "library"),
                (push, "wide", None),
                (pop, None, "library"),
                (pop, None, None),
                (start, None, None),
                (end, None, None),
                (start, "started early", None),
                (end, None, None),
                (pop, None, None),
            ],
        )
        self.assertEqual([t.name for t in recording.threads if t.by_user], ["named early"])

    def test_no_allocation_and_no_lock_for_a_call_even_if_malloc_calls_cuda(self):
        run = self.trace(PROGRAMS / "own_malloc", env={"SIM_FAST": "1", "SIM_LOG": ""})
        self.assertEqual(run.status, 0, run.stderr)
        at_start, allocations, locks = (int(line.split()[0]) for line in run.stdout.splitlines())
        self.assertGreater(at_start, 0)
        self.assertEqual(allocations, 0)
        self.assertLess(locks, 200, "40,000 calls; only a new chunk or stack takes one")


class RunInfo(TestCase):
    def test_header(self):
        variables = {"TRACECP_LABEL": "before", "RANK": "3", "SLURM_PROCID": "0"}
        recording = self.record(AWKWARD, "launches", "1", env=variables)
        header = recording.header
        self.assertEqual(
            (header.command, header.label, header.host, header.rank),
            (f"{AWKWARD} launches 1", "before", socket.gethostname(), 3),
        )
        self.assertEqual(recording.path.parent.name, f"awkward-rank3-{header.pid}")
        self.assertEqual((header.cuda_version // 1000, header.cupti_version // 10000), (13, 13))
        self.assertEqual(header.file_size, recording.path.stat().st_size)

    def test_dropped_records_are_counted(self):
        recording = self.record(AWKWARD, "launches", "100", env={"SIM_DROP_EVERY": "10"})
        self.assertEqual((len(recording.kernels), recording.header.dropped_device), (90, 10))


class FindingCupti(TestCase):
    def test_none_says_where_it_looked(self):
        variables = {"SIM_CUPTI": "none", "CUDA_HOME": "/no/such/toolkit"}
        run = self.unharmed(AWKWARD, "launches", "2", env=variables)
        recording = self.recording(run)
        self.assertEqual(
            (len(recording.launches), recording.header.flags), (2, rec.ENDED | rec.EXITED)
        )
        for text in (run.stderr, recording.warnings):
            self.assertRegex(text, "CUPTI was not found.*/no/such/toolkit")

    def test_static_runtime_without_it_is_told_why_nothing_is_traced(self):
        run = self.unharmed(BOTH_WAYS[1], "launches", "2", env={"SIM_CUPTI": "none"})
        self.assertRegex(run.stderr, "static runtime: CUPTI was not found")
        self.assertFalse(run.output.exists())

    def test_chosen_file_or_folder(self):
        folder = self.scratch() / "odd [name]"
        folder.mkdir()
        copy = folder / "libcupti-0123abcd.so.12"
        copy.write_bytes((BUILD / "sim" / "libcupti.so.12").read_bytes())
        for chosen in (copy, folder):
            recording = self.record(AWKWARD, "launches", "2", env={"TRACECP_CUPTI": str(chosen)})
            self.assertIn(recording.header.cupti_version, range(19, 29))
            self.assertEqual(len(recording.kernels), 2)

    def test_wrong_choice_is_named_and_nothing_else_is_tried(self):
        for chosen in ("/no/such/libcupti.so", "libc.so.6"):
            recording = self.record(AWKWARD, "launches", "2", env={"TRACECP_CUPTI": chosen})
            self.assertEqual(recording.kernels, [])
            self.assertIn(chosen, recording.warnings)
