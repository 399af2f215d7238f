"""Choosing what to trace."""

import struct

from tests.capture import recording as rec
from tests.capture.harness import AWKWARD, BOTH_WAYS, PROGRAMS, TestCase, notices
from tests.support.paths import TRACECP


class Ranges(TestCase):
    def test_only_the_first_range_is_recorded(self):
        for variables, launches in [
            ({"TRACECP_CAPTURE": "all"}, 127),
            ({"TRACECP_CAPTURE": "profiler"}, 2 + 4 + 8 + 16),
            ({"TRACECP_RANGE": "step"}, 4 + 8),
            ({"TRACECP_RANGE": "async"}, 8 + 16 + 32),
        ]:
            for program in BOTH_WAYS:
                with self.subTest(program=program.name, **variables):
                    recording = self.record(program, "phases", env=variables)
                    header = recording.header
                    inside = [c for c in recording.launches if c.start_ns >= header.from_ns]
                    self.assertEqual((len(inside), len(recording.kernels)), (launches, launches))
                    self.assertTrue(header.flags & rec.DEVICE_COMPLETE, recording.warnings)

    def test_range_that_never_begins_is_explained(self):
        for variables, cause in [
            ({"TRACECP_RANGE": "absent"}, "no NVTX range named 'absent'"),
            ({"TRACECP_CAPTURE": "profiler"}, "did not call cudaProfilerStart"),
            ({"TRACECP_DELAY": "3600"}, "ended before TRACECP_DELAY"),
        ]:
            run = self.unharmed(AWKWARD, "launches", "5", env=variables)
            self.assertRegex(run.stderr, f"nothing was traced: .*{cause}")
            self.assertEqual(self.recording(run).header.from_ns, 0)

    def test_report_is_written_while_the_program_goes_on(self):
        folder = self.scratch()
        variables = {"TRACECP_DELAY": "0.1", "TRACECP_DURATION": ".25"}
        process = self.start(folder, AWKWARD, "works_until_told", "stop", env=variables)
        self.wait_for(lambda: list(folder.glob("out/*/report.json")))
        recording = self.wait_for_recording(folder, lambda r: r.header.flags & rec.ENDED)
        self.assertGreaterEqual(recording.header.to_ns - recording.header.from_ns, 250_000_000)
        (folder / "stop").touch()
        self.assertEqual(process.wait(), 0)
        self.assertEqual(len(rec.Recording(recording.path).calls()), len(recording.calls()))

    def test_work_that_outlasts_the_range_is_waited_for(self):
        run = self.trace(
            AWKWARD, "work_outlasts_the_range", "3000", env={"TRACECP_RANGE": "wanted"}
        )
        self.assertEqual([bool(k.end_ns) for k in self.recording(run).kernels], [True] * 6)
        self.assertTrue(run.report["complete"])

    def test_exit_before_the_ranges_work_has_ended_makes_the_report_incomplete(self):
        run = self.trace(
            AWKWARD, "work_outlasts_the_range", "600000", env={"TRACECP_RANGE": "wanted"}
        )
        self.assertFalse(run.report["complete"])
        self.assertIn("had not finished", notices(run.report)["device_activity_ended"]["text"])

    def test_launch_that_straddles_the_ranges_end_has_lost_nothing(self):
        recording = self.record(AWKWARD, "one_launch_on_another_thread")
        launch = sorted(recording.launches, key=lambda call: call.start_ns)[1]
        (kernel,) = [k for k in recording.kernels if k.correlation == launch.correlation]
        data = bytearray(recording.path.read_bytes())

        def place_of(record):
            return data.index(struct.pack("<qq", record.start_ns, record.end_ns)) - 16

        def has_lost_work():
            recording.path.write_bytes(data)
            return "much_work_lost" in notices(self.report_of(recording.path))

        data[place_of(kernel)] = 255  # a type that readers skip
        self.assertTrue(has_lost_work())
        to_ns = max(call.end_ns for call in recording.calls())
        struct.pack_into("<q", data, place_of(launch) + 24, to_ns + 1)
        struct.pack_into("<q", data, struct.calcsize("<8s6I9q"), to_ns)
        self.assertFalse(has_lost_work())

    def test_range_that_ends_while_another_thread_opens_the_recording(self):
        variables = {"TRACECP_RANGE": "wanted"}
        run = self.trace(PROGRAMS / "stalls", "range_ends_while_opening", env=variables)
        recording = self.recording(run)
        self.assertEqual((run.status, recording.launches), (7, []))
        self.assertGreater(recording.header.to_ns, recording.header.from_ns)

    def test_command_reports_on_a_range_when_it_ends_and_not_again(self):
        folder = self.scratch()
        command = [TRACECP, "run", "--duration", "0.1", "--", AWKWARD, "works_until_told", "stop"]
        process = self.start(folder, *command, env={"LD_PRELOAD": ""})
        (report,) = self.wait_for(lambda: list(folder.glob("out/*/*/report.json")))
        early = report.read_text()
        # A second analysis would find this damage.
        with (report.parent / "recording.tracecp").open("r+b") as file:
            file.seek(rec.PAGE)
            file.write(b"JUNK")
        (folder / "stop").touch()
        self.assertEqual(process.wait(), 0)
        self.assertEqual((report.parent.parent / "report.json").read_text(), early)

    def assert_analysis_waits_for_the_exit(self, *prefix):
        folder = self.scratch()
        command = ["sh", "-c", 'exec "$@" 2>stderr', "sh", AWKWARD, "works_until_told", "stop"]
        process = self.start(folder, *prefix, *command, env={"TRACECP_DURATION": "0.1"})
        said = folder / "stderr"
        self.wait_for(lambda: said.exists() and "waits for the exit" in said.read_text())
        self.assertEqual(list(folder.glob("out/*/report.json")), [])
        (folder / "stop").touch()
        self.assertEqual((process.wait(), len(list(folder.glob("out/*/report.json")))), (0, 1))

    def test_no_analysis_beside_a_program_with_limited_address_space(self):
        self.assert_analysis_waits_for_the_exit("sh", "-c", 'ulimit -v 4000000; exec "$@"', "sh")

    def test_no_analysis_beside_a_program_in_a_tight_control_group(self):
        limit = "mount -t tmpfs none /sys/fs/cgroup; echo 100000000 >/sys/fs/cgroup/memory.max"
        self.assert_analysis_waits_for_the_exit(*self.with_mounts(limit))
