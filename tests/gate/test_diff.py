"""tracecp diff, on traces whose every time is known."""

from tests.gate.support import (
    US,
    Program,
    TestCase,
    after_set_up,
    cut_short,
    fates,
    host_only,
    training,
)
from tests.importers import builders
from tests.support.paths import RECORDINGS


def two_phases(lines, **more):
    """A read-back after a long kernel and one after a short kernel, which cost apart."""

    def step(program, _):
        for line, length in zip(lines, (1000, 400, 200), strict=False):
            program.host(2000)
            program.launch(length)
            if line:
                program.item(line)
        program.host(2000)
        program.launch(10, "tail")

    return Program(**more).steps(10, step)


def uploads(lines):
    def step(program, _):
        program.launch(1000)
        for line in lines:
            program.upload(line)
        program.host(1000)
        program.launch(10, "tail")

    return Program().steps(10, step)


class Gains(TestCase):
    def test_a_long_and_uneven_set_up_does_not_hide_what_the_steps_gained(self):
        before, after = after_set_up(1_000_000), after_set_up(1_100_000, lines=())
        diff = self.json_of("diff", before, after)
        self.assertEqual((diff["outcome"], diff["compared_by"]), ("faster", "step"))
        self.assertEqual(
            (diff["warnings"], diff["before"]["bound"]), ([], self.steady_bound(before))
        )
        self.assertRegex(self.words_of("diff", before, after), r"costs up to .* a step")
        self.assertRegex(self.words_of("check", before, status=1), r"gives back up to .* a step")
        same = self.json_of("diff", before, after_set_up(1_100_000))
        self.assertEqual((same["outcome"], same["compared_by"]), ("same", "step"))

    def steady_bound(self, program):
        report = self.json_of("report", program)
        self.assertEqual(report["verdict"]["bound"], "host_code")
        return report["steps"]["verdict"]["bound"]

    def test_a_fix_in_the_set_up_is_measured_over_the_run(self):
        runs = after_set_up(100_000, set_up_waits=True), after_set_up(100_000)
        self.assertIn("before outside the steps; costs up to", self.words_of("diff", *runs))
        diff = self.json_of("diff", *runs)
        self.assertEqual((diff["outcome"], diff["compared_by"]), ("faster", "run"))

    def test_a_fix_gives_what_was_predicted(self):
        before, after = two_phases([20]), two_phases([None])
        diff = self.json_of("diff", before, after)
        self.assertEqual(fates(diff), [("gone", 20, None)])
        self.assertEqual((diff["outcome"], diff["compared_by"]), ("faster", "run"))
        # In each step the kernel's 1,000 us and the read-back's own 14.
        self.assertEqual(diff["achieved_gain_ns"], 10 * 1014 * US)
        self.assertEqual(
            (diff["before"]["step_ns"], diff["after"]["step_ns"]), (5028 * US, 4014 * US)
        )
        self.assertAlmostEqual(diff["predicted_gain_ns"], 10 * 1014 * US, delta=10 * 20 * US)
        self.assertEqual(diff["predicted_gain_ns"], diff["findings"][0]["before"]["gain_ns"])
        self.assertEqual(diff["warnings"], [])
        self.assertIn(
            "FASTER: the run takes 10.1 ms (20%) less", self.words_of("diff", before, after)
        )

    def test_the_prediction_is_for_just_the_sites_that_went(self):
        before = two_phases([20, 30, 50])
        for lines, waiting in {(None, 30, 50): 1000, (None, 30, None): 1200}.items():
            with self.subTest(lines):
                diff = self.json_of("diff", before, two_phases(lines))
                self.assertAlmostEqual(diff["predicted_gain_ns"], 10 * waiting * US, delta=300 * US)

    def test_sites_that_pay_together_are_predicted_together(self):
        diff = self.json_of("diff", uploads([20, 21]), uploads([]))
        alone = sum(entry["before"]["gain_ns"] for entry in diff["findings"])
        self.assertLess(alone, 500 * US)
        self.assertAlmostEqual(diff["predicted_gain_ns"], diff["achieved_gain_ns"], delta=500 * US)

    def test_removing_a_sync_can_make_it_slower(self):
        before, after = training(), training(lines=(), host=3000)
        diff = self.json_of("diff", before, after)
        self.assertEqual(diff["outcome"], "slower")
        self.assertLess(diff["achieved_gain_ns"], -10_000 * US)
        self.assertGreater(diff["predicted_gain_ns"], 8000 * US)
        words = self.words_of("diff", before, after)
        self.assertIn("SLOWER: the run takes 10.9 ms (54%) more", words)
        self.assertIn("Achieved gain -10.9 ms (-54%) The gain is negative", words)

    def test_a_run_does_not_differ_from_itself(self):
        diff = self.json_of("diff", training((20, 21)), training((20, 21)))
        self.assertEqual(fates(diff), [("unchanged", 20, 20), ("unchanged", 21, 21)])
        self.assertEqual(
            [diff[key] for key in ("outcome", "achieved_gain_ns", "predicted_gain_ns")],
            ["same", 0, None],
        )

    def test_runs_of_different_length_are_compared_by_the_step(self):
        diff = self.json_of("diff", training(), training(steps=40))
        self.assertEqual((diff["outcome"], diff["compared_by"]), ("same", "step"))
        self.assertEqual(fates(diff), [("unchanged", 20, 20)])
        self.assertIn("steps differs (10, then 40)", diff["warnings"][0])

    def test_a_job_is_as_slow_as_its_slowest_rank(self):
        before = [training(rank=0), training(rank=1, host=2000)]
        after = [training((), rank=0), training((), rank=1, host=2000)]
        diff, slowest = (
            self.json_of("diff", before, after),
            self.json_of("diff", before[1], after[1]),
        )
        self.assertEqual((diff["before"]["processes"], fates(diff)), (2, [("gone", 20, None)]))
        self.assertEqual(diff["findings"][0]["before"]["count"], 20)
        for key in ("achieved_gain_ns", "predicted_gain_ns"):
            self.assertEqual(diff[key], slowest[key])


