"""tracecp check, on traces whose every time is known."""

from tests.gate.support import Program, TestCase, cut_short, host_only, training
from tests.importers import builders


def with_set_up(lines):
    program = Program()
    for _ in range(3):
        program.launch(2000, "initialize")
        program.item(5, "load")
        program.host(2000)

    def step(program, _):
        program.host(1000)
        program.launch(1000)
        for line in lines:
            program.item(line)

    return program.steps(10, step)


class Limits(TestCase):
    def value(self, *arguments, status):
        check = self.json_of("check", *arguments, status=status)
        self.assertEqual(check["result"], ["pass", "fail", "undecided"][status])
        (limit,) = check["limits"]
        return limit["value"]

    def test_the_default_fails_only_on_what_is_worth_fixing(self):
        self.assertEqual(self.value(training(), status=1), 1)
        self.assertEqual(self.value(training(host=1, kernel=5000), status=0), 0)
        words = self.words_of("check", training(), status=1)
        self.assertRegex(
            words, r"FAILED.*train.py:20: scalar read-back.*Keep the value on the device"
        )

    def test_a_limit_may_be_reached_and_final_waits_do_not_count(self):
        self.assertEqual(self.value(training(), "--max-syncs", 9, status=0), 9)
        self.assertEqual(self.value(training(), "--max-syncs", 8, status=1), 9)
        self.assertEqual(self.value(training(every=10), "--max-syncs", 0, status=0), 0)

    def test_syncs_per_step(self):
        self.assertEqual(self.value(training(), "--max-syncs-per-step", 1, status=0), 0.9)
        self.assertEqual(self.value(training((20, 21)), "--max-syncs-per-step", 1, status=1), 1.9)
        self.assertEqual(self.value(training(every=5), "--max-syncs-per-step", 0.1, status=0), 0.1)

    def test_the_set_up_is_in_no_step(self):
        self.assertEqual(self.value(with_set_up([]), "--max-syncs-per-step", 0, status=0), 0)
        check = self.json_of("check", with_set_up([20]), "--max-syncs-per-step", 0, status=1)
        self.assertEqual({f["line"]: f["fails"] for f in check["findings"]}, {5: False, 20: True})

    def test_a_range_leaves_out_the_set_up(self):
        for limit in ([], ["--max-syncs", 0], ["--max-gain", "1%"]):
            with self.subTest(limit):
                self.value(with_set_up([]), *limit, status=1)
                self.value(with_set_up([]), *limit, "--range", "ProfilerStep#*", status=0)
                self.value(with_set_up([20]), *limit, "--range", "ProfilerStep#*", status=1)

    def test_gain_as_a_time_and_as_a_share(self):
        report = self.json_of("report", training())
        gain = report["joint_gain_ns"]
        self.assertEqual(self.value(training(), "--max-gain", f"{gain}ns", status=0), gain)
        self.value(training(), "--max-gain", f"{gain - 1}ns", status=1)
        share = self.value(training(), "--max-gain", "50%", status=0)
        self.assertAlmostEqual(share, 100 * gain / report["window_ns"], places=5)
        self.value(training(), "--max-gain", "40%", status=1)

    def test_any_limit_fails_the_check(self):
        check = self.json_of("check", training(), "--max-syncs", 99, "--max-gain", "1ms", status=1)
        self.assertEqual([limit["result"] for limit in check["limits"]], ["pass", "fail"])

    def test_a_pageable_copy_fails_and_its_pinned_twin_passes(self):
        def uploading(memory):
            def step(program, _):
                program.launch(1000)
                program.upload_without_waiting(20, memory)
                program.host(1000)

            return Program().steps(10, step)

        check = self.json_of("check", uploading("Pageable"), status=1)
        self.assertEqual(
            [(f["kind"], f["fails"]) for f in check["findings"]], [("pageable_copy", True)]
        )
        self.value(uploading("Pinned"), status=0)
        self.value(uploading("Pinned"), "--max-syncs", 0, status=0)

    def test_the_worst_rank_stands_for_the_job(self):
        job = [training((), rank=0), training((20, 21), rank=1), training(rank=2)]
        self.assertEqual(self.value(job, "--max-syncs", 19, status=0), 19)
        words = self.words_of("check", job, "--max-syncs", 18, status=1)
        self.assertIn("(rank 1, the worst of 3 processes)", words)

    def test_nsight_export(self):
        export = builders.readback_loop(4).write(self.folder / "export.sqlite")
        self.assertEqual(self.value(export, "--max-syncs-per-step", 0.5, status=1), 0.75)

    def test_an_output_file_leaves_the_text_for_the_log(self):
        done = self.run_command("check", training(), "-o", "out.sarif", status=1)
        self.assertIn("FAILED", done.stdout)
        self.assertIn('"version": "2.1.0"', (self.folder / "out.sarif").read_text())

    def test_bad_usage(self):
        limits = {
            "--max-syncs": ["-1", "1.5", "", "many"],
            "--max-syncs-per-step": ["-1", "nan", "0,5"],
            "--max-gain": ["5", "0.05", "101%", "-1ms", "nan%"],
        }
        path = self.path_of(training())
        for option, values in limits.items():
            for value in values:
                self.assert_refused("check", path, option, value, saying=f"{option} '{value}'")
        self.assert_refused("check", saying="no input")
        self.assert_refused("check", path, "--range", "nothing", saying="no range is named")
        self.assert_refused("check", path, "--root", path, saying="as the repository")
        self.assert_refused(
            "check", path, "--write-baseline", "b", "--max-syncs", 0, saying="judges"
        )


