"""Bad evidence is repaired, or else said on the first screen, with no gain and no pass."""

import copy

from tests.gate.support import Program, TestCase, training


def named(program, name):
    return [event for event in program.trace.events if event["name"] == name]


def without(program, events):
    gone = set(map(id, events))
    program.trace.events[:] = [event for event in program.trace.events if id(event) not in gone]
    return program


def renamed(program, old, new):
    for event in named(program, old):
        event["name"] = new
    return program


def on_device(program):
    return [event for event in program.trace.events if "stream" in event["args"]]


def timed_by_syncs(steps=10):
    """The stream is idle from each sync to the next step's kernel."""

    def step(program, _):
        program.host(1000)
        program.launch(1000)
        program.wait()

    return Program().steps(steps, step)


class EvidenceTest(TestCase):
    def told(self, program):
        """The report, and the counts of the notices that its first screen has."""
        report = self.json_of("report", program)
        notices = [notice for notice in report["notices"] if notice["affects_answer"]]
        screen = " ".join(self.run_command("report", program).stdout.splitlines()[:24])
        for notice in notices:
            self.assertIn(notice["text"][:40], screen)
        return report, {notice["code"]: notice["count"] for notice in notices}

    def assert_healthy(self, program):
        report, notices = self.told(program)
        self.assertEqual((report["complete"], notices), (True, {}))

    def assert_repaired(self, program, clean, **expected):
        report, notices = self.told(program)
        right = self.json_of("report", clean)
        self.assertEqual((report["complete"], notices), (True, expected))
        for key in ("window_ns", "counts"):
            self.assertEqual(report[key], right[key])
        self.assertAlmostEqual(report["joint_gain_ns"], right["joint_gain_ns"], delta=50_000)
        self.assertEqual(self.json_of("check", program, status=1)["result"], "fail")

    def assert_withheld(self, program, lost):
        report, notices = self.told(program)
        self.assertEqual(notices.get("much_work_lost"), lost)
        self.assertEqual((report["complete"], report["joint_gain_ns"]), (False, None))
        self.assertEqual(self.json_of("check", program, status=2)["result"], "undecided")


class LostWork(EvidenceTest):
    def test_kernels_that_later_work_shows_to_have_run(self):
        program = training()
        self.assert_withheld(without(program, named(program, "gemm")[3:6]), 3)

    def test_graph_launches(self):
        program = renamed(training(), "cudaLaunchKernel", "cudaGraphLaunch")
        self.assert_withheld(without(program, named(program, "gemm")[1:]), 9)
        self.assertIn("9 of 10 graph launches", self.words_of("report", program))

    def test_records_that_stop_while_the_program_goes_on(self):
        program = timed_by_syncs()
        self.assert_withheld(without(program, named(program, "gemm")[5:]), 4)

    def test_records_that_stop_early_before_one_last_sync(self):
        program = training(lines=(), steps=20, kernel=10)
        program.wait()
        self.assert_withheld(without(program, named(program, "gemm")[3:]), 17)

    def test_graphs_that_lack_their_last_nodes(self):
        def step(program, number):
            launch = program.trace.call("cudaGraphLaunch", program.now, program.now + 5)
            for node in range(4 - number % 2):
                program.trace.kernel(f"node{node}", *program.on_device(2000), launch)
            program.host(6)
            program.item(20)

        program = Program().steps(10, step)
        self.assert_healthy(program)
        self.assert_withheld(without(program, named(program, "node3")[1:]), 4)

    def busy_steps(self):
        def step(program, _):
            for _ in range(60):
                program.launch(10, "small")
            program.launch(3000)
            program.item(20)

        return Program().steps(10, step)

    def test_few_launches_that_are_much_of_the_time(self):
        program = self.busy_steps()
        self.assert_withheld(without(program, named(program, "gemm")[2:7]), 5)

    def test_a_small_loss_leaves_the_gains_but_cannot_pass(self):
        program = self.busy_steps()
        report, notices = self.told(without(program, named(program, "small")[100:101]))
        self.assertEqual(notices, {"some_work_lost": 1})
        self.assertIsNotNone(report["joint_gain_ns"])
        self.run_command("check", program, "--max-gain", "90%", status=2)
        self.run_command("check", program, "--max-gain", "90%", "--allow-incomplete")

    def test_a_profiler_that_started_late(self):
        program = training()
        report, notices = self.told(without(program, on_device(program)[:5]))
        self.assertTrue(report["complete"])
        self.assertEqual(list(notices), ["work_outside_records", "unexplained_syncs"])
        self.assertLess(report["joint_gain_ns"], 7_300_000)

    def test_work_that_was_still_queued_beside_another_stream(self):
        program = Program()
        for number in range(40):
            program.launch(1000)
            program.trace.launch("side", program.now, (program.now + 8, program.now + 9), stream=9)
            program.host(500 if number < 39 else 0)
        self.assert_healthy(without(program, named(program, "gemm")[21:]))

    def test_launches_under_capture_and_empty_graphs(self):
        def step(program, number):
            names = ["cudaStreamBeginCapture", "cudaLaunchKernel", "cudaStreamEndCapture"]
            for name in (names if number == 3 else []) + ["cudaGraphLaunch", "cudaMemcpyAsync"]:
                program.trace.call(name, program.now, program.now + 5)
                program.host(200)
            program.launch(1000)
            program.item(20)

        self.assert_healthy(Program().steps(10, step))


