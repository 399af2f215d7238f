"""Which files an INPUT names, and in what order."""

import json
from pathlib import Path

from tests.importers.builders import Nsys, readback_loop, training_loop
from tests.importers.support import ImporterTest, recording


def write_rank(path, rank):
    trace = training_loop(1)
    trace.header["baseTimeNanoseconds"] = sum(path.name.encode())  # or they would be copies
    trace.header["distributedInfo"] = {} if rank is None else {"rank": rank}
    return trace.write(path)


class InputsTest(ImporterTest):
    def names_in(self, folder):
        return [str(Path(t["path"]).relative_to(folder)) for t in self.load_all(folder)]

    def test_kind_is_told_by_content(self):
        folder = self.scratch()
        training_loop(1).write(folder / "a.gz").rename(folder / "a.sqlite")
        readback_loop(1).write(folder / "b.json")
        self.assertEqual(len(self.load(folder / "a.sqlite")["calls"]), 3)
        self.assertEqual(len(self.load(folder / "b.json")["calls"]), 2)

    def test_ranks_come_in_order(self):
        folder = self.scratch()
        for name, rank in [("a.json", 10), ("b.json.gz", 2), ("c.json", 0)]:
            write_rank(folder / name, rank)
        self.assertEqual(self.names_in(folder), ["c.json", "b.json.gz", "a.json"])

    def test_without_ranks_numbers_in_names_decide(self):
        folder = self.scratch()
        (folder / "node2").mkdir()
        names = ["node2/w0.json", "w2.json", "w10.json"]
        for name in names:
            write_rank(folder / name, None)
        self.assertEqual(self.names_in(folder), names)

    def test_output_folder_process_folder_and_recording(self):
        folder = self.scratch()
        names = ["run/solver-9/recording.tracecp", "run/solver-10/recording.tracecp"]
        for path in (folder / name for name in names):
            path.parent.mkdir(parents=True)
            path.write_bytes(recording(len(path.parent.name)))
            write_rank(path.with_name("timeline.json"), 0)
        (folder / "run" / "report.json").write_text('{"schema": "tracecp.job/1"}')
        self.assertEqual(self.names_in(folder), names)
        self.assertEqual(self.load(path.parent), self.load(path))
        self.assertEqual(self.load(path)["command"], "./solver")

    def test_bystanders_are_passed_over(self):
        folder = self.scratch()
        write_rank(folder / "trace.json", 0)
        for name, content in {
            "report.json": '{"schema": "tracecp.report/1", "cut',
            "config.json": '{"layers": [{"ph": 1}]}',
            "events.json": '[{"event_id": "a"}]',
            "metrics.jsonl": '{"loss": 1}\n{"loss": 0}\n',
            "train.log": "[12:00] started",
            ".trace.json": "{",
            "empty": "",
        }.items():
            (folder / name).write_text(content)
        (folder / "dangling").symlink_to("nowhere")
        self.assertEqual(self.names_in(folder), ["trace.json"])

    def test_a_link_back_to_the_folder_adds_nothing(self):
        folder = self.scratch()
        (folder / "run1").mkdir()
        write_rank(folder / "run1" / "trace.json", 0)
        (folder / "self").symlink_to(".")
        (folder / "latest").symlink_to("run1")
        self.assertEqual(len(self.load_all(folder)), 1)

    def test_a_damaged_trace_is_never_passed_over(self):
        for name, content in {
            "rank1.json": b'{"schemaVersion": 1, "devi',
            "rank1.json.gz": b"\x1f\x8b\x08" + b"\xff" * 40,
            "rank1.pt.trace.json": b"",
            "rank1.trace": b'{"traceEvents": [}',
            "headless.trace": b'{ {"traceEvents": [',
            "zeroes.json": bytes(100),
            "rank1.sqlite": b"SQLite format 3\0" + b"\xff" * 600,
            "rank1.tracecp": b"damaged",
        }.items():
            with self.subTest(name):
                folder = self.scratch()
                write_rank(folder / "rank0.json", 0)
                (folder / name).write_bytes(content)
                done = self.tracecp("report", folder, "--format", "summary")
                self.assertEqual((done.returncode, done.stderr.count("\n")), (0, 1), done.stderr)
                self.assertIn(f"left out {folder / name}: ", done.stderr)
                self.assertIn("! 1 input could not be read", done.stdout)
                (folder / "rank0.json").unlink()
                self.assert_refusal(self.tracecp("report", folder), name)

    def test_check_does_not_decide_without_an_input(self):
        folder = self.scratch()
        for rank in range(2):
            write_rank(folder / f"rank{rank}.json", rank)
        check = "check", folder, "--max-syncs", "100"
        self.assertEqual(self.tracecp(*check).returncode, 0)
        (folder / "rank2.json").touch()
        self.assertNotIn(self.tracecp(*check).returncode, (0, 1))
        self.assertEqual(self.tracecp(*check, "--allow-incomplete").returncode, 0)
        self.assertEqual(self.tracecp("export", folder, "-o", "-").returncode, 0)
        named = sorted(folder.iterdir())
        self.assert_refusal(self.tracecp("report", *named), named[2], "empty")

    def test_copies_and_our_own_export_are_no_processes(self):
        folder = self.scratch()
        for name in ("x.json", "x.json.gz", "x (1).json"):
            training_loop().write(folder / name)
        self.tracecp("export", folder / "x.json", "-o", folder / "timeline.json")
        done = self.tracecp("report", folder, "--format", "json")
        self.assertEqual(done.stderr.count("the same trace as"), 2)
        self.assertEqual(json.loads(done.stdout), self.report_of(folder / "x.json"))
        self.assert_refused(folder / "timeline.json", "tracecp export")

    def test_other_formats_are_refused_by_name(self):
        nvprof = Nsys()
        nvprof.tables = {"StringTable": [{"_id_": 1}], "CUPTI_ACTIVITY_KIND_RUNTIME": [{"end": 1}]}
        for path, kind in [
            (self.file("Start (ns),Duration (ns),Name\n1,2,gemm\n", "kernels"), "CSV"),
            (self.file('{"ph": "X", "ts": 1}\n{"ph": "X", "ts": 2}\n'), "JSON Lines"),
            (self.file(b"7z\xbc\xaf\x27\x1c\0\4", "run.7z"), "7z archive"),
            (self.file(b"\n\x05", "run.pftrace"), "protobuf"),
            (nvprof.write(self.scratch() / "run.prof"), "nvprof file"),
        ]:
            with self.subTest(kind):
                self.assert_refused(path, kind)
                write_rank(path.with_name("rank0.json"), 0)
                done = self.tracecp("report", path.parent)
                self.assertEqual(done.returncode, 0)
                self.assertIn(kind, done.stderr)

    def test_nsight_report_gets_the_command_that_exports_it(self):
        report = self.file(b"NVIDIA Tegra Profiler Report 2025", "run.nsys-rep")
        self.assert_refused(report, f"nsys export --type sqlite '{report}'")
        self.assert_refused(report.parent, "nsys export")
        readback_loop().write(report.with_suffix(".sqlite"))
        self.assertEqual(self.names_in(report.parent), ["run.sqlite"])

    def test_refusals(self):
        self.assert_refused(self.scratch(), "the folder holds no recording")
        self.assert_refused(self.scratch() / "absent", "No such file")
        self.assert_refused(self.file("", "empty"), "the file is empty")
        self.assert_refused(self.file(b"\x7fELF\2\1\1\0", "program"), "not a recording")
        self.assert_refused(self.file("hello"), "not valid JSON at byte 0")
