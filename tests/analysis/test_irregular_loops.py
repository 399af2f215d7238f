"""Steps, verdicts and stalls on loops as irregular as real ones."""

import random

from tests.gate.support import US, Program, TestCase, training

NAMES = ["norm", "project", "attend", "activate"]


def layers(program, count, length=20, prefix=""):
    for _ in range(count):
        for name in NAMES:
            program.launch(length, prefix + name)


def loop(steps, body):
    program = Program()
    for number in range(steps):
        body(program, number)
    return program


def call(program, name, length):
    program.trace.call(name, program.now, program.now + length)
    program.now += length + 1


def random_training(seed):
    """Returns the program, and how many batches it takes."""
    chance = random.Random(seed)
    batches, depth = chance.randint(20, 50), chance.randint(2, 12)
    accumulation, evaluation, checkpoint = (chance.choice([0, n]) for n in (4, 15, 17))
    is_uneven, reads = chance.random() < 0.5, chance.random() < 0.7
    host, kernel = chance.choice([5, 300, 4000]), chance.choice([3, 30, 300])
    program = Program()
    for _ in range(chance.choice([0, 3, 40])):
        program.launch(5, "initialize")
    program.host(chance.choice([0, 60_000_000]))
    for batch in range(1, batches + 1):
        scale = chance.choice([1, 1, 1, 20]) if is_uneven else 1
        program.host(host * scale)
        program.launch(kernel, "embed")
        layers(program, depth, kernel * scale)
        program.launch(kernel, "loss")
        layers(program, depth, kernel * scale, "backward_")
        if reads:
            program.item(20)
        if not accumulation or batch % accumulation == 0:
            program.launch(kernel, "update")
        if evaluation and batch % evaluation == 0:
            layers(program, 3 * depth, kernel)
            program.launch(kernel, "accuracy")
        if checkpoint and batch % checkpoint == 0:
            program.host(2_000_000)
    return program, batches


class AnalysisTest(TestCase):
    def report(self, program, *options):
        return self.report_of(self.path_of(program), *options)

    def screen(self, program):
        text = self.tracecp("report", self.path_of(program), "--format=summary").stdout
        return " ".join(text.split())


class RandomPrograms(AnalysisTest):
    def test_the_steps_are_found_and_the_figures_agree(self):
        bounds = set()
        for seed in range(60):
            with self.subTest(seed):
                program, batches = random_training(seed)
                report = self.report(program)
                steps = report["steps"]
                self.assertEqual((steps["count"], steps["marker"]), (batches, "embed"))
                step, floor = steps["mean_step_ns"], steps["mean_floor_ns"]
                verdict, gain = steps["verdict"], steps["joint_step_gain_ns"]
                self.assertLessEqual(floor, step - gain)
                self.assertLessEqual(gain * (batches - 11), report["joint_gain_ns"])
                self.assertAlmostEqual(sum(steps["by_category"].values()), step, delta=20)
                if verdict["side"] == "host":
                    self.assertLess(floor, step * 0.9)
                else:
                    self.assertGreater(floor, step * 0.45)
                bounds.add(verdict["bound"])
        self.assertEqual(bounds, {"gpu", "host_code", "launches", "syncs"})


