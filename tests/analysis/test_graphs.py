"""A graph with branches runs on streams of the driver's, and an import does not name its own."""

from tests.importers.builders import Kineto
from tests.support.tracing import TestCase


def replays(first_stream, **kernel_arguments):
    """Steps of a chain of 8 kernels, each on another stream, with a short branch beside it."""
    trace = Kineto()
    for step in range(10):
        start = 1000 * step
        launch = trace.call("cudaGraphLaunch", start, start + 8)
        trace.kernel("branch", start + 10, start + 15, launch, stream=first_stream)
        for node in range(8):
            begin = start + 11 + 101 * node
            trace.kernel("link", begin, begin + 100, launch, stream=20 + node, **kernel_arguments)
        trace.item(at=start + 10, copies=(start + 820, start + 822), returns=start + 829)
    return trace


class ImportedGraphs(TestCase):
    def test_the_read_back_waits_for_the_whole_chain(self):
        for first_stream in (7, 19):
            with self.subTest(first_stream):
                report = self.report_of(replays(first_stream).write(self.scratch() / "trace.json"))
                self.assertEqual(report["critical_path"]["by_category"]["kernel"], 8_000_000)
                self.assertEqual(report["verdict"]["bound"], "gpu")

    def test_a_display_lane_gives_way_to_the_stream_that_ran(self):
        trace = replays(7, original_stream=7)
        report = self.report_of(trace.write(self.scratch() / "trace.json"))
        self.assertEqual(report["counts"]["streams"], 1)
