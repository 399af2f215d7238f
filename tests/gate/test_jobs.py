"""tracecp diff and tracecp check on modelled jobs, before and after a fix."""

import unittest
from dataclasses import replace

from tests.distributed.model import programs, traces
from tests.distributed.model.cases import CASES, Case, host, skewed
from tests.gate.support import TestCase, fates
from tests.support.paths import RECORDINGS

DLRM = RECORDINGS / "dlrm-8-ranks"


def late_ranks(diff, status):
    changes = [change for change in diff["lateness"] if change["status"] == status]
    return [(change["after"] or change["before"])["ranks"] for change in changes]


class Jobs(TestCase):
    def written(self, case, *fixed):
        folder = self.folder / f"job{len(list(self.folder.iterdir()))}"
        traces.write(case.run(*fixed), case.recording, folder)
        return folder

    def diff_of_fix(self, case, *fixed):
        diff = self.json_of("diff", self.written(case), self.written(case, *fixed))
        true = case.gain_ns(*fixed)[0]
        self.assertTrue(diff["before"]["joined"] and diff["after"]["joined"])
        for figure in "achieved_gain_ns", "predicted_gain_ns":
            self.assertAlmostEqual(diff[figure], true, delta=0.01 * diff["before"]["run_ns"])
        return diff

    def test_a_slow_line_on_one_rank(self):
        diff = self.diff_of_fix(CASES["late-groups"], "write_log")
        self.assertEqual((diff["outcome"], late_ranks(diff, "gone")), ("faster", [[0]]))
        self.assertEqual(diff["host_sites"][0]["before"]["function"], "write_log")

    def test_a_line_that_all_have_and_one_runs_longer(self):
        diff = self.diff_of_fix(CASES["longer-batch"], "longer_batch")
        self.assertEqual([site["change"] for site in diff["host_sites"]], ["cheaper"])

    def test_a_slow_gpu_and_a_slow_link(self):
        self.diff_of_fix(CASES["slower-kernels"], "kernels")
        self.diff_of_fix(CASES["tensor-slow-link"], "link")

    def test_a_wait_on_every_rank(self):
        def without_read_back(rank, fault):
            rank.read_back = lambda site: None
            programs.data_parallel(rank, fault)

        case = CASES["late-groups"]
        runs = self.written(case), self.written(replace(case, program=without_read_back))
        diff = self.json_of("diff", *runs)
        self.assertEqual(fates(diff)[0][0], "gone")
        self.assertAlmostEqual(
            diff["predicted_gain_ns"],
            case.gain_ns("log_loss")[0],
            delta=diff["before"]["run_ns"] / 100,
        )

    def test_another_rank_is_late(self):
        runs = [self.written(Case(programs.data_parallel, 4, host(rank))) for rank in (1, 2)]
        diff = self.json_of("diff", *runs)
        self.assertEqual((late_ranks(diff, "gone"), late_ranks(diff, "new")), ([[1]], [[2]]))
        self.assertEqual(diff["outcome"], "same")
        self.assertRegex(self.words_of("diff", *runs), "(?i)Gone - rank 1 is .* New . rank 2 is")

    def test_a_missing_rank_falls_back_and_says_so(self):
        case = CASES["late-groups"]
        partial = self.written(replace(case, recording=skewed(missing=(2,))))
        diff = self.json_of("diff", self.written(case), partial)
        self.assertEqual((diff["after"]["joined"], diff["lateness"]), (False, []))
        self.assert_refused("check", partial, "--max-late-gain", "90%", saying="all the ranks")

    def test_check_limits_the_jobs_gain(self):
        case = CASES["sharded"]
        check = self.json_of("check", self.written(case), "--max-gain", "1us", status=1)
        (limit,) = check["limits"]
        self.assertIn("the job of 4 ranks", limit["text"])
        self.assertAlmostEqual(
            limit["value"], case.truth["joint_gain_ns"][0], delta=case.truth["window_ns"] / 100
        )

    def test_check_limits_lateness(self):
        case, limit = CASES["slower-kernels"], ("--max-late-gain", "5%")
        check = self.json_of("check", self.written(case), *limit, status=1)
        self.assertEqual([late["ranks"] for late in check["lateness"]], [[1]])
        words = self.words_of("check", self.written(case), *limit, status=1)
        self.assertRegex(words, "(?i)Lateness over the limit - rank 1 is late")
        self.run_command("check", self.written(case, "kernels"), *limit)

    @unittest.skipUnless(DLRM.exists(), "the recordings from real GPUs are not here")
    def test_a_rank_that_only_began_late_does_not_count(self):
        self.run_command("check", DLRM, "--max-late-gain", "20%")
        self.assertNotIn([7], late_ranks(self.json_of("diff", DLRM, DLRM), "unchanged"))
