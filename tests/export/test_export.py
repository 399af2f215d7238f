"""tracecp export, against the rules of the Trace Event Format."""

import json
from collections import Counter, defaultdict
from decimal import Decimal

from tests.html import traces
from tests.importers.builders import Kineto, readback_loop
from tests.support.paths import BUILD
from tests.support.tracing import TestCase


def extent(event):
    return int(event["ts"] * 1000), int((event["ts"] + event["dur"]) * 1000)


def overlapping():
    """Kernels that overlap on one stream, and ranges that end in the order in which they began."""
    export = readback_loop()
    for at in 2_000_001, 2_010_003:
        launch = export.call("cudaLaunchKernel_v7000", at, at + 4999)
        export.kernel("dependent", at + 20_000, at + 30_777, launch)
        export.range("request", at, at + 50_000, event_type=60)
    return export


class Timeline:
    """An export's slices by track, and its flows as pairs of the slices that they bind to."""

    def __init__(self, test, text):
        events = json.loads(text, parse_float=Decimal)["traceEvents"]
        self.processes, names, ends = {}, {}, defaultdict(dict)
        slices = defaultdict(list)
        for event in events:
            track = event["pid"], event["tid"]
            test.assertIn(event["ph"], "MXsf")
            if event["ph"] == "X":
                test.assertGreaterEqual(min(event["ts"], event["dur"]), 0)
                slices[track].append(event)
            elif event["ph"] in "sf":
                test.assertNotIn(event["ph"], ends[event["id"]])
                ends[event["id"]][event["ph"]] = event
            elif event["name"] == "thread_name":
                names[track] = event["args"]["name"]
            elif event["name"] == "process_name":
                self.processes[event["pid"]] = event["args"]["name"]
        test.assertEqual(len({tid for _, tid in names}), len(names))
        for on_track in slices.values():
            self.check_nesting(test, on_track)
        self.tracks = defaultdict(list)
        for track, on_track in slices.items():
            self.tracks[names[track]] += on_track
        self.flows = Counter(self.bind(test, slices, **pair) for pair in ends.values())

    @staticmethod
    def check_nesting(test, slices):
        open_ends = []
        for start, end in sorted(map(extent, slices), key=lambda ends: (ends[0], -ends[1])):
            open_ends = [outer for outer in open_ends if outer > start]
            test.assertLessEqual(end, min(open_ends, default=end))
            open_ends.append(end)

    @staticmethod
    def bind(test, slices, s, f):
        def enclosing(end):
            on_track = slices[end["pid"], end["tid"]]
            return [e for e in on_track if e["ts"] <= end["ts"] < e["ts"] + e["dur"]][-1]["name"]

        test.assertEqual((s["cat"], s["name"], "e"), (f["cat"], f["name"], f["bp"]))
        test.assertLessEqual(s["ts"], f["ts"])
        return s["name"], enclosing(s), enclosing(f)


