"""However the program ends, it ends as it would have, and the report says how."""

import contextlib
import itertools
import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from tests.capture import recording as rec
from tests.capture.harness import (
    AWKWARD,
    BOTH_WAYS,
    PROGRAMS,
    WHOLE,
    TestCase,
    notices,
    recordings_in,
)
from tests.support.paths import LIBRARY, SIMULATOR, TRACECP

SIGNALS = int(os.environ.get("TRACECP_TEST_SIGNALS", "8"))
GAVE_UP = r"\Atracecp: the work at exit stalled and was given up; .*tracecp report \S+\n\Z"


def full_pipe():
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(writer, bytes(4096))
    os.set_blocking(writer, True)
    return reader, writer


class Stalls(TestCase):
    def test_exit_from_a_signal_handler(self):
        def end(scenario, analyze):
            variables = {"SIM_LOG": "", "SIM_FAST": "1", "TRACECP_ANALYZE": analyze}
            run = self.trace(AWKWARD, scenario, env=variables, timeout=60)
            return run.status, run.stdout, len(self.recording(run).launches) >= 3

        for scenario in ("signal_while_allocating", "signal_while_launching"):
            with self.subTest(scenario), ThreadPoolExecutor(4) as pool:
                endings = pool.map(end, [scenario] * SIGNALS, itertools.cycle("01"))
                self.assertEqual(set(endings), {(7, "worked\n", True)})

    def test_exit_from_a_handler_that_interrupts_a_wait_gives_the_report(self):
        run = self.trace(AWKWARD, "signal_while_waiting")
        self.assertEqual(run.status, 7)
        self.assertLessEqual({"program_failed", "call_unfinished"}, notices(run.report).keys())

    def test_stalled_work_is_given_up_and_the_programs_exit_goes_on(self):
        run = self.unharmed(PROGRAMS / "stalls", "malloc", status=7, timeout=60)
        self.assertEqual(run.stdout, "worked\ngoodbye\n")
        self.assertRegex(run.stderr, GAVE_UP)
        self.assertEqual(len(self.recording(run).launches), 3)

    def test_lock_that_the_stalled_work_holds_does_not_hang_the_exit(self):
        run = self.unharmed(PROGRAMS / "stalls", "deadlock", status=7, timeout=60)
        self.assertEqual(run.stdout, "worked\n")
        self.assertRegex(run.stderr, GAVE_UP)

    def test_output_survives_a_deadlock_where_the_process_only_seals(self):
        variables = {"TRACECP_ANALYZE": "0"}
        run = self.trace(PROGRAMS / "stalls", "deadlock_in_sealing", env=variables, timeout=60)
        self.assertEqual((run.status, run.stdout), (7, "worked\n"))
        self.assertRegex(run.stderr, GAVE_UP)

    def test_slow_exit_handler_is_not_taken_for_a_deadlock(self):
        def end(scenario):
            return self.trace(PROGRAMS / "stalls", scenario, timeout=60)

        with ThreadPoolExecutor() as pool:
            for run in pool.map(end, ("saves", "no_proc")):
                self.assertEqual((run.status, run.stdout), (7, "worked\ngoodbye\n"))
                self.assertRegex(run.stderr, GAVE_UP)

    def test_buffer_that_the_program_gave_cout_is_left_alone(self):
        self.assertEqual(len(self.unharmed(PROGRAMS / "redirected").reports), 1)

    def test_buffered_output_is_out_before_the_analysis(self):
        folder = self.scratch()
        expected = self.trace(PROGRAMS / "buffered", preload=False).stdout
        reader, writer = full_pipe()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, writer)
        variables = {**os.environ, "LD_PRELOAD": str(LIBRARY), "TRACECP_OUTPUT": "out"}
        with (folder / "stdout").open("w") as stdout:
            process = subprocess.Popen(
                [SIMULATOR, PROGRAMS / "buffered"],
                env=variables,
                cwd=folder,
                stdout=stdout,
                stderr=writer,
            )
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        # The summary, which comes next, finds nobody reading.
        self.wait_for(lambda: list(folder.glob("out/*/report.json")))
        written = [(folder / name).read_text() for name in ("stdout", "result.txt")]
        self.assertEqual(written, [expected, "file\n"])
        self.assertEqual(process.wait(30), 5)

    def test_cupti_that_does_not_answer_is_given_up(self):
        variables = {"SIM_DEVICES": "3", "SIM_FLUSH_NS": "4000000000", "SIM_LOG": ""}
        run = self.trace(AWKWARD, "exits_during_two_resets", env=variables)
        self.assertEqual(run.status, 0)
        self.assertRegex(run.stderr, GAVE_UP)
        self.assertEqual(self.report_of(run.output)["notices"][0]["code"], "no_end")

    def test_exit_waits_for_every_flush_that_is_under_way(self):
        variables = {"SIM_DEVICES": "3", "SIM_FLUSH_NS": "300000000"}
        run = self.trace(AWKWARD, "exits_during_two_resets", env=variables)
        self.assertEqual(len(self.recording(run).launches), 3)


class Stderr(TestCase):
    def test_nothing_is_written_to_a_file_that_took_descriptor_2(self):
        for redirection in ("2>&-", ""):
            for variables in ({}, {"SIM_CUPTI": "none"}):
                with self.subTest(redirection, **variables):
                    shell = ["sh", "-c", f'exec "$@" {redirection}', "sh"]
                    run = self.trace(*shell, AWKWARD, "opens_a_file_as_descriptor_2", env=variables)
                    self.assertEqual(
                        (run.output.parent / "result.csv").read_text(), "descriptor 2\n"
                    )
                    self.assertEqual(len(run.reports), 1)


