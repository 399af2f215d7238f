"""tracecp diff, on steps that vary."""

import random

from tests.gate.support import US, Program, TestCase, training


def steps_of(lengths):
    def step(program, number):
        program.host(lengths[number])
        program.launch(100)
        program.item(20)

    return Program().steps(len(lengths), step)


def noisy(seed, usual, count=20):
    chance = random.Random(seed).random
    return [int(usual + 4000 * (chance() - 0.5)) for _ in range(count)]


class Noise(TestCase):
    def test_a_difference_within_the_spread_is_no_outcome(self):
        lengths = noisy(1, 10_000)
        for shift in (-400, 400):
            runs = steps_of(lengths), steps_of([length + shift for length in reversed(lengths)])
            diff = self.json_of("diff", *runs)
            self.assertEqual((diff["outcome"], diff["within_noise"]), ("same", True))
            self.assertGreater(diff["noise_ns"], abs(diff["achieved_gain_ns"]))
            self.assertAlmostEqual(diff["before"]["step_spread_ns"], 1150 * US, delta=200 * US)
            self.assertRegex(self.words_of("diff", *runs), "^tracecp diff: within the noise")

    def test_more_steps_tell_the_same_difference(self):
        runs = steps_of(noisy(1, 10_000, 500)), steps_of(noisy(2, 9600, 500))
        diff = self.json_of("diff", *runs)
        self.assertEqual((diff["outcome"], diff["within_noise"]), ("faster", False))

    def test_a_regular_slow_step_is_not_noise(self):
        runs = steps_of([1000] * 20), steps_of(([1000] * 9 + [9000]) * 2)
        self.assertEqual(self.json_of("diff", *runs)["outcome"], "slower")

    def test_one_stalled_step_is_noise(self):
        runs = steps_of([1000] * 20), steps_of([1000] * 12 + [9000] + [1000] * 7)
        diff = self.json_of("diff", *runs)
        self.assertEqual((diff["outcome"], diff["within_noise"]), ("same", True))

    def test_one_stalled_step_does_not_hide_a_fix(self):
        runs = steps_of([2000] * 20), steps_of([1000] * 12 + [15_000] + [1000] * 7)
        self.assertEqual(self.json_of("diff", *runs)["outcome"], "faster")

    def test_slower_never_leads_above_a_faster_median(self):
        for after in ([1000] * 12 + [90_000] + [1000] * 7, ([1000] * 4 + [9000]) * 4):
            runs = steps_of([2000] * 20), steps_of(after)
            diff = self.json_of("diff", *runs)
            self.assertEqual((diff["outcome"], diff["mixed"]), ("same", True))
            self.assertRegex(
                self.words_of("diff", *runs),
                r"^tracecp diff: MIXED: the median step takes 1.00 ms \(47%\) less, but the run",
            )

    def test_with_no_steps_the_noise_is_unknown(self):
        diff = self.json_of("diff", training(steps=1), training(steps=1, host=3000))
        self.assertEqual((diff["outcome"], diff["noise_ns"]), ("slower", None))
