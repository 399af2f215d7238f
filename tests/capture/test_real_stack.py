"""What real CUPTI, NVTX and NCCL are known to do, played by the simulator's switches."""

import ctypes.util
import os
import shutil
import sys
from pathlib import Path

from tests.capture import recording as rec
from tests.capture import releases
from tests.capture.harness import AWKWARD, BOTH_WAYS, WHOLE, TestCase, notices
from tests.known_answer.harness import EXAMPLES
from tests.sim import log
from tests.support.paths import BUILD
from tests.support.tracing import capture

CUDA_12_0 = {"SIM_CUPTI": "12", "SIM_CUPTI_VERSION": "19"}
CUDA_13_0 = {"SIM_CUPTI_VERSION": "130000"}
USES_CUDA = "import ctypes; d = ctypes.CDLL('libcuda.so.1'); d.cuInit(0); d.cuCtxSynchronize_v2(0)"


class Payloads(TestCase):
    def test_ranges_end_through_the_extension_and_keep_what_nccl_says(self):
        run = self.trace(AWKWARD, "payload_ranges")
        recording = self.recording(run)
        named = "named by its payload"
        self.assertEqual(
            [(r.type, r.name) for r in recording.ranges],
            [(4, "ncclCommInitRank"), (5, None), (4, named), (5, None), (6, named), (7, None)],
        )
        (told,) = recording.collectives
        self.assertEqual(
            (told.time_ns, told.communicator, told.rank, told.rank_count, told.bytes, told.peer),
            (recording.ranges[1].time_ns, 0xFEEDC0FFEE, 3, 8, -1, -1),
        )
        self.assertNotIn("ranges_left_open", notices(run.report))

    def test_range_left_open_is_named(self):
        left_open = notices(self.trace(AWKWARD, "payload_ranges", "forgotten").report)[
            "ranges_left_open"
        ]
        self.assertEqual((left_open["count"], "'forgotten'" in left_open["text"]), (1, True))

    def test_nccls_own_library(self):
        nccl = next(releases.TOOLKIT.glob("lib*/libnccl.so.2"), None) or ctypes.util.find_library(
            "nccl"
        )
        if not nccl:
            self.skipTest("NCCL is not installed")
        if os.path.isabs(nccl):  # under its own name the simulator would swap it
            (alias := self.scratch() / "real.so").symlink_to(nccl)
            nccl = alias
        code = f"""if True:
            import ctypes
            ctypes.CDLL("libcudart.so.13").cudaFree(None)
            nccl, size = ctypes.CDLL({str(nccl)!r}), ctypes.c_size_t
            print(nccl.ncclAllReduce(None, None, size(1000), 7, 0, None, None))
            print(nccl.ncclSend(None, size(10), 8, 5, None, None))
        """
        run = self.unharmed(sys.executable, "-c", code)
        recording = self.recording(run)
        pushes = [
            r for r in recording.ranges if r.type == 4 and r.name in ("ncclAllReduce", "ncclSend")
        ]
        self.assertEqual(
            [(c.time_ns, c.communicator, c.bytes, c.peer) for c in recording.collectives],
            [(pushes[0].time_ns, 0, 4000, -1), (pushes[1].time_ns, 0, 80, 5)],
        )
        self.assertEqual({r.domain for r in pushes}, {"NCCL"})
        self.assertNotIn("ranges_left_open", notices(run.report))