class Sealing(TestCase):
    def test_without_the_analysis_the_process_only_seals(self):
        run = self.trace(AWKWARD, "launches", "5", env={"TRACECP_ANALYZE": "0"})
        recording = self.recording(run)
        self.assertEqual((run.stderr, recording.header.flags), ("", WHOLE))
        self.assertEqual(list(recording.path.parent.iterdir()), [recording.path])

    def test_under_the_command_too_and_it_writes_each_processs_reports(self):
        script = '"$0" launches 5; "$0" launches 6; ls "$TRACECP_OUTPUT"/*'
        run = self.trace(TRACECP, "run", "sh", "-c", script, AWKWARD, preload=False)
        self.assertEqual(
            (run.stdout.count("recording.tracecp"), "report" in run.stdout), (2, False)
        )
        for name in ("report.txt", "report.json"):
            self.assertEqual(len(list(run.output.glob(f"*/*/{name}"))), 2)

    def test_underscore_exit_seals(self):
        for program in BOTH_WAYS:
            recording = self.recording(self.unharmed(program, "dies", "_exit", status=4))
            self.assertEqual((recording.header.flags, recording.header.exit_status), (WHOLE, 4))
            self.assertEqual(len(recording.kernels), len(recording.launches))

    def test_quick_exit_seals(self):
        run = self.unharmed(AWKWARD, "exits_quickly", status=4)
        header = self.recording(run).header
        self.assertEqual(
            (run.stdout, header.flags, header.exit_status), ("quick handler\n", WHOLE, 4)
        )

    def test_child_with_its_parents_pid_does_not_seal(self):
        run = self.unharmed(PROGRAMS / "stalls", "child_has_our_pid", status=7)
        self.assertEqual((run.stdout, run.report["counts"]["kernels"]), ("child 0\n", 3))

    def test_sync_that_returns_after_the_seal_shows_no_lost_work(self):
        run = self.trace(AWKWARD, "sync_outlasts_the_recording", env={"TRACECP_ANALYZE": "0"})
        self.assertTrue(self.recording(run).calls("cudaDeviceSynchronize")[-1].end_ns)
        report = self.report_of(run.output)
        self.assertTrue(report["complete"])
        self.assertEqual({"much_work_lost", "some_work_lost"} & notices(report).keys(), set())

    def test_quiet_program_that_is_killed_has_its_device_work_and_check_decides(self):
        folder = self.scratch()
        process = self.start(folder, AWKWARD, "goes_quiet")
        self.wait_for((folder / "quiet").exists)
        recording = self.wait_for_recording(folder, lambda r: len(r.kernels) == 10)
        process.terminate()
        self.assertEqual(process.wait(), -signal.SIGTERM)
        self.assertFalse(recording.header.flags & rec.ENDED)
        done = self.tracecp("check", folder / "out", "--max-syncs", "10")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("has no end", done.stdout)
        self.assertEqual(self.tracecp("check", folder / "out", "--max-syncs", "0").returncode, 1)

    def test_check_does_not_decide_where_a_kill_took_device_records(self):
        run = self.trace(AWKWARD, "dies", int(signal.SIGKILL), env={"SIM_CUPTI_VERSION": "130000"})
        self.assertEqual(self.tracecp("check", run.output, "--max-syncs", "1000").returncode, 2)

    def test_device_records_are_not_claimed_past_a_buffer_that_is_held_back(self):
        folder = self.scratch()
        self.start(folder, AWKWARD, "one_stream_hangs", env={"SIM_LOG": "", "SIM_LAUNCH_NS": "0"})
        self.wait_for_recording(
            folder, lambda r: len(r.launches) == 20001 and len(r.kernels) > 5000
        )
        time.sleep(0.1)
        (recording,) = recordings_in(folder / "out")
        delivered = {kernel.correlation for kernel in recording.kernels}
        missing = [call for call in recording.launches if call.correlation not in delivered]
        self.assertLessEqual(recording.header.device_until_ns, missing[0].end_ns)


class FirstScreen(TestCase):
    def run_command(self, *command):
        return self.trace(TRACECP, "run", "--", *command, preload=False)

    def test_failure(self):
        run = self.trace(AWKWARD, "errors")
        self.assertIn("! The program failed: it exited with status 3.", run.stderr)
        self.assertTrue(notices(run.report)["program_failed"]["affects_answer"])
        self.assertNotIn("!", self.trace(AWKWARD, "launches", "3").stderr)

    def test_death(self):
        run = self.run_command(AWKWARD, "dies", int(signal.SIGSEGV))
        self.assertEqual(run.status, -signal.SIGSEGV)
        self.assertIn("! The program was killed by signal 11 (Segmentation fault).", run.stderr)

    def test_one_process_of_several_and_their_launcher(self):
        run = self.run_command("sh", "-c", '"$0" launches 900; "$0" errors; exit 9', AWKWARD)
        self.assertIn("tracecp: the program failed: it exited with status 9\n", run.stderr)
        self.assertRegex(run.stderr, r"! pid \d+: The program failed: it exited with status 3")

    def test_failure_after_the_ranges_report(self):
        folder = self.scratch()
        command = ["sh", "-c", 'exec "$@" 2>stderr', "sh", AWKWARD, "fails_when_told", "stop"]
        process = self.start(folder, *command, env={"TRACECP_DURATION": "0.1"})
        self.wait_for(lambda: list(folder.glob("out/*/report.json")))
        (folder / "stop").touch()
        self.assertEqual(process.wait(), 3)
        self.assertRegex(
            (folder / "stderr").read_text(), r"\Atracecp: the program failed .* status 3; .*\n\Z"
        )
