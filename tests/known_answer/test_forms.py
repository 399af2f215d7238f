"""Every form of call is recorded once, and each that blocks is found. The program says which."""

from collections import Counter

from tests.known_answer import harness
from tests.known_answer.harness import describe
from tests.support.paths import ON_GPU


def expectations(run):
    return [
        (api, outcome, int(line)) for api, outcome, line in map(str.split, run.stdout.splitlines())
    ]


class Shared(harness.TestCase):
    variant = "shared"

    def test_every_form_is_recorded(self):
        run = self.run_scenario("every_form", self.variant)
        report, expected = run.report, expectations(run)
        calls = Counter(api for api, _, _ in expected)
        self.assertGreater(len(calls), 40)
        recorded = {operation["name"]: operation["count"] for operation in report["operations"]}
        self.assertEqual({api: recorded.get(api) for api in calls}, dict(calls))
        outcomes = Counter(outcome for _, outcome, _ in expected)
        # A driver may split a 2D, 3D or peer operation into several.
        compare = self.assertGreaterEqual if ON_GPU else self.assertEqual
        for count in ("kernels", "memcpys", "memsets"):
            compare(report["counts"][count], outcomes[count], count)

    def test_every_blocking_form_is_found_and_no_other(self):
        run = self.run_scenario("every_blocking_form", self.variant)
        report, expected = run.report, expectations(run)
        self.assertGreater(len(expected), 10)
        found = [(f["api"], f["kind"], f["line"]) for f in report["findings"]]
        self.assertCountEqual(found, expected, describe(report))


class Static(Shared):
    variant = "static"


class PerThread(Shared):
    variant = "per-thread"