class Sites(TestCase):
    def fates(self, before, after):
        return sorted(fates(self.json_of("diff", before, after)), key=str)

    def test_moved_lines_in_another_checkout(self):
        after = two_phases([30, 40], file="/ci/build-17/src/train.py")
        self.assertEqual(
            self.fates(two_phases([20, 30]), after), [("unchanged", 20, 30), ("unchanged", 30, 40)]
        )

    def test_distances_tell_which_of_three_alike_went(self):
        self.assertEqual(
            self.fates(two_phases([20, 30, 70]), two_phases([120, None, 169])),
            [("gone", 30, None), ("unchanged", 20, 120), ("unchanged", 70, 169)],
        )

    def test_another_file_is_another_site(self):
        after = training(file="/home/user/work/src/evaluate.py")
        self.assertEqual(self.fates(training(), after), [("gone", 20, None), ("new", None, 20)])

    def test_files_of_one_name_are_told_apart(self):
        def with_files(top, *folders):
            def step(program, _):
                for folder in folders:
                    program.file = f"{top}/{folder}/model.py"
                    program.launch(100)
                    program.item(20)

            return Program().steps(5, step)

        diff = self.json_of("diff", with_files("/a", "bert", "gpt"), with_files("/b", "gpt"))
        gone = [entry["before"]["file"] for entry in diff["findings"] if entry["status"] == "gone"]
        self.assertEqual(gone, ["/a/bert/model.py"])

    def test_fixing_one_of_two_uploads_moves_the_wait(self):
        before, after = uploads([20, 21]), uploads([21])
        diff = self.json_of("diff", before, after)
        self.assertEqual(fates(diff), [("gone", 20, None), ("costlier", 21, 21)])
        self.assertEqual([entry["moved_to"] for entry in diff["findings"]], [1, None])
        self.assertEqual(diff["outcome"], "same")
        self.assertRegex(self.words_of("diff", before, after), r"The wait moved to \S*train.py:21")

    def test_a_wait_that_is_gone_has_not_moved(self):
        diff = self.json_of("diff", two_phases([20, 30]), two_phases([None, 30]))
        self.assertEqual([entry["moved_to"] for entry in diff["findings"]], [None, None])

    def test_reading_only_at_the_end(self):
        before, after = training(), training(every=10)
        self.assertEqual(self.fates(before, after), [("final_only", 20, 20)])
        self.assertIn(
            "after only a final wait, which costs nothing", self.words_of("diff", before, after)
        )

    def test_reading_every_fifth_step(self):
        before, after = training(steps=40), training(steps=40, every=5)
        diff = self.json_of("diff", before, after)
        self.assertEqual(fates(diff), [("fewer", 20, 20)])
        self.assertEqual(diff["predicted_gain_ns"], round(diff["before"]["joint_gain_ns"] * 0.8))
        self.assertRegex(self.words_of("diff", before, after), "once a step; .* once in 5 steps; ")
        self.assertEqual(self.fates(after, before), [("more", 20, 20)])

    def test_the_same_sync_costs_nothing_once_the_device_is_the_limit(self):
        self.assertEqual(
            self.fates(training(), training(host=1, kernel=5000)), [("cheaper", 20, 20)]
        )

    def test_nsight_exports(self):
        paths = [builders.readback_loop(n).write(self.folder / f"{n}.sqlite") for n in (4, 8)]
        diff = self.json_of("diff", *paths)
        self.assertEqual((diff["outcome"], fates(diff)), ("same", [("unchanged", None, None)]))


