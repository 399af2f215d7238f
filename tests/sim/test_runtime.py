"""The stand-ins as a program meets them."""

import ctypes
import os
import re
import shutil
import signal
import sys
from pathlib import Path

from tests.sim import harness
from tests.support import tracing
from tests.support.paths import BUILD, ROOT, SIMULATOR

REAL_LIBRARIES = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "lib64"


class Runtime(harness.TestCase):
    def test_copies_move_bytes_in_stream_order(self):
        for program in ("probe", "probe-static"):
            log = self.probe("bytes", program=harness.PROGRAMS / program).log
            self.assertEqual(len(log.memcpys), 10)

    def test_error_codes(self):
        failed = [call["status"] for call in self.probe("errors").log.calls() if call["status"]]
        self.assertEqual(failed, [1, 1, 1, 9, 9, 21, 13, 2, 1, 101, 400, 400, 600])

    def test_error_texts_are_the_real_runtimes(self):
        real = ctypes.CDLL(str(REAL_LIBRARIES / "libcudart.so.13"))
        ours = ctypes.CDLL(str(BUILD / "sim" / "libcudart.so.13"))
        source = (ROOT / "tests/sim/common/errors.c").read_text()
        codes = [int(code) for code in re.findall(r"\{(\d+),", source)]
        self.assertIn(600, codes)
        for function in ("cudaGetErrorName", "cudaGetErrorString"):
            theirs, mine = getattr(real, function), getattr(ours, function)
            theirs.restype = mine.restype = ctypes.c_char_p
            self.assertEqual(list(map(mine, codes)), list(map(theirs, codes)))

    def test_a_graph_runs_at_each_launch_and_not_at_capture(self):
        log = self.probe("graph").log
        self.assertEqual(len(log.kernels), 6)
        for launch in log.calls("cudaGraphLaunch"):
            first, side, main = log.operations_of(launch)
            self.assertEqual(side["start_ns"], first["end_ns"] + 1000)
            self.assertEqual(main["start_ns"], side["start_ns"])
            self.assertNotEqual(main["stream"], side["stream"])

    def test_batches_and_a_graph_built_node_by_node(self):
        operations = [(o["type"], o["bytes"]) for o in self.probe("rare_forms").log.operations]
        batches = [("memcpy", 3), ("memcpy", 5), ("prefetch", 3)]
        self.assertEqual(operations, [*batches, ("kernel", 0), ("memcpy", 7)])

    def test_entry_points_are_chosen_by_version_and_default_stream(self):
        names = [call["name"] for call in self.probe("entry_points").log.calls()]
        self.assertEqual(names[-2:], ["cuStreamSynchronize_ptsz", "cuCtxSynchronize"])

    def test_calls_fail_in_a_forked_child(self):
        calls = self.probe("fork").log.calls()
        in_child = [(c["name"], c["status"]) for c in calls if c["pid"] != calls[0]["pid"]]
        self.assertEqual(in_child, [("cudaMalloc", 3)])

    def test_calls_fail_after_teardown(self):
        self.assertEqual(self.probe("teardown").stdout, "after teardown: 4\n")

    def test_the_log_survives_a_kill(self):
        log = self.probe("killed", status=-signal.SIGKILL).log
        self.assertEqual((len(log.kernels), len(log.memcpys), len(log.memsets)), (12, 12, 12))
        self.assertEqual(log.calls()[-1]["name"], "cudaDeviceSynchronize")
        self.assertEqual(log.calls_seen_to_return(), log.calls()[:-1])

    def test_threads_are_clean_under_thread_sanitizer(self):
        program = harness.PROGRAMS / "probe-tsan"
        if "FATAL: ThreadSanitizer" in tracing.capture([program]).stderr:
            self.skipTest("ThreadSanitizer cannot run under this kernel")
        run = self.with_client(
            "threads",
            program=program,
            TRACECP_TEST_BUILD=BUILD / "sim-tsan",
            TSAN_OPTIONS="",
            SIM_FAST=1,
            QUIET=1,
        )
        self.assertEqual(run.stderr, "")
        self.assertEqual(len(run.log.kernels), 8000)

    def test_the_static_runtime_cannot_be_interposed(self):
        program = harness.PROGRAMS / "probe-static"
        self.assertNotIn("cuda", tracing.capture(["nm", "-D", program]).stdout)
        symbols = tracing.capture(["nm", program]).stdout
        self.assertIn(" cudaMemcpy\n", symbols)
        self.assertIn(" libcudart_static_", symbols)
        self.assertNotIn(" sim_", symbols)


class Launcher(harness.TestCase):
    def python(self, code, *arguments, **options):
        return self.probe("-c", code, *arguments, program=sys.executable, **options)

    def test_keeps_arguments_status_and_preload(self):
        script = 'printf "%s|" "$LD_PRELOAD" "$@"; exit 7'
        run = self.probe(
            "-c", script, "sh", "a b", "", program="sh", status=7, LD_PRELOAD="libm.so.6"
        )
        self.assertEqual(run.stdout, "libm.so.6|a b||")

    def test_children_share_the_log(self):
        log = self.probe("-c", '"$0" work & "$0" work; wait', harness.PROBE, program="sh").log
        pids = {kernel["pid"] for kernel in log.kernels}
        self.assertEqual([len(log.of_process(pid).kernels) for pid in pids], [12, 12])

    def test_swaps_a_full_path_but_not_a_copy_or_a_missing_file(self):
        code = "import ctypes, sys; ctypes.CDLL(sys.argv[1]); print(open('/proc/self/maps').read())"
        copy = shutil.copy(BUILD / "sim" / "libcudart.so.13", self.scratch())
        swapped = self.python(code, REAL_LIBRARIES / "libcudart.so.13").stdout
        self.assertIn("/sim/libcudart.so.13", swapped)
        self.assertIn(str(copy), self.python(code, copy).stdout)
        self.assertIn("OSError", self.python(code, "/nowhere/libcudart.so.13", status=1).stderr)

    def test_cuda_12_has_its_own_names_and_layout(self):
        code = """if True:
            import ctypes, struct
            runtime = ctypes.CDLL("libcudart.so.12")
            version, properties = ctypes.c_int(), ctypes.create_string_buffer(1032)
            runtime.cudaRuntimeGetVersion(ctypes.byref(version))
            runtime.cudaGetDeviceProperties_v2(properties, 0)
            multiprocessors = struct.unpack_from("i", properties, 388)[0]
            print(version.value, multiprocessors, hasattr(runtime, "__cudaLaunchKernel"))
        """
        self.assertEqual(self.python(code).stdout, "12090 108 False\n")

    def test_a_missing_function_says_so(self):
        run = self.python("import ctypes; print(ctypes.CDLL('libcuda.so.1').cuTexRefCreate())")
        self.assertEqual(
            (run.stdout, run.stderr), ("801\n", "sim: cuTexRefCreate is not simulated\n")
        )

    def test_needs_a_program(self):
        done = tracing.capture([SIMULATOR])
        self.assertEqual((done.returncode, done.stderr[:6]), (2, "usage:"))
