"""The program behaves the same with and without the tracer."""

import os
import unittest

from tests.capture import recording as rec
from tests.capture.harness import (
    AWKWARD,
    BOTH_WAYS,
    FAST,
    PROGRAMS,
    QUIET,
    WHOLE,
    TestCase,
    recordings_in,
)
from tests.support.paths import LIBRARY, SIMULATOR, TRACECP
from tests.support.tracing import capture


class Processes(TestCase):
    def check(self, scenario, *arguments, kernels=None, status=0, env=None):
        for program in BOTH_WAYS:
            with self.subTest(program=program.name):
                run = self.unharmed(program, scenario, *arguments, status=status, env=env)
                recording = self.recording(run)
                self.assertEqual(recording.header.flags, WHOLE, recording.warnings)
                self.assertTrue((recording.path.parent / "report.json").exists(), run.stderr)
                if kernels is not None:
                    self.assertEqual(len(recording.launches), kernels)
                    self.assertEqual(len(recording.kernels), kernels)

    def test_error_codes_and_exit_status(self):
        self.check("errors", status=3)

    def test_children_leave_nothing(self):
        self.check("children", kernels=10)

    def test_fork_from_a_thread_while_another_is_in_cuda(self):
        self.check("fork_from_thread")

    def test_fork_in_the_middle_of_a_call(self):
        self.check("fork_inside_call", kernels=3)

    def test_exit_from_a_thread_while_others_are_in_cuda(self):
        self.check("exit_from_thread", status=5)

    def test_process_ends_with_its_last_thread(self):
        run = self.unharmed(AWKWARD, "main_thread_leaves")
        self.assertEqual(run.stdout, "worker done\nblocked at exit: 0 0\n")
        self.assertEqual((run.report["complete"], run.report["counts"]["kernels"]), (True, 3))

    def test_process_ends_with_its_last_thread_after_the_range(self):
        run = self.trace(BOTH_WAYS[1], "main_thread_leaves", env={"TRACECP_DURATION": "0.1"})
        self.assertEqual((run.status, run.stdout), (0, "worker done\nblocked at exit: 0 0\n"))

    def test_calls_from_exit_handlers(self):
        self.check("exit_handlers", kernels=5)

    def test_device_reset(self):
        self.check("device_reset", kernels=8)

    def test_racing_first_calls(self):
        self.check("racing_first_calls", kernels=1200)

    def test_thousands_of_short_threads(self):
        self.check("short_threads", "2000", kernels=2001, env=FAST)

    def test_small_stack(self):
        self.check("small_stack", kernels=200, status=6)

    def test_closed_and_reused_descriptors(self):
        self.check("closes_descriptors", kernels=1001, env=FAST)

    def test_relative_output_is_where_the_program_started(self):
        self.check("changes_directory_first", kernels=1, env={"TRACECP_OUTPUT": "a/b"})

    def test_own_signals(self):
        self.check("own_signals", kernels=2000)

    def test_summary_to_a_broken_pipe(self):
        self.check("nobody_reads_stderr", kernels=1)

    def test_errno(self):
        self.check("keeps_errno", kernels=1000, env=FAST)

    def test_child_forked_before_cuda_has_its_own_recording(self):
        run = self.unharmed(AWKWARD, "fork_before_cuda")
        self.assertCountEqual([len(r.kernels) for r in recordings_in(run.output)], [3, 5])

    def test_exec_does_not_overwrite_the_recording(self):
        run = self.unharmed(AWKWARD, "exec_self")
        self.assertCountEqual([len(r.launches) for r in recordings_in(run.output)], [5, 3])

    def test_process_that_does_not_use_cuda_leaves_and_prints_nothing(self):
        commands = [("ls",), ("bash", "-c", "echo $HOME"), *((p, "only_asks") for p in BOTH_WAYS)]
        for command in commands:
            run = self.unharmed(*command)
            self.assertEqual((run.stderr, run.output.exists()), ("", False))

    def test_programs_own_libunwind_is_left_as_it_was(self):
        run = self.unharmed(PROGRAMS / "own_libunwind")
        self.assertEqual(run.stdout, "by the tracer: 0\nby the program: 1\n")
        self.assertTrue(self.recording(run).calls("cudaDeviceSynchronize")[0].stack)

    def test_address_sanitizer(self):
        program = [PROGRAMS / "awkward-asan", "launches", "3"]
        run = self.trace(TRACECP, "run", "--", *program, preload=False)
        self.assertEqual((run.status, run.report["counts"]["kernels"]), (0, 3), run.stderr)
        run = self.trace(
            *program, env={"ASAN_OPTIONS": "verify_asan_link_order=0:intercept_tls_get_addr=0"}
        )
        self.assertEqual((run.status, run.report["counts"]["kernels"]), (0, 3), run.stderr)

    def test_threads_under_thread_sanitizer(self):
        options = "ignore_noninstrumented_modules=1 atexit_sleep_ms=0"
        variables = {**QUIET, "TSAN_OPTIONS": options}
        # Only the program may load it: the sanitizer has to be there from the start.
        program = [
            "env",
            f"LD_PRELOAD={PROGRAMS / 'libtracecp-tsan.so'}",
            PROGRAMS / "awkward-tsan",
        ]
        if "unexpected memory mapping" in self.trace(*program, preload=False, env=variables).stderr:
            self.skipTest("ThreadSanitizer does not run with this kernel's address randomization")
        for status, scenario, more in [
            (0, ["racing_first_calls"], {}),
            (0, ["racing_first_calls"], {"TRACECP_DURATION": "0.002"}),
            (0, ["racing_first_calls"], {"TRACECP_DELAY": "0.02", "TRACECP_MAX_SIZE": "256K"}),
            (0, ["names_ranges_while_polling"], {"TRACECP_KEEP": "0.1", "TRACECP_MAX_SIZE": "1M"}),
            (0, ["short_threads", "100"], {}),
            (0, ["fork_from_thread"], {}),
            (0, ["host_functions"], {}),
            (5, ["exit_from_thread"], {}),
        ]:
            with self.subTest(scenario=scenario, **more):
                run = self.trace(*program, *scenario, preload=False, env=variables | more)
                self.assertNotIn("ThreadSanitizer", run.stderr)
                self.assertEqual(run.status, status, run.stderr)
                self.assertTrue(self.recording(run).header.flags & rec.ENDED)


