"""Host sites in tracecp diff and tracecp check, on traces whose every time is known."""

import json

from tests.gate.support import US, TestCase, training
from tests.html.traces import loader_and_hidden_work


def host_fates(diff):
    return [
        (entry["change"] or entry["status"], (entry["after"] or entry["before"])["function"])
        for entry in diff["host_sites"]
    ]


class HostSites(TestCase):
    def trace(self, **shape):
        path = self.folder / f"trace{len(list(self.folder.iterdir()))}.json"
        return loader_and_hidden_work(**shape).write(path)

    def assert_predicts(self, diff, ns):
        self.assertAlmostEqual(diff["achieved_gain_ns"], ns, delta=0.01 * ns)
        self.assertAlmostEqual(diff["predicted_gain_ns"], ns, delta=0.01 * ns)

    def test_one_that_went_gives_what_was_predicted(self):
        runs = self.trace(), self.trace(sleep=0)
        diff = self.json_of("diff", *runs)
        self.assertEqual(host_fates(diff), [("gone", "load")])
        self.assert_predicts(diff, 6 * 2000 * US)
        words = self.words_of("diff", *runs)
        self.assertIn("for the host time that was taken out", words)
        self.assertRegex(words, r"Gone - load in train.py: sleeping before takes 12.0 ms; costs")

    def test_one_that_got_faster_counts_in_proportion_though_its_line_moved(self):
        diff = self.json_of("diff", self.trace(), self.trace(sleep=500, lines_on=7))
        self.assertEqual(host_fates(diff), [("cheaper", "load")])
        self.assert_predicts(diff, 6 * 1500 * US)

    def test_runs_of_different_lengths_are_compared_by_the_step(self):
        diff = self.json_of("diff", self.trace(), self.trace(steps=12))
        self.assertEqual(host_fates(diff), [("unchanged", "load")])
        self.assert_predicts(
            self.json_of("diff", self.trace(), self.trace(steps=12, sleep=1000)), 6 * 1000 * US
        )

    def test_one_that_came_or_grew(self):
        for before, fate in (0, "new"), (1000, "costlier"):
            diff = self.json_of("diff", self.trace(sleep=before), self.trace())
            self.assertEqual(host_fates(diff), [(fate, "load")])
            self.assertEqual((diff["outcome"], diff["predicted_gain_ns"]), ("slower", None))

    def test_work_that_the_gpu_hides_is_no_change(self):
        diff = self.json_of("diff", self.trace(), self.trace(hidden=10))
        self.assertEqual(host_fates(diff), [("unchanged", "load")])
        self.assertEqual((diff["outcome"], diff["predicted_gain_ns"]), ("same", None))

    def test_a_run_without_stacks_does_not_make_sites_go(self):
        bare = loader_and_hidden_work()
        bare.events[:] = [event for event in bare.events if event["cat"] != "python_function"]
        diff = self.json_of("diff", self.trace(), bare.write(self.folder / "bare.json"))
        self.assertEqual(diff["host_sites"], [])
        self.assertIn("host sites are not compared", " ".join(diff["warnings"]))

    def test_only_its_own_limit_fails_a_check(self):
        trace = self.trace(hidden=0)
        others = "--max-syncs-per-step", "1"
        self.assertEqual(self.json_of("check", trace, *others)["host_sites"], [])
        for limit, status in ("70%", 0), ("60%", 1), ("2.1ms", 0), ("1.9ms", 1):
            check = self.json_of("check", trace, *others, "--max-host-gain", limit, status=status)
            self.assertEqual([site["function"] for site in check["host_sites"]], ["load"] * status)
        self.assertEqual(check["limits"][1]["name"], "host_gain_ns")
        self.assertEqual(check["limits"][1]["value"], 2000 * US)
        words = self.words_of("check", trace, "--max-host-gain", "5%", status=1)
        self.assertIn("Host sites over the limit - load in train.py: sleeping", words)

    def test_with_no_limit_given_only_waits_count(self):
        accepted = self.file("scalar_readback\n")
        self.run_command("check", self.trace(), "--suppress", accepted)

    def test_suppressions_accept_one(self):
        for entry, status in (
            ("* function=load", 0),
            ("* file=train.py operation=sleeping", 0),
            ("* function=forward", 1),
            ("scalar_readback function=load", 1),
        ):
            limit = "--max-host-gain", "5%", "--suppress", self.file(entry)
            self.run_command("check", self.trace(), *limit, status=status)

    def test_sarif_puts_it_on_its_line(self):
        limit = "--max-host-gain", "5%", "--format", "sarif"
        (run,) = json.loads(self.run_command("check", self.trace(), *limit, status=1).stdout)[
            "runs"
        ]
        (result,) = [result for result in run["results"] if result["level"] == "error"]
        rule = run["tool"]["driver"]["rules"][result["ruleIndex"]]
        self.assertEqual((result["ruleId"], rule["id"]), ("host_site", "host_site"))
        self.assertEqual(result["locations"][0]["physicalLocation"]["region"]["startLine"], 2)

    def test_what_cannot_be_measured_does_not_pass(self):
        bare = training(lines=())
        bare.trace.events[:] = [e for e in bare.trace.events if e["cat"] != "user_annotation"]
        self.assert_refused("check", bare, "--max-host-gain", "5%", saying="what the host did")
        unnamed = training(lines=(), host=3000)
        self.assert_refused("check", unnamed, "--max-host-gain", "5%", saying="what the host did")
        self.run_command("check", unnamed, "--max-host-gain", "90%")
        self.assert_refused("check", self.trace(), "--max-late-gain", "5%", saying="ranks of a job")
        self.assert_refused("check", bare, "--max-host-gain", "5", saying="--max-host-gain '5'")