class Steps(AnalysisTest):
    def test_each_token_is_a_step_whatever_the_prompts(self):
        program = Program()
        for _ in range(4):
            program.launch(50, "mask")
            program.launch(50, "positions")
            for _ in range(10):
                program.launch(5, "embed")
                layers(program, 8)
                program.launch(5, "sample")
                program.item(9)
        self.assertEqual(self.report(program)["steps"]["count"], 40)

    def test_tokens_are_the_steps_wherever_the_window_begins(self):
        def token(program, _):
            program.launch(5, "embed")
            layers(program, 8)
            program.launch(5, "sample")
            program.item(9)

        program = loop(40, token)
        for start in range(10, 800, 60):
            with self.subTest(start):
                steps = self.report(program, f"--from={start}us")["steps"]
                self.assertIn(steps["count"], (38, 39, 40))

    def test_sequences_of_any_length_are_steps(self):
        def batch(program, number):
            program.launch(10, "embed")
            layers(program, 6 + number * 7 % 11)
            program.launch(10, "loss")

        self.assertEqual(self.report(loop(20, batch))["steps"]["count"], 20)

    def test_the_layers_of_one_pass_are_no_steps(self):
        program = Program()
        layers(program, 24)
        program.trace.function("nn.Module: Model_0", 990, program.now)
        self.assertIsNone(self.report(program)["steps"])

    def test_ranges_around_layers_are_no_steps(self):
        def batch(program, _):
            program.launch(10, "embed")
            program.steps(6, lambda *_: layers(program, 1), "layer {}")

        self.assertEqual(self.report(loop(5, batch))["steps"]["count"], 5)

    def test_threads_that_run_the_same_loop_do_not_cut_each_others_steps(self):
        for has_ranges in True, False:
            program, chance = Program(), random.Random(0)
            for step in range(1, 21):
                for thread in 1, 2:
                    at = step * 1000 + (thread - 1) * chance.choice([-30, 30])
                    for i, name in enumerate(NAMES):
                        runs = at + 20 + 200 * i, at + 200 * (i + 1)
                        program.trace.launch(name, at + 6 * i + 1, runs, thread, device=thread)
                    if has_ranges:
                        program.trace.range("step", at, at + 900, thread=thread)
            with self.subTest(has_ranges=has_ranges):
                steps = self.report(program)["steps"]
                self.assertEqual(steps["count"], 20)
                self.assertEqual(set(steps["durations_ns"][1:-1]), {1000 * US})

    def test_ranges_around_loading_and_epochs_are_no_steps(self):
        def batch(program, _):
            program.launch(1000, "embed")
            program.item(20)

        program = Program().steps(4, lambda program, _: program.host(15_000_000), "load shard {}")
        program.steps(3, lambda *_: [batch(program, n) for n in range(20)], "epoch {}")
        self.assertEqual(self.report(program)["steps"]["count"], 60)

    def test_an_early_pause_is_warm_up_and_a_long_slow_phase_is_not(self):
        def paused(program, number):
            program.host(30_000_000 if number == 3 else 1000)
            program.launch(1000)

        def slow_then_fast(program, number):
            program.launch(5000 if number < 30 else 1000)

        self.assertEqual(self.report(Program().steps(40, paused))["steps"]["warmup_count"], 4)
        steps = self.report(Program().steps(70, slow_then_fast))["steps"]
        self.assertEqual(steps["warmup_count"], 0)

    def test_the_user_can_say_what_begins_a_step(self):
        def batch(program, number):
            program.steps(1, lambda *_: program.launch(100), f"batch {number}")
            if number % 2:
                program.launch(10, "update")
            if number % 3 == 0:
                program.item(31)

        for pattern, count in {"batch*": 12, "batch 7": 1, "upd": 6, "train.py:31": 4}.items():
            steps = self.report(loop(12, batch), "--step", pattern)["steps"]
            self.assertEqual(steps["count"], count, pattern)
        report = self.report(loop(12, batch), "--step", "rain.py:31")
        self.assertIsNone(report["steps"])
        self.run_command("check", training(lines=()), "--step=nothing", status=2)
        self.assertIn("step_unmatched", [notice["code"] for notice in report["notices"]])

    def test_the_slowest_step_is_named_with_what_it_did(self):
        def step(program, number):
            program.launch(1000)
            program.item(20)
            if number == 7:
                program.host(90_000)
                program.trace.range("save", program.now - 90_000, program.now)

        program = Program().steps(20, step)
        (slowest,) = self.report(program)["steps"]["slowest"]
        self.assertEqual(
            (slowest["index"], slowest["cause"], slowest["excess_ns"]), (7, "save", 90_000 * US)
        )
        self.assertIn("the slowest, 91.0 ms, loses most to save", self.screen(program))


class Verdicts(AnalysisTest):
    def test_a_host_that_spins_on_a_busy_gpu_is_not_the_bound(self):
        def step(program, _):
            program.launch(10_000)
            program.host(9_993)

        program = Program().steps(8, step)
        report = self.report(program)
        self.assertEqual(report["verdict"]["bound"], "gpu")
        self.assertEqual(report["steps"]["verdict"]["bound"], "gpu")
        self.assertIn("The GPU is busy 100% of the time", self.screen(program))
        self.assertIn("start with gemm", self.screen(program))

    def test_work_from_before_the_trace_is_the_gpus(self):
        program = Program(device_free=400_000)
        program.launch(100)
        program.item(20)
        report = self.report(program)
        self.assertEqual(report["verdict"]["bound"], "gpu")
        self.assertEqual(
            report["critical_path"]["top"][0]["name"], "work launched before the window"
        )

    def test_two_close_causes_are_both_named(self):
        verdict = self.report(training(host=4000, kernel=1100))["steps"]["verdict"]
        self.assertEqual((verdict["bound"], verdict["also"]), ("syncs", "host_code"))
        self.assertIsNone(self.report(training(host=40_000))["steps"]["verdict"]["also"])


class Stalls(AnalysisTest):
    def pinning(self, in_steps):
        def step(program, number):
            if number in in_steps:
                call(program, "cudaHostAlloc", 40_000)
            program.launch(5000)
            program.item(20)

        return Program().steps(30, step)

    def test_a_slow_call_in_the_first_step_is_start_up(self):
        report = self.report(self.pinning({0}))
        self.assertEqual(report["stalls"], [])
        self.assertEqual(report["critical_path"]["by_category"]["startup"], 40_000 * US)

    def test_a_slow_call_that_recurs_has_a_gain_and_is_no_sync(self):
        program = self.pinning({10, 15, 20})
        report = self.report(program)
        (stall,) = report["stalls"]
        self.assertEqual((stall["api"], stall["count"]), ("cudaHostAlloc", 3))
        self.assertAlmostEqual(stall["gain_ns"], 120_000 * US, delta=100 * US)
        self.assertEqual(report["critical_path"]["by_category"]["startup"], 0)
        self.assertIn("slow cudaHostAlloc, 3 times", self.screen(program))
        self.run_command("check", program, "--max-syncs=30")

    def test_compiling_in_the_loop_counts_with_the_load_that_ends_it(self):
        def step(program, number):
            if number in (8, 14):
                program.host(500_000)
                call(program, "cuModuleLoadData", 50)
            if number == 11:  # a checkpoint, and then a kernel that loads lazily
                program.host(700_000)
                call(program, "cuLibraryLoadData", 30)
            program.launch(5000)
            program.item(20)

        (stall,) = self.report(Program().steps(20, step))["stalls"]
        self.assertAlmostEqual(stall["gain_ns"], 1_000_000 * US, delta=200 * US)
        self.assertIn("compiled", stall["advice"])
        self.assertIn("stalls in cuModuleLoadData", self.screen(Program().steps(20, step)))
