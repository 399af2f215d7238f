"""The HTML report in a real browser, used with the mouse and the keyboard."""

import json
import re
import unittest
from collections import Counter

from tests.distributed.harness import DEVICES, RANKS, threads
from tests.distributed.model import programs
from tests.distributed.model.cases import CASES, Case
from tests.distributed.model.programs import Fault
from tests.gate.support import Program, after_set_up
from tests.html import traces
from tests.html.browser import CHROMIUM, CONTROL, Browser
from tests.importers.builders import Kineto
from tests.support.paths import BUILD, RECORDINGS, ROOT
from tests.support.tracing import TestCase

SELECTED = """(({row, index}) => [tracecp.timeline.model.labelOf({row, index}).name,
    row.start[index], row.end[index]])(tracecp.timeline.selection)"""
# From a copy, since Chromium warns of a canvas that is read often.
PIXEL = """((panel, x, y) => {
    const copy = new OffscreenCanvas(1, 1).getContext("2d");
    copy.drawImage(panel.canvas, -Math.floor(x), -y);
    return [...copy.getImageData(0, 0, 1, 1).data.slice(0, 3)];
})"""
REAL = RECORDINGS / "train-nccl-item.json.gz"


@unittest.skipUnless(CHROMIUM, "no browser: install chromium")
class Page(TestCase):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def open(self, *arguments, **how):
        """Returns the JSON report of the same input."""
        self.show(*arguments, **how)
        return self.report_of(*arguments)

    def show(self, *arguments, piped=None, **how):
        self.path = self.scratch() / "report.html"
        done = self.tracecp("report", *arguments, "--format", "html", "-o", self.path, input=piped)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.browser.open(self.path, **how)

    def open_trace(self, trace, *arguments, **how):
        return self.open(trace.write(self.scratch() / "trace.json"), *arguments, **how)

    def tearDown(self):
        self.assertEqual(self.browser.problems, [])
        self.assertEqual(self.browser.requests, [self.path.as_uri()])

    def view(self):
        return self.browser.evaluate("[tracecp.timeline.view.from, tracecp.timeline.view.to]")

    def selected(self):
        return self.browser.evaluate(SELECTED)

    def is_shown(self, selector):
        return self.browser.evaluate(f"document.querySelector('{selector}').offsetParent !== null")

    def point_at(self, band, time):
        """Where a moment lies on the first row of a band, in the window."""
        self.browser.centre_of(".panel canvas")
        return self.browser.evaluate(f"""{{
            const [panel] = tracecp.timeline.panels, box = panel.canvas.getBoundingClientRect();
            const row = panel.rows.find(row => row.band === "{band}");
            [box.left + panel.surface.x({time}), box.top + panel.top(row) + 4];
        }}""")

    def colour_at(self, band, time, below=0, panel=0):
        return self.browser.evaluate(f"""{{
            const panel = tracecp.timeline.panels[{panel}], {{surface}} = panel;
            const y = panel.top(panel.rows.find(row => row.band === "{band}")) + 2 + {below};
            const rgb = {PIXEL}(panel, surface.x({time}), y);
            ["kernel", "host", "wait", "ink", "card"].find(name => {{
                surface.pen.fillStyle = surface.colour(name);
                return surface.pen.fillStyle === "#" + rgb.map(
                    part => part.toString(16).padStart(2, "0")).join("");
            }});
        }}""")

    def expect_replay(self, window):
        self.browser.settle(
            "tracecp.timeline.replay?.window === tracecp.timeline.scenario.window_ns"
        )
        self.assertEqual(self.browser.evaluate("tracecp.timeline.replay.window"), window)
        self.assertEqual(len(self.browser.texts(".panel")), 2)
        last_end = self.browser.evaluate("""Math.max(...tracecp.timeline.model.rows.slice(1)
            .map(row => tracecp.timeline.replay.timed(row).end.at(-1)))""")
        self.assertLessEqual(last_end, window)

    def use_as_a_reader_would(self, report):
        browser, finding = self.browser, report["findings"][0]
        self.assertIn(report["verdict"]["text"].split(":")[0][1:], browser.text("#summary"))
        browser.click("#whole")
        self.assertEqual(self.view(), [0, report["window_ns"]])
        browser.click("#zoom-in")
        self.assertAlmostEqual(self.view()[1] - self.view()[0], report["window_ns"] / 2, delta=1)

        browser.click("#findings .wait")
        _, start, end = self.selected()
        self.assertTrue(finding["worst_start_ns"] <= start <= end <= finding["worst_end_ns"])
        self.assertTrue(self.view()[0] <= start and end <= self.view()[1])
        self.assertIn("released by", browser.text("#selection"))

        browser.click("#replay")
        self.expect_replay(report["window_ns"] - report["fixes"][0]["gain_ns"])
        browser.click("#replay")
        self.assertEqual(len(browser.texts(".panel")), 1)

    def test_simulator_run(self):
        run = self.trace(BUILD / "examples" / "readback", "bad")
        report = self.open(run.output)
        self.assertIn("simulated GPU", self.browser.text("#badges"))
        self.use_as_a_reader_would(report)
        self.assertIn("cudaMemcpy(&done, flag", self.browser.text("#finding pre"))
        self.assertRegex(self.browser.texts("#finding > .stack li")[-1], r"readback.cu:\d+ in main")

    @unittest.skipUnless(REAL.exists(), "the real recordings are not here")
    def test_real_recording(self):
        report = self.open(REAL, scheme="dark")
        self.assertIn("A100", self.browser.text("#badges"))
        self.assertEqual(self.browser.texts("#notices li"), report["warnings"])
        self.use_as_a_reader_would(report)

    def test_events_and_path_are_drawn_where_they_were(self):
        self.open_trace(traces.two_sites())
        self.browser.click("#whole")
        on_device, on_host = 1_100_000, 1_400_000
        for time, colours in (
            (on_device, ["kernel", "wait", "card", "kernel", "ink"]),
            (on_host, ["host", "card", "ink", "card", "card"]),
        ):
            places = ("path", 0), ("call", 1), ("call", 18), ("device", 0), ("device", 18)
            self.assertEqual([self.colour_at(b, time, below) for b, below in places], colours)

    def test_replay_moves_the_work_and_offers_each_scenario(self):
        report = self.open_trace(traces.two_sites())
        self.browser.press("0", "r")
        self.expect_replay(report["window_ns"] - report["fixes"][0]["gain_ns"])
        self.assertEqual(self.colour_at("call", 100_000, 1), "wait")
        self.assertEqual(self.colour_at("call", 100_000, 1, panel=1), "card")
        self.browser.evaluate("""{
            const menu = document.getElementById("scenario");
            menu.selectedIndex = menu.length - 1;
            menu.dispatchEvent(new Event("change"));
        }""")
        self.expect_replay(report["window_ns"] - report["joint_gain_ns"])

    def test_a_replay_in_parts_is_the_replay_of_the_whole(self):
        def replayed_kernels(*options):
            self.open_trace(traces.two_sites(steps=200), *options)
            self.browser.click("#replay")
            self.browser.settle("tracecp.timeline.replay")
            return self.browser.evaluate("""[...tracecp.timeline.replay.timed(
                tracecp.timeline.model.rows.find(row => row.band === "device")).start]""")

        whole = replayed_kernels()
        self.assertLess(whole[-1], 0.9 * self.browser.evaluate("tracecp.process.window_ns"))
        self.assertEqual(replayed_kernels("--part-size", "400"), whole)

    def test_mouse(self):
        browser = self.browser
        report = self.open_trace(traces.two_sites())
        browser.click("#whole")
        x, y = self.point_at("device", 1_100_000)
        browser.mouse("mouseMoved", x, y)
        browser.settle("!document.getElementById('tooltip').hidden")
        self.assertIn("first_kernel", browser.text("#tooltip"))
        browser.drag((x, y), (x, y))
        self.assertEqual(self.selected(), ["first_kernel", 1_012_000, 1_212_000])

        browser.mouse("mouseWheel", x, y, deltaX=0, deltaY=-100, modifiers=CONTROL)
        browser.settle(f"tracecp.timeline.length < {report['window_ns']}")
        self.assertAlmostEqual(self.point_at("device", 1_100_000)[0], x, delta=1)
        browser.drag((x, y), (x - 100, y))
        self.assertAlmostEqual(self.point_at("device", 1_100_000)[0], x - 100, delta=1)

        rows = "tracecp.timeline.panels[0].rows.map(row => row.band)"
        self.assertNotIn("function", browser.evaluate(rows))
        browser.click(".names button")
        self.assertIn("function", browser.evaluate(rows))

        x, y = self.point_at("call", 1_670_000)
        browser.drag((x, y), (x, y))
        self.assertIn("second", browser.text("#finding h3"))

    def tab_to(self, selector):
        for _ in range(20):
            if self.browser.evaluate(f"document.activeElement.matches('{selector}')"):
                return
            self.browser.press("Tab")
        self.fail(f"Tab does not reach {selector}")

    def test_keyboard_alone(self):
        press, wait = self.browser.press, "cudaStreamSynchronize"
        report = self.open_trace(traces.two_sites())
        self.tab_to("#findings .wait")
        press("ArrowDown", "Enter")
        self.assertIn("second", self.browser.text("#finding h3"))
        press("ArrowUp", "Enter")
        self.assertEqual(self.selected(), [wait, 2_026_000, 2_272_000])
        self.tab_to("#replay")
        press(" ")
        self.expect_replay(report["window_ns"] - report["fixes"][0]["gain_ns"])
        self.tab_to("#panels")
        press("ArrowDown")
        self.assertEqual(self.selected()[0], "first_kernel")
        press("ArrowRight", "ArrowRight", "f")
        self.assertEqual(self.selected(), ["second_kernel", 2_612_000, 2_712_000])
        self.assertEqual(self.view(), [2_587_000, 2_737_000])
        press("w", "d")
        self.assertEqual(self.view(), [2_627_000, 2_727_000])
        press("p")
        self.assertEqual(self.selected(), [wait, 2_026_000, 2_272_000])
        press("n")
        self.assertTrue(3_000_000 < self.selected()[1] < 3_100_000)
        press("0", "Escape")
        self.assertEqual(self.view(), [0, report["window_ns"]])
        self.assertIsNone(self.browser.evaluate("tracecp.timeline.selection"))

    def test_operations_sort_and_filter(self):
        operations = self.open_trace(traces.two_sites())["operations"]
        by_name = {operation["name"]: operation for operation in operations}

        def shown(field):
            return [
                by_name[name][field] for name in self.browser.texts("#operations td:first-child")
            ]

        for column, field in (3, "total_ns"), (4, "self_ns"), (5, "on_path_ns"):
            known = sorted(o[field] for o in operations if o[field] is not None)
            unknown = [None] * (len(operations) - len(known))
            for expected in known[::-1], known:
                self.browser.click("#operations th button", column)
                self.assertEqual(shown(field), expected + unknown)
        self.browser.click("#filter")
        self.browser.press(*"SECOND_")
        cells = ["second_kernel", "kernel", "4", "400 µs", "–", "400 µs"]
        self.assertEqual(self.browser.texts("#operations td"), cells)

    def test_light_and_dark_in_a_narrow_window(self):
        pixel = f"{PIXEL}(tracecp.timeline.panels[0], 300, 0)[0]"
        self.open_trace(traces.two_sites(), scheme="dark", width=600)
        self.assertLess(self.browser.evaluate(pixel), 50)
        self.browser.click("#theme")
        self.assertEqual(self.browser.evaluate(pixel), 255)
        self.assertLessEqual(self.browser.evaluate("document.documentElement.scrollWidth"), 600)

    def test_browser_understands_every_style(self):
        self.open_trace(traces.two_sites())
        style = (ROOT / "cli" / "html" / "page" / "page.css").read_text()
        declarations = re.findall(r"([\w-]+): ([^;{}]+?)(?: !important)?;", style)
        self.assertGreater(len(declarations), 100)
        unknown = f"{json.dumps(declarations)}.filter(pair => !CSS.supports(...pair))"
        self.assertEqual(self.browser.evaluate(unknown), [])
        self.assertLessEqual(set(re.findall(r"var\((--[\w-]+)", style)), dict(declarations).keys())

    def test_hostile_names_stay_text(self):
        folder = self.scratch()
        for rank in range(2):
            traces.write_hostile(folder / f"<img src=x>{rank}\x1b\udcff.json", rank)
        self.show(folder)
        self.assertEqual(self.browser.text("#title"), "<img src=x>0\\x1b\\xff.json")
        self.assertIn(f"gpu{traces.ON_PAGE}", self.browser.text("#badges"))
        self.assertIn(f"file{traces.ON_PAGE}.py", self.browser.text("#finding"))
        labels = self.browser.evaluate("tracecp.timeline.model.labels.map(label => label.name)")
        for name in f"kernel{traces.ON_PAGE}", f"range{traces.ON_PAGE}":
            self.assertIn(name, self.browser.texts("#operations td"))
            self.assertIn(name, labels)
        self.assertEqual(self.browser.texts("img"), [])
        self.assertNotRegex(self.browser.text("main"), "[\x1b\u202e\ufffd]")

    def open_job(self, name, *arguments):
        folder = self.scratch()
        CASES[name].write(folder)
        return self.open(folder, *arguments)["job"]

    def path_by_process(self):
        """Checks that the path tiles the window."""
        starts, ends, processes = self.browser.evaluate("""{
            const {path, labels, trackById} = tracecp.timeline.model;
            [[...path.start], [...path.end],
             [...path.label].map(label => trackById.get(labels[label].track)?.process ?? null)];
        }""")
        self.assertEqual([*starts, self.browser.evaluate("tracecp.process.window_ns")], [0, *ends])
        times = Counter()
        for start, end, process in zip(starts, ends, processes, strict=True):
            times[process] += end - start
        return times

    def test_a_joined_job_has_one_path_that_crosses_ranks(self):
        job = self.open_job("tensor-data")
        drawn = self.path_by_process()
        before_its_recording = drawn.pop(None, 0)
        self.assertGreater(len(drawn), 2)
        for rank in job["critical_path"]["by_rank"]:
            self.assertIn(rank["on_path_ns"] - drawn[rank["rank"]], (0, before_its_recording))
        self.assertEqual(self.browser.evaluate("tracecp.timeline.model.tracks[0].process"), 5)
        self.assertNotRegex(self.browser.text("#figures"), r"-\d|NaN")
        self.assertEqual(len(self.browser.texts("#collectives tbody tr")), 6)

    def test_skewed_clocks_become_one(self):
        self.open_job("late-groups")
        ends = self.browser.evaluate("""{
            const {rows, labels} = tracecp.timeline.model;
            rows.filter(row => row.count && labels[row.label[0]].name.startsWith("ncclDev"))
                .map(row => [...row.end]);
        }""")
        self.assertEqual([len(of_rank) for of_rank in ends], [36] * 4)
        self.assertLess(max(max(each) - min(each) for each in zip(*ends, strict=True)), 10_000)

    def test_the_map_of_lateness_leads_to_the_late_ranks_step(self):
        job, browser = self.open_job("late-16"), self.browser
        shades = browser.evaluate("""[...document.querySelectorAll("#lateness > div")].map(row =>
            parseInt(row.children[7].style.getPropertyValue("--late")))""")
        self.assertEqual([shade > 50 for shade in shades], [rank == 11 for rank in range(16)])
        browser.click("#lateness > div:nth-child(12) > div", 6)
        step, (start, end) = job["steps"]["step_ns"], self.view()
        self.assertAlmostEqual((start + end) / 2, 6.5 * step, delta=step)
        self.assertLess(end - start, 4 * step)
        self.assertRegex(browser.text("#findings"), "(?i)rank 11 is late")
        browser.click("#processes .link", 3)
        self.assertIn("In rank 3", browser.text("#process-name"))
        browser.click("#process-name .link")
        self.assertTrue(self.is_shown("#collectives"))

    def test_a_job_that_is_read_in_parts_has_the_same_path(self):
        window = self.open_job("tensor-data")["window_ns"]
        whole = self.path_by_process()
        self.open_job("tensor-data", "--part-size", "200")
        self.assertLess((whole - self.path_by_process()).total(), window / 50)

    def test_of_many_ranks_the_path_is_whole(self):
        folder = self.scratch()
        Case(programs.one_bucket, 20, Fault("moving"), steps=60).write(folder)
        self.open(folder)
        self.assertIn(None, self.path_by_process())
        self.assertEqual(len(self.browser.texts("#lateness > div")), 20)

    @unittest.skipUnless(RANKS.exists(), "the header of NCCL is not installed")
    def test_a_process_whose_devices_are_ranks_is_a_job(self):
        self.open(self.trace(*threads(2, "all-reduce"), env=DEVICES).output)
        self.assertEqual(len(self.browser.texts("#lateness > div")), 2)
        self.assertIn("cudaStreamSynchronize", self.browser.text("#findings"))
        self.path_by_process()
        self.browser.click("#processes .link")
        self.browser.click("#process-name .link")
        self.assertTrue(self.is_shown("#collectives"))

    def test_a_job_that_is_not_joined(self):
        folder, browser = self.scratch(), self.browser
        for rank in range(18):
            traces.rank_of_job(rank, 100 if rank == 5 else 400 + rank, 1000 * (1 + rank)).write(
                folder / f"{rank}.json"
            )
        job = self.open(folder)
        self.assertIsNone(job["job"])
        self.assertIn("The others wait for rank 5", browser.text("#job-verdict"))
        self.assertEqual(browser.text("#process-name"), "In rank 5")
        self.assertRegex(browser.text("#job-findings .merged"), r"72 times.* to .*, in 18 of 18")
        browser.click("#processes .link", 2)
        self.assertEqual(browser.text("#process-name"), "In rank 2")
        self.use_as_a_reader_would(job["processes"][2])
        browser.click("#processes .link", 17)
        self.assertIn("no findings or timeline for this process", browser.text("#notices"))
        self.assertFalse(self.is_shown("#timeline"))
        browser.click("#job-findings .merged")
        self.assertEqual(browser.text("#process-name"), "In rank 5")
        self.assertEqual(self.selected()[0], "cudaStreamSynchronize")

    def test_steady_steps_lead_where_set_up_drowns_them(self):
        report = self.open_trace(after_set_up(1_000_000).trace)
        steady = report["steps"]["verdict"]["text"].split(":")[0]
        self.assertEqual(self.browser.text("#verdict strong"), steady)
        self.assertIn("Bound by host code", self.browser.text("#whole-verdict"))
        self.assertRegex(self.browser.text("#legend"), r"of a steady step.*kernels 49%")
        self.assertRegex(self.browser.text("#findings .wait"), r"µs a step.*45% of a step")
        self.open_trace(traces.two_sites())
        self.assertFalse(self.is_shown("#whole-verdict"))

    def test_the_chart_of_steps_marks_the_slowest(self):
        def step(program, number):
            program.host(30_000 if number == 6 else 500)
            program.launch(400)

        self.open_trace(Program().steps(10, step).trace)
        self.assertTrue(self.is_shown("#step-bars .slow"))
        self.assertRegex(self.browser.text("#slowest"), r"^Step 7 takes 30\.\d ms")

    def flame_widths(self):
        return self.browser.evaluate("""Object.fromEntries([...document.querySelectorAll(
            "#flame button")].map(e => [e.title.split(": ")[0], parseFloat(e.style.width)]))""")

    def test_a_host_site_leads_the_list_and_is_named_on_the_timeline(self):
        report, browser = self.open_trace(traces.loader_and_hidden_work()), self.browser
        self.assertEqual(report["ranking"][0]["in"], "host_sites")
        self.assertRegex(
            browser.texts("#findings .site")[0], r"^load in train.py.*sleeping.*% of a step"
        )
        self.assertIn(report["host_sites"][0]["advice"], browser.text("#finding"))
        name, start, end = self.selected()
        self.assertEqual((name, end - start), ("load in train.py: sleeping", 2_000_000))
        browser.click("#findings .wait")
        browser.click("#whole")
        x, y = self.point_at("host", 2_300_000)
        browser.drag((x, y), (x, y))
        self.assertEqual(self.selected(), ["hidden in train.py", 2_012_000, 2_512_000])
        x, y = self.point_at("host", 1_000_000)
        browser.drag((x, y), (x, y))
        self.assertIn("sleeping", browser.text("#finding h3"))

    def test_flame_graph_and_lines_have_only_the_path(self):
        self.open_trace(traces.loader_and_hidden_work())
        widths = self.flame_widths()
        self.assertAlmostEqual(widths["load (train.py:2)"], 100 * 2000 / 3032, delta=0.1)
        self.assertAlmostEqual(widths["[GPU] gemm"], 100 * 1000 / 3032, delta=0.1)
        self.assertNotIn("hidden (train.py:8)", widths)
        lines = self.browser.texts("#lines tbody tr")
        self.assertRegex(lines[0], r"^load \(train.py:2\).*\(66%\)$")
        self.assertRegex(lines[1], r"^forward \(train.py:5\).*\(33%\)$")
        self.assertRegex(self.browser.texts("#launches tbody tr")[0], r"forward.*aten::mm.*gemm6")

        self.browser.click("#flame button[title^=forward]")
        self.assertNotIn("load (train.py:2)", self.flame_widths())
        self.assertGreater(self.flame_widths()["[GPU] gemm"], 99)
        self.browser.click("#flame button")
        self.assertEqual(self.flame_widths(), widths)

    def test_host_only_claims_no_gain(self):
        trace = traces.two_sites()
        trace.events = [e for e in trace.events if e["cat"] not in ("kernel", "gpu_memcpy")]
        self.open_trace(trace)
        self.assertIn("host only", self.browser.text("#badges"))
        self.assertIn("no gains are claimed", self.browser.text("#fixes-note"))
        self.assertFalse(self.is_shown("#what-if"))

    def test_truncated_trace_is_labelled(self):
        run = self.trace(BUILD / "examples" / "readback", "bad")
        (recording,) = run.output.glob("*/*.tracecp")
        recording.write_bytes(recording.read_bytes()[:-5000])
        self.assertFalse(self.open(recording)["complete"])
        self.assertIn("incomplete", self.browser.text("#badges"))

    def test_one_instant(self):
        trace = Kineto()
        trace.call("cudaLaunchKernel", 5, 5)
        self.open_trace(trace)
        self.browser.click("#panels")
        self.browser.press("w", "n", "r", "f", "ArrowDown", "ArrowUp", "ArrowRight")
        self.assertEqual(self.selected(), ["cudaLaunchKernel", 0, 0])

    def test_endless_recursion_is_cut_and_says_so(self):
        trace = traces.two_sites()
        for depth in range(230):
            trace.function("train.py(1): recurse", 6000 + depth, 7000 - depth)
        self.open_trace(trace)
        self.assertIn("leaves out 30 events", self.browser.text("#omissions"))

    def test_pipe_gives_the_timeline_too(self):
        self.show("/dev/stdin", piped=traces.two_sites().text())
        self.assertEqual(self.browser.text("#title"), "stdin")
        self.assertTrue(self.is_shown("#timeline"))
        self.browser.click("#findings .wait", 1)
        self.assertIn("second", self.browser.text("#finding h3"))

    def test_window_and_what_if_options(self):
        options = "--range", "ProfilerStep#1", "--what-if", "first_kernel=0.5"
        self.open_trace(traces.two_sites(), *options)
        self.browser.press("0")
        self.assertEqual(self.view(), [0, 1_000_000])
        self.assertIn("900 µs: 100 µs less", self.browser.text("#notices"))

    def test_very_long_trace_is_merged_and_says_so(self):
        steps = 12_500
        self.show(traces.write_long(self.scratch() / "long.json", steps))
        self.assertLess(self.path.stat().st_size, 10 << 20)
        self.assertIn("of 1,250,000 events are merged", self.browser.text("#omissions"))
        items, events, busy = self.browser.evaluate("""{
            const rows = tracecp.timeline.model.rows.slice(1).filter(row => row.band !== "host");
            const add = (a, b) => a + b;
            [rows.map(row => row.count).reduce(add),
             rows.map(row => row.events.reduce(add)).reduce(add),
             rows.find(row => row.band === "operator").busy.at(-1)];
        }""")
        self.assertEqual((events, busy), (steps * traces.EVENTS_IN_LONG_STEP, steps * 590_000))
        self.assertLess(items, 1_000_000)
        drawn, true = self.browser.evaluate("""{
            const sum = new Float64Array(tracecp.process.by_category.length);
            tracecp.timeline.model.pathUntil(Infinity, sum);
            [[...sum], tracecp.process.by_category];
        }""")
        for in_picture, in_report in zip(drawn, true, strict=True):
            self.assertAlmostEqual(in_picture, in_report, delta=sum(true) / 100)
        self.browser.click("#findings .wait")
        name, start, end = self.selected()
        self.assertEqual((name, end - start), ("cudaMemcpy", 265_000))
        self.browser.press("0", "r")
        self.expect_replay(
            self.browser.evaluate("""tracecp.process.window_ns -
            tracecp.process.findings[0].gain_ns""")
        )