class Export(TestCase):
    def export(self, *arguments):
        path = self.scratch() / "timeline.json"
        done = self.tracecp("export", *arguments, "-o", path)
        self.assertEqual((done.returncode, done.stdout), (0, ""), done.stderr)
        return Timeline(self, path.read_text())

    def two_sites(self):
        return traces.two_sites().write(self.scratch() / "trace.json")

    def test_path_is_the_reports(self):
        path = self.two_sites()
        segments = self.report_of(path)["critical_path"]["segments"]
        self.assertEqual(
            [
                (*extent(e), e["args"]["category"])
                for e in self.export(path).tracks["Critical path"]
            ],
            [(s["start_ns"], s["end_ns"], s["category"]) for s in segments],
        )

    def test_flows(self):
        copy = "Memcpy DtoH (Device -> Pinned)"
        expected = {
            ("launch", "cudaLaunchKernel", "first_kernel"): 4,
            ("launch", "cudaLaunchKernel", "second_kernel"): 4,
            ("launch", "cudaMemcpyAsync", copy): 8,
            ("sync", copy, "released"): 8,
        }
        self.assertEqual(self.export(self.two_sites()).flows, expected)

    def test_simulator_run_marks_its_finding(self):
        run = self.trace(BUILD / "examples" / "readback", "bad")
        timeline, finding = self.export(run.output), run.report["findings"][0]
        self.assertIn("(simulated GPU)", *timeline.processes.values())
        marks = [e for e in timeline.tracks["Findings"] if e["args"]["finding"] == 0]
        self.assertEqual(len(marks), 40)
        (worst,) = [e for e in marks if e["args"].get("worst")]
        self.assertEqual(extent(worst), (finding["worst_start_ns"], finding["worst_end_ns"]))
        self.assertIn(f"readback.cu:{finding['line']}: scalar read-back", worst["name"])
        self.assertEqual(worst["args"]["site_gain_ns"], finding["gain_ns"])

    def test_overlaps_get_tracks_and_keep_nanoseconds(self):
        tracks = self.export(overlapping().write(self.scratch() / "export.sqlite")).tracks
        self.assertEqual(extent(tracks["GPU 0 stream 7"][-1]), (1_020_001, 1_030_778))
        self.assertEqual(extent(*tracks["GPU 0 stream 7, overlap 1"]), (1_030_003, 1_040_780))
        self.assertEqual(len(tracks["thread 4000 ranges, overlap 1"]), 1)

    def test_long_names_are_shortened_and_kept(self):
        trace, name = Kineto(), f"void at::native::kernel<{'float, ' * 40}int>(int)"
        trace.launch(name, 0, (8, 20))
        (kernel,) = self.export(trace.write(self.scratch() / "t.json")).tracks["GPU 0 stream 7"]
        self.assertRegex(kernel["name"], r"^kernel<float, .{,110}$")
        self.assertEqual(kernel["args"]["full_name"], name)

    def test_angle_brackets_are_not_escaped(self):
        trace, name = Kineto(), "enable_if<!T, \\u003c></b>"
        trace.launch(name, 0, (8, 20))
        done = self.tracecp("export", trace.write(self.scratch() / "t.json"), "-o", "-")
        self.assertIn(json.dumps(name), done.stdout)

    def test_processes_with_one_pid_stay_apart(self):
        folder = self.scratch()
        for rank in range(3):
            traces.rank_of_job(rank, 100).write(folder / f"{rank}.json")
        names = self.export(folder).processes.values()
        ranks = [f"rank {rank} (Made-up GPU 0)" for rank in range(3)]
        self.assertEqual(sorted(names), ["The job", *ranks])

    def test_window(self):
        for options in ("--range", "ProfilerStep#2"), ("--from", "2ms", "--to", "3ms"):
            tracks = self.export(self.two_sites(), *options).tracks
            self.assertEqual(extent(tracks["Critical path"][-1])[1], 1_000_000)
            self.assertEqual(extent(tracks["GPU 0 stream 7"][0]), (12_000, 262_000))

    def test_refusals_leave_files_as_they_were(self):
        trace, kept = self.two_sites(), self.scratch() / "kept.json"
        kept.write_text("kept")
        for arguments, cause in (
            (("-o", kept), "no input"),
            ((trace,), "no output"),
            ((trace, "-o", trace), "input"),
            ((trace, "-o", kept, "--range", "nothing"), "no range is named"),
            ((trace.with_name("absent"), "-o", kept), "absent"),
            ((trace, "-o", kept / "inside"), "cannot write"),
            ((trace, "-o", "/dev/full"), "cannot write"),
        ):
            done = self.tracecp("export", *arguments)
            self.assertEqual((done.returncode, done.stderr.count("\n")), (2, 1), done.stderr)
            self.assertIn(cause, done.stderr)
        self.assertEqual((kept.read_text(), trace.read_text()), ("kept", traces.two_sites().text()))