class ImpossibleDurations(EvidenceTest):
    def test_a_kernel_that_later_work_or_a_sync_disproves(self):
        for make in (training, timed_by_syncs):
            for index in (0, 4, 9):
                with self.subTest(make=make.__name__, index=index):
                    program = make()
                    named(program, "gemm")[index]["dur"] = 900_000
                    self.assert_repaired(program, make(), overlong_work=1)

    def test_a_kernel_whose_start_is_wrong(self):
        for early in (5000, 900_000):
            program = training()
            kernel = named(program, "gemm")[4]
            kernel.update(ts=kernel["ts"] - early, dur=kernel["dur"] + early)
            self.assert_repaired(program, training(), overlong_work=1)

    def test_a_long_kernel_on_another_stream_is_no_fault(self):
        program = training()
        program.trace.launch("persistent", 900, (908, 900_000), stream=9)
        self.assert_healthy(program)

    def test_a_late_clock_is_no_wrong_duration(self):
        program = training(kernel=4000, host=4000)
        for event in on_device(program):
            event["ts"] += 3000
        report, notices = self.told(program)
        self.assertEqual((report["complete"], list(notices)), (True, ["unexplained_syncs"]))

    def test_a_call_that_its_thread_outruns(self):
        for name, index in (
            ("cudaLaunchKernel", 3),
            ("cudaStreamSynchronize", 3),
            ("cudaStreamSynchronize", 9),
        ):
            with self.subTest(name=name, index=index):
                program = training()
                named(program, name)[index]["dur"] = 900_000
                self.assert_repaired(program, training(), overlong_calls=1)

    def test_a_last_sync_that_outlasts_everything(self):
        program, clean = training(), training()
        program.trace.call("cudaDeviceSynchronize", program.now, program.now + 900_000)
        clean.trace.call("cudaDeviceSynchronize", clean.now, clean.now)
        self.assert_repaired(program, clean, overlong_calls=1)

    def test_the_drivers_calls_inside_a_slow_call_are_no_fault(self):
        program = training()
        program.trace.call("cudaMalloc", 100, 900)
        program.trace.call("cuMemAlloc", 110, 200, "cuda_driver")
        self.assert_healthy(program)


class Duplicates(EvidenceTest):
    def test_copies_are_dropped(self):
        for categories in ({"kernel"}, {"cuda_runtime"}, {"user_annotation"}, None):
            with self.subTest(categories):
                program = training()
                events = program.trace.events
                copies = [e for e in events if not categories or e["cat"] in categories]
                events += copy.deepcopy(copies)
                self.assert_repaired(program, training(), duplicate_events=len(copies))
                self.assertEqual(self.json_of("report", program)["steps"]["count"], 10)


class UnknownCalls(EvidenceTest):
    def test_one_that_ends_with_the_queue_is_a_wait(self):
        program = renamed(timed_by_syncs(), "cudaStreamSynchronize", "cudaAwaitAll")
        self.assert_repaired(program, timed_by_syncs(), unknown_calls_wait=10)

    def test_one_that_ends_with_its_own_copy_is_a_blocking_copy(self):
        def step(program, _):
            program.host(1000)
            program.launch(1000)
            runs = program.on_device(2)
            call = program.trace.call("cudaFetch", program.now, runs[1] + 5)
            program.trace.memcpy("DtoH (Device -> Pinned)", *runs, call)
            program.now = runs[1] + 6

        report, notices = self.told(Program().steps(10, step))
        self.assertEqual(notices, {"unknown_calls_wait": 10})
        self.assertEqual(report["findings"][0]["kind"], "scalar_readback")

    def test_one_that_ends_with_some_of_the_work_cannot_pass(self):
        def step(program, _):
            program.launch(1000)
            first_ends = program.device_free
            program.launch(1000, "second")
            program.trace.call("cudaAwaitSome", program.now, first_ends + 5)
            program.now = first_ends + 3000

        program = Program().steps(10, step)
        self.assertEqual(self.told(program)[1], {"unknown_calls_may_wait": 10})
        self.run_command("check", program, status=2)

    def test_one_that_is_only_slow_is_no_wait(self):
        def step(program, _):
            program.launch(300)
            program.trace.call("cudaPonder", program.now, program.now + 2000)
            program.host(2001)

        self.assert_healthy(Program().steps(10, step))
