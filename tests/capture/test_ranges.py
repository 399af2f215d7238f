"""Choosing what to trace."""

from tests.capture import recording as rec
from tests.capture.harness import AWKWARD, BOTH_WAYS, TestCase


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