class OtherClients(TestCase):
    def assert_host_only_from_then_on(self, recording, cause):
        self.assertEqual(recording.header.flags, rec.ENDED | rec.DEVICE | rec.EXITED)
        self.assertRegex(recording.warnings, rf"From \d+\.\d+ s .* host-only: .*{cause}")

    def test_one_that_subscribed_first(self):
        run = self.unharmed(AWKWARD, "launches", "2", env={"SIM_PRIOR_SUBSCRIBER": "1"})
        recording = self.recording(run)
        self.assertEqual(
            (len(recording.launches), recording.header.flags), (2, rec.ENDED | rec.EXITED)
        )
        self.assertIn("another profiler", recording.warnings)

    def test_one_that_starts_later_gets_its_records_and_we_keep_ours(self):
        for subscribes in ([], ["subscribe"]):
            run = self.unharmed(PROGRAMS / "rival", "5", *subscribes)
            self.assertEqual(run.stdout, "7 kernels, 0 others\n")
            recording = self.recording(run)
            self.assertEqual((len(recording.launches), len(recording.kernels)), (13, 5))
            self.assert_host_only_from_then_on(recording, "another profiler")

    def test_one_that_started_before_cuda_is_not_displaced(self):
        recording = self.recording(self.unharmed(PROGRAMS / "rival", "0"))
        self.assertEqual(
            (len(recording.launches), recording.header.flags), (8, rec.ENDED | rec.EXITED)
        )

    def test_silent_displacement_is_noticed_at_exit(self):
        recording = self.record(AWKWARD, "launches", "50", env={"SIM_DISPLACE_AFTER": "10"})
        self.assert_host_only_from_then_on(recording, "another profiler")

    def test_silent_displacement_is_noticed_while_running(self):
        folder = self.scratch()
        process = self.start(
            folder, AWKWARD, "works_until_told", "stop", env={"SIM_DISPLACE_AFTER": "10"}
        )
        self.wait_for_recording(folder, lambda recording: "host-only" in recording.warnings)
        (folder / "stop").touch()
        self.assertEqual(process.wait(), 0)

    def test_silent_displacement_is_noticed_after_a_thread_ended_unsynced(self):
        folder = self.scratch()
        self.start(
            folder, AWKWARD, "thread_ends_unsynced", "stop", env={"SIM_DISPLACE_AFTER": "10"}
        )
        self.wait_for_recording(folder, lambda recording: "host-only" in recording.warnings)

    def test_fatal_error(self):
        recording = self.record(AWKWARD, "launches", "50", env={"SIM_FATAL_ERROR_AFTER": "10"})
        self.assertEqual(len(recording.launches), 50)
        self.assert_host_only_from_then_on(recording, "fatal error.*_HARDWARE.*simulated failure")

    def test_call_that_meets_the_fatal_error_is_no_hang(self):
        run = self.trace(BOTH_WAYS[1], "launches", "50", env={"SIM_FATAL_ERROR_AFTER": "10"})
        recording = self.recording(run)
        self.assertEqual([call for call in recording.calls() if not call.end_ns], [])
        self.assertIn("static runtime were no longer seen", recording.warnings)


