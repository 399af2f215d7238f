"""`tracecp doctor` on simulated machines, each with one fault."""

import os
import shutil
import tarfile
from pathlib import Path

from tests.cli.doctor import DoctorCase
from tests.support.paths import BUILD
from tests.support.tracing import capture

CUDA_HOME = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))


class Doctor(DoctorCase):
    def test_a_healthy_machine(self):
        self.assertEqual(self.examine(SIM_DEVICES="2"), 0, self.output)
        self.assert_said("device", "ok", "1: tracecp simulated GPU")
        for topic in "library", "driver", "runtime", "CUPTI", "libunwind", "libdw", "LD_PRELOAD":
            self.assert_said(topic, "ok")
        self.assert_said("known answer", "ok", "5 kernels of 20 ms")

    def test_each_assumption_has_a_line_with_what_was_seen(self):
        self.examine(SIM_SKEW_NS="0")
        self.assert_said("clock skew", "ok", "none seen")
        self.assert_said("graphs", "ok", "9 of a branching graph's 9 kernels")
        self.assert_said("pinned copies", "ok")
        self.assert_said("correlation", "ok", "2310 of 2310")
        self.assert_said("launch cost", "ok", "untraced")
        self.assert_said("runtime API", "skip", "make test-gpu")
        self.assertIn(self.said["NCCL's ranges"][0], ("ok", "skip"), self.output)

    def test_each_assumption_can_fail(self):
        for variable, value, topic, words in [
            ("SIM_SKEW_NS", "400000", "clock skew", "us seen"),
            ("SIM_IDS_NEED_CALL_RECORDS", "1", "correlation", "0 of 2310"),
            ("SIM_CUPTI_VERSION", "130000", "CUPTI defect", "can crash in a flush"),
            ("SIM_UNKNOWN_DEVICE", "1", "CUPTI support", "does not support device 0"),
            ("SIM_MPS", "1", "MPS", "cooperative"),
        ]:
            with self.subTest(variable):
                self.examine(TRACECP_CUPTI_CALL_RECORDS="1", **{variable: value})
                self.assert_said(topic, "warn", words)

    def test_the_archive_has_the_lines_and_recordings_and_no_environment(self):
        self.examine(A_SECRET="the value of a secret")
        with tarfile.open(self.folder / "tracecp-doctor.tar.gz") as archive:
            files = {
                m.name.split("/")[-1]: archive.extractfile(m).read() for m in archive if m.isfile()
            }
        self.assertIn(files.pop("doctor.txt").decode(), self.output)
        self.assertIn("known-answer.tracecp", files)
        for name, content in files.items():
            self.assertTrue(content.startswith(b"\x89tracecp"), name)
            self.assertNotIn(b"a secret", content)

    def test_the_users_choice_of_what_to_trace_does_not_apply(self):
        self.assertEqual(self.examine(TRACECP_RANGE="step", TRACECP_DELAY="600"), 0, self.output)

    def test_no_gpu(self):
        self.assertEqual(self.examine(SIM_DEVICES="0"), 1)
        self.assert_said("driver", "FAIL", "(100)", "->")
        self.assert_said("known answer", "skip")

    def test_the_toolkits_stub_in_place_of_the_driver(self):
        stub = next(CUDA_HOME.glob("lib*/stubs/libcuda.so"), None)
        if not stub:
            self.skipTest("this toolkit has no stub of the driver")
        folder = self.scratch()
        (folder / "libcuda.so.1").symlink_to(stub)
        self.assertEqual(self.examine(device=False, LD_LIBRARY_PATH=str(folder)), 1)
        self.assert_said("driver", "FAIL", str(folder), "LD_LIBRARY_PATH")

    def test_a_driver_that_does_not_load(self):
        folder = self.scratch()
        (folder / "libcuda.so.1").write_text("not a library")
        self.assertEqual(self.examine(device=False, LD_LIBRARY_PATH=str(folder)), 1)
        self.assert_said("driver", "FAIL", "libcuda.so.1", "Install NVIDIA's driver")

    def test_no_cupti(self):
        self.assertEqual(self.examine(SIM_CUPTI="none"), 1)
        self.assert_said("CUPTI", "warn", "TRACECP_CUPTI")
        self.assert_said("known answer", "FAIL")

    def test_a_driver_that_ignores_a_variable_set_late(self):
        self.assertEqual(self.examine(SIM_INJECTION="exec"), 0, self.output)
        self.assert_said("known answer", "ok")
        self.assert_said("LD_PRELOAD", "warn", "Use 'tracecp run'")

    def test_the_known_answer_can_fail(self):
        for variable, value, words in [
            ("SIM_INJECTION", "0", "nothing was recorded"),
            ("SIM_DROP_EVERY", "3", "of 5 kernels"),
            ("SIM_BAD_TIMES_EVERY", "1", "shorter than it ran"),
            ("SIM_SKEW_NS", "2000000000", "1 ms apart"),
        ]:
            with self.subTest(variable):
                self.assertEqual(self.examine(**{variable: value}), 1, self.output)
                self.assert_said("known answer", "FAIL", words)

    def test_an_output_folder_that_cannot_be_made(self):
        self.assertEqual(self.examine(TRACECP_OUTPUT="/dev/null/out"), 1)
        self.assert_said("output", "FAIL", "/dev/null/out", "TRACECP_OUTPUT")

    def test_another_tool(self):
        self.examine(NVTX_INJECTION64_PATH="/opt/\x1b[2Jother.so")
        self.assert_said("other tools", "warn", "/opt/\\x1b[2Jother.so")

    def test_an_unknown_argument_is_refused(self):
        done = self.tracecp("doctor", "--all")
        self.assertEqual((done.returncode, done.stdout), (2, ""))
        self.assertIn("--all", done.stderr)

    def test_nvidias_assembler_accepts_the_kernel(self):
        ptx = self.scratch() / "spin.ptx"
        ptx.write_text(capture([BUILD / "tests/cli/doctor_probe"]).stdout)
        ptxas = shutil.which("ptxas", path=CUDA_HOME / "bin") or "ptxas"
        for gpu in "sm_75", "sm_90":
            done = capture([ptxas, "-v", "-arch", gpu, ptx, "-o", ptx.with_suffix(".cubin")])
            self.assertEqual(done.returncode, 0, done.stderr)
            self.assertIn(f"entry function 'spin_ns' for '{gpu}'", done.stderr)