class Comparability(TestCase):
    def assert_warns(self, before, after, words):
        self.assertIn(words, " ".join(self.json_of("diff", before, after)["warnings"]))
        self.assertIn(words, self.words_of("diff", before, after))

    def test_incomplete(self):
        self.assert_warns(training(), cut_short(self.path_of(training())), "AFTER is incomplete")

    def test_a_run_that_was_cut_short_is_not_called_faster(self):
        after = cut_short(self.path_of(training(())))
        self.assertFalse(self.json_of("diff", training(), after)["comparable"])
        self.assertTrue(self.json_of("diff", training(), training(()))["comparable"])
        self.assertRegex(self.words_of("diff", training(), after), "^tracecp diff: NOT COMPARABLE")

    def test_host_only(self):
        before = host_only(training())
        self.assert_warns(before, training(()), "The evidence differs (host only, then Made-up")
        self.assertIsNone(self.json_of("diff", before, training(()))["predicted_gain_ns"])

    def test_other_tool_processes_and_work(self):
        export = builders.readback_loop().write(self.folder / "export.sqlite")
        self.assert_warns(training(), export, "different tools (kineto, then nsys)")
        self.assert_warns(training(), [training(), training()], "processes differs (1, then 2)")
        self.assert_warns(training(), two_phases([20]), "The work differs (10 kernels, then 20)")

    def test_bad_usage(self):
        self.assert_refused("diff", training(), saying="two inputs")
        self.assert_refused("diff", training(), "missing.json", saying="missing.json")
        self.assert_refused("diff", training(), training(), "--format", "sarif", saying="'sarif'")


class RealRecordings(TestCase):
    def diff(self, *names):
        if not RECORDINGS.is_dir():
            self.skipTest("the recordings from real GPUs are not here")
        return self.json_of("diff", *(RECORDINGS / f"{name}.json.gz" for name in names))

    def test_batching_saves_the_waits_and_their_operators(self):
        diff = self.diff("sum-readback-loop", "sum-one-copy")
        self.assertEqual([entry["status"] for entry in diff["findings"]], ["gone", "new"])
        gone, new = diff["host_sites"]
        self.assertEqual((gone["status"], new["status"]), ("gone", "new"))
        predicted = diff["predicted_gain_ns"] - new["after"]["gain_ns"]
        self.assertAlmostEqual(predicted / diff["achieved_gain_ns"], 1, delta=0.15)

    def test_a_graph_reaches_the_floor(self):
        diff = self.diff("train-eager", "train-cuda-graph")
        self.assertEqual(diff["outcome"], "faster")
        self.assertAlmostEqual(diff["predicted_gain_ns"] / diff["achieved_gain_ns"], 1, delta=0.25)
        self.assertAlmostEqual(
            diff["after"]["step_ns"] / diff["before"]["step_floor_ns"], 1, delta=0.1
        )