class Output(TestCase):
    def assert_one_line(self, variables, pattern):
        for program in BOTH_WAYS:
            run = self.unharmed(program, "launches", "3", env=variables)
            self.assertRegex(run.stderr, rf"\Atracecp: {pattern}.*untraced\n\Z")

    def assert_stopped(self, recording, cause):
        self.assertIn(cause, recording.header.stop_reason.decode())
        self.assertTrue(0 < len(recording.launches) < 200000)
        self.assertGreaterEqual(recording.header.stopped_ns, recording.launches[-1].start_ns)

    def test_folder_that_cannot_be_written(self):
        file = self.scratch() / "a\nfile"
        file.touch()
        self.assert_one_line({"TRACECP_OUTPUT": f"{file}/out"}, r".*a\?file/out: Not a directory")

    def test_bad_variables(self):
        for name, value in [
            ("TRACECP_DELAY", "soon"),
            ("TRACECP_DURATION", "-1"),
            ("TRACECP_MAX_SIZE", "1K"),
            ("TRACECP_MAX_SIZE", "5MB"),
            ("TRACECP_CAPTURE", "yes"),
            ("TRACECP_ANALYZE", "no"),
            ("TRACECP_GRAPHS", "1"),
        ]:
            self.assert_one_line({name: value}, f"{name}={value} is not ")

    @unittest.skipUnless(os.geteuid() == 0, "only root can make a link that is another user's")
    def test_link_of_another_user_is_not_followed(self):
        target, link = self.scratch(), self.scratch() / "out"
        link.symlink_to(target)
        os.lchown(link, 12345, 12345)
        self.assert_one_line({"TRACECP_OUTPUT": str(link)}, ".* is another user's link")
        self.assertEqual(list(target.iterdir()), [])

    def test_own_link_is_followed_and_only_the_owner_can_read(self):
        link = self.scratch() / "out"
        link.symlink_to(self.scratch())
        path = self.record(AWKWARD, "launches", "1", env={"TRACECP_OUTPUT": str(link)}).path
        self.assertEqual([p.stat().st_mode & 0o777 for p in (path, path.parent)], [0o600, 0o700])

    def test_size_limit_keeps_room_for_the_device(self):
        variables = {**FAST, "TRACECP_MAX_SIZE": "1M"}
        recording = self.recording(self.unharmed(AWKWARD, "launches", "200000", env=variables))
        self.assert_stopped(recording, "TRACECP_MAX_SIZE")
        self.assertLessEqual(recording.path.stat().st_size, 1 << 20)
        traced = {kernel.correlation for kernel in recording.kernels}
        self.assertLessEqual({call.correlation for call in recording.launches}, traced)

    def limited(self, blocks):
        limit = f'ulimit -f {blocks}; exec "$@"'
        return self.unharmed("sh", "-c", limit, "sh", AWKWARD, "launches", "200000", env=FAST)

    def test_file_size_limit(self):
        self.assert_stopped(self.recording(self.limited(1024)), "ulimit -f")

    def test_file_size_limit_below_any_recording(self):
        for blocks in (0, 9, 60):
            run = self.limited(blocks)
            self.assertRegex(run.stderr, r"\Atracecp: cannot write to .*untraced\n\Z")
            self.assertEqual(list(run.output.iterdir()), [])

    def on_small_disk(self, script):
        """Runs the script around the traced program, which is "$@", and gives the recording."""
        folder = self.scratch()
        mounts = self.with_mounts("mkdir disk; mount -t tmpfs -o size=2m none disk")
        traced = ["env", f"LD_PRELOAD={LIBRARY}", SIMULATOR, AWKWARD, "launches", "200000"]
        done = capture(
            [*mounts, "sh", "-ec", f"{script}; cp -r disk out", "sh", *traced],
            env={**os.environ, **FAST, "TRACECP_OUTPUT": "disk"},
            cwd=folder,
        )
        self.assertEqual((done.returncode, done.stdout), (0, "done\n"), done.stderr)
        return recordings_in(folder / "out")

    def test_half_of_a_small_disk_is_left_to_the_program(self):
        (recording,) = self.on_small_disk('"$@"; head -c 900K /dev/zero >disk/result')
        self.assert_stopped(recording, "leaves the last 1024 KiB of its disk to the program")
        traced = {kernel.correlation for kernel in recording.kernels}
        self.assertLessEqual({call.correlation for call in recording.launches}, traced)

    def test_disk_with_no_room_for_a_recording(self):
        self.assertEqual(self.on_small_disk('head -c 2040K /dev/zero >disk/full; "$@"'), [])

    def test_slow_disk_holds_up_only_the_thread_that_writes(self):
        run = self.trace(PROGRAMS / "stalls", "slow_disk", timeout=30)
        self.assertEqual((run.status, len(self.recording(run).kernels)), (7, 1002))