class NeverInSilence(TestCase):
    def assert_undecided(self, *arguments, saying):
        self.assert_refused("check", *arguments, saying=saying)
        self.assertEqual(self.json_of("check", *arguments, status=2)["result"], "undecided")

    def test_incomplete(self):
        path = cut_short(self.path_of(training(())))
        self.assert_undecided(path, saying=f"{path} is incomplete")
        self.assertIn("is incomplete", self.run_command("check", path, "--allow-incomplete").stdout)
        self.assert_refused("check", path, "--write-baseline", "b", saying="is incomplete")
        self.assertFalse((self.folder / "b").exists())

    def test_one_incomplete_rank(self):
        job = self.path_of([training((), rank=0), training((), rank=1)])
        self.assert_undecided(job, saying=f"{cut_short(job / 'rank1.json')} is incomplete")

    def test_what_was_recorded_can_still_fail(self):
        self.run_command("check", cut_short(self.path_of(training())), "--max-syncs", 2, status=1)

    def test_host_only(self):
        program = host_only(training())
        self.assert_undecided(program, "--max-syncs", 99, saying="has no device activity")
        self.run_command("check", program, "--max-syncs", 99, "--allow-incomplete")
        self.assert_undecided(program, "--allow-incomplete", saying="gains are unknown")
        self.assert_undecided(program, "--allow-incomplete", "--max-gain", "99%", saying="unknown")

    def test_no_steps(self):
        program = Program()
        program.launch(100)
        self.assert_undecided(program, "--max-syncs-per-step", 5, saying="no steps were found")


class Baseline(TestCase):
    def accept(self, program):
        self.run_command("check", program, "--write-baseline", "baseline.txt")
        return (self.folder / "baseline.txt").read_text().splitlines()[1:]

    def failing(self, program, status=1):
        arguments = ("--baseline", "baseline.txt", "--max-syncs", 0)
        check = self.json_of("check", program, *arguments, status=status)
        return sorted(finding["line"] for finding in check["findings"] if finding["fails"])

    def test_its_lines(self):
        self.file("", "src/train.py")
        program = with_set_up([20])
        program.item(90, "finish")
        self.assertEqual(
            self.accept(program),
            [
                "scalar_readback file=src/train.py function=load operation=aten::item"
                " near=5 count=3 steps=10",
                "scalar_readback file=src/train.py function=step operation=aten::item"
                " near=20 count=10 steps=10",
            ],
        )

    def test_it_survives_moved_lines_another_checkout_and_a_longer_run(self):
        self.accept(training((20, 30)))
        moved = training((77, 87), steps=50, file="/ci/src/train.py")
        self.assertEqual(self.failing(moved, status=0), [])
        done = self.run_command("check", moved, "--baseline", "baseline.txt", "--max-gain", "0")
        self.assertEqual(done.stderr, "")

    def test_a_copy_of_an_accepted_line_is_new(self):
        self.accept(training((20, 30)))
        self.assertEqual(self.failing(training((120, 123, 130))), [123])

    def test_a_site_that_runs_more_often_is_no_longer_accepted(self):
        self.accept(training(steps=20, every=5))
        self.assertEqual(self.failing(training(steps=40, every=5), status=0), [])
        self.assertEqual(self.failing(training(steps=20)), [20])
        words = self.words_of("check", training(steps=20), "--baseline", "baseline.txt", status=1)
        self.assertIn("The baseline accepts it for 4 calls, not 20.", words)

    def test_a_site_that_is_gone_is_mentioned(self):
        self.accept(training((20, 30)))
        done = self.run_command("check", training(), "--baseline", "baseline.txt")
        self.assertEqual(done.stderr, "tracecp: baseline.txt:3: this entry matches no finding\n")

    def test_sites_with_no_stack_and_jobs(self):
        job = [training((None,), rank=rank) for rank in range(2)]
        self.assertEqual(
            self.accept(job),
            ["scalar_readback operation=aten::item range=ProfilerStep#\\* count=10 steps=10"],
        )
        self.assertEqual(self.failing(job, status=0), [])

    def test_it_serves_as_suppressions(self):
        self.accept(training())
        report = self.json_of("report", training((25,)), "--suppress", "baseline.txt")
        self.assertEqual([finding["accepted"] for finding in report["findings"]], [True])