class Clock(TestCase):
    def test_no_clock_is_registered_so_no_kernel_loses_its_times(self):
        recording = self.record(AWKWARD, "launches", "20", env={"SIM_CLOCK_BUG_EVERY": "2"})
        self.assertEqual([bool(kernel.start_ns) for kernel in recording.kernels], [True] * 20)

    def test_times_follow_a_clock_that_drifts_from_ours(self):
        run = self.trace(
            EXAMPLES / "hidden_kernel", env={"SIM_SKEW_NS": "0", "SIM_CLOCK_PPM": "20000"}
        )
        truth = {
            kernel["correlation"]: kernel["start_ns"] for kernel in log.read(run.sim_log).kernels
        }
        kernels = self.recording(run).kernels
        errors = sorted(abs(kernel.start_ns - truth[kernel.correlation]) for kernel in kernels)
        # Uncorrected, the middle kernel would be off by 2% of the time until then.
        uncorrected = (
            sorted(truth.values())[len(truth) // 2] - self.recording(run).header.start_ns
        ) // 50
        self.assertLess(errors[len(errors) // 2], uncorrected // 2)


class LostWork(TestCase):
    def run_example(self, every):
        return self.trace(EXAMPLES / "device_sync", "bad", env={"SIM_BAD_TIMES_EVERY": str(every)})

    def test_much_of_it_withholds_every_gain_and_the_verdict(self):
        for every in (1, 2, 10):
            with self.subTest(every):
                run = self.run_example(every)
                report = run.report
                self.assertEqual((report["complete"], report["joint_gain_ns"]), (False, None))
                self.assertEqual({finding["gain_ns"] for finding in report["findings"]}, {None})
                self.assertIn("No verdict", run.stderr)
                self.assertIn("its times were lost", " ".join(run.stderr.split()))
                self.assertEqual(self.tracecp("check", run.output).returncode, 2)

    def test_half_written_record_counts_as_a_loss(self):
        run = self.trace(AWKWARD, "launches", "50", env={"SIM_HALF_WRITTEN_AT": "49"})
        self.assertFalse(run.report["complete"])
        self.assertIn("device_records_dropped", notices(run.report))


class Reasons(TestCase):
    def test_refusal_is_passed_on_with_its_name_and_cause(self):
        for code, words in [
            ("2", "_INVALID_DEVICE.*too new or too old"),
            ("42", "_CMP_DEVICE.*CMP cards"),
        ]:
            run = self.unharmed(AWKWARD, "launches", "2", env={"SIM_CUPTI_REFUSES": code})
            self.assertRegex(notices(run.report)["no_device_activity"]["text"], words)
            self.assertNotIn("driver as new", run.stderr)

    def test_warning_is_passed_on(self):
        report = self.trace(AWKWARD, "launches", "5", env={"SIM_WARNING_AFTER": "2"}).report
        self.assertRegex(
            notices(report)["cupti_warning"]["text"], "_OUT_OF_MEMORY.*simulated shortage"
        )
        self.assertTrue(report["complete"])

    def test_silence_from_the_start_names_the_version_and_the_gpu(self):
        recording = self.record(AWKWARD, "launches", "50", env={"SIM_UNKNOWN_DEVICE": "1"})
        self.assertRegex(
            recording.warnings, r"version 13\d+.* no kernel on tracecp simulated GPU.*older"
        )

    def test_evidence_is_not_gpu_without_a_sign_of_one(self):
        run = self.trace(AWKWARD, "launches", "5", env={"SIM_NO_DEVICE_RECORDS": "1"})
        self.assertEqual(run.report["evidence"], "unknown-device")
        self.assertIn("(unknown device)", run.stderr)


class Releases(TestCase):
    def test_overhead_lands_on_its_thread_before_12_4(self):
        recording = self.record(AWKWARD, "launches", "2", env=CUDA_12_0)
        loading = [span.thread for span in recording.spans if "loading" in span.name]
        self.assertEqual(set(loading), {recording.launches[0].thread})

    def test_graph_built_before_the_range_keeps_its_kernels_before_12_2(self):
        variables = {**CUDA_12_0, "TRACECP_CAPTURE": "profiler"}
        recording = self.record(AWKWARD, "graph_built_before_the_range", env=variables)
        self.assertEqual(len(recording.kernels), 4)

    def test_13_0_is_flushed_only_at_the_end_and_never_switched_off(self):
        run = self.trace(AWKWARD, "phases", env={**CUDA_13_0, "TRACECP_RANGE": "step"})
        self.assertEqual((run.status, run.report["counts"]["kernels"]), (0, 12), run.stderr)
        self.assertIn("13.0 Update 1", notices(run.report)["cupti_defect"]["text"])
        self.assertEqual(self.trace(EXAMPLES / "hidden_kernel", env=CUDA_13_0).status, 0)

    def test_green_context_has_its_device_from_13_2(self):
        variables = {"SIM_CUPTI_VERSION": "130200", "SIM_GREEN_CONTEXTS": "1"}
        recording = self.record(AWKWARD, "launches", "2", env=variables)
        self.assertEqual(
            [(c.context, c.device) for c in recording.contexts], [(recording.kernels[0].context, 0)]
        )

    def test_devices_are_not_dumped_before_the_driver_has_started(self):
        run = self.trace(AWKWARD, "launches", "2", env={"SIM_EARLY_DUMP_IS_EMPTY": "1"})
        self.assertEqual(run.report["run"]["devices"], ["tracecp simulated GPU"])

    def test_records_of_calls_can_be_switched(self):
        for setting, has_ids in (("1", True), ("0", False)):
            variables = {"SIM_IDS_NEED_CALL_RECORDS": "1", "TRACECP_CUPTI_CALL_RECORDS": setting}
            recording = self.record(AWKWARD, "launches", "2", env=variables)
            self.assertEqual({bool(kernel.correlation) for kernel in recording.kernels}, {has_ids})

    def test_records_of_calls_are_on_before_cupti_13(self):
        variables = {"SIM_IDS_NEED_CALL_RECORDS": "1", **CUDA_12_0}
        recording = self.record(AWKWARD, "launches", "2", env=variables)
        self.assertEqual([bool(kernel.correlation) for kernel in recording.kernels], [True, True])


class Graphs(TestCase):
    def test_nothing_is_flushed_during_a_capture(self):
        self.assertEqual(self.record(AWKWARD, "long_capture").header.flags, WHOLE)

    def test_cost_of_tracing_nodes_is_admitted_and_can_be_avoided(self):
        slow = {"SIM_LAUNCH_NS": "5000000"}
        by_node = self.trace(AWKWARD, "launches_graphs", env=slow)
        self.assertIn("TRACECP_GRAPHS=whole", by_node.stderr)
        whole = self.trace(AWKWARD, "launches_graphs", env={**slow, "TRACECP_GRAPHS": "whole"})
        self.assertEqual([op.kind for op in self.recording(whole).ops], [rec.GRAPH] * 20)
        self.assertNotIn("graph_tracing_cost", notices(whole.report))


class FindingCupti(TestCase):
    def place_cupti(self, folder, major=13):
        folder.mkdir(parents=True)
        return Path(shutil.copy(BUILD / "sim" / f"libcupti.so.{major}", folder))

    def chosen_for(self, python, **variables):
        """The copy of CUPTI that a Python program which starts CUDA ends up with."""
        code = (
            USES_CUDA
            + "; print(*{l.split()[-1] for l in open('/proc/self/maps') if 'libcupti' in l})"
        )
        return Path(self.trace(python, "-c", code, env=variables).stdout.strip())

    def test_python_environment_that_is_not_activated(self):
        for packages in ("site-packages/nvidia/cu13", "dist-packages/nvidia/cuda_cupti"):
            prefix = self.scratch().resolve()
            (prefix / "bin").mkdir()
            (prefix / "bin" / "python").symlink_to(sys.executable)
            own = self.place_cupti(prefix / "lib" / "python3.99" / packages / "lib")
            self.assertEqual(self.chosen_for(prefix / "bin" / "python", VIRTUAL_ENV=""), own)

    def test_conda_comes_before_the_loaders_path(self):
        prefix = self.scratch().resolve()
        own = self.place_cupti(prefix / "lib")
        variables = {"CONDA_PREFIX": str(prefix), "SIM_LOG": ""}
        self.assertEqual(self.chosen_for(sys.executable, **variables), own)

    def test_gpu_before_turing_gets_that_of_cuda_12(self):
        for pci_id, versions in (("0x1db6", range(19, 29)), ("0x2330", range(130000, 140000))):
            folder = "/sys/bus/pci/drivers/nvidia/0000:00:04.0"
            mounts = self.with_mounts(
                f"mount -t tmpfs none /sys/bus; mkdir -p {folder}; echo {pci_id} >{folder}/device"
            )
            recording = self.record(*mounts, BOTH_WAYS[1], "launches", "2")
            self.assertIn(recording.header.cupti_version, versions)

    def test_library_that_loses_its_own_copy_to_ours_is_told_of(self):
        folder = self.scratch().resolve()
        own = self.place_cupti(folder / "own")
        (folder / "empty.c").write_text("")
        link = [
            "-shared",
            "empty.c",
            "-Wl,--no-as-needed,--disable-new-dtags,-rpath,$ORIGIN/own",
            own,
        ]
        capture([*os.environ.get("CC", "cc").split(), *link, "-o", "user.so"], cwd=folder)
        command = [sys.executable, "-c", f"{USES_CUDA}; ctypes.CDLL('{folder}/user.so')"]
        self.assertRegex(
            self.trace(*command).stderr, r"user.so got the CUPTI .*TRACECP_CUPTI=\S+/own/"
        )
        self.assertNotIn(
            "got the CUPTI", self.trace(*command, env={"TRACECP_CUPTI": str(own)}).stderr
        )
