"""The report on modelled jobs, against the answers that the model finds by running them again."""

import gc

from tests.distributed.answers import (
    LATENESS,
    TOLERANCE,
    errors_of,
    gains_by_site,
    gains_of,
    straggler_of,
)
from tests.distributed.model.cases import CASES, DOUBTFUL, HANG, ONLY_LINK
from tests.support.tracing import TestCase


def setUpModule():
    gc.disable()  # it would take most of the model's time


def codes(document):
    return {notice["code"] for notice in document["notices"]}


class Jobs(TestCase):
    def report(self, case):
        folder = self.scratch()
        case.write(folder)
        self.addCleanup(gc.collect)
        return self.report_of(folder)

    def assert_gains(self, document, truth):
        figures = gains_of(document, truth)
        for name, error in errors_of(document, truth).items():
            with self.subTest(name):
                self.assertIsNotNone(figures[name][0])
                self.assertLessEqual(error, TOLERANCE, figures[name])

    def assert_step_gains(self, document, case):
        tolerance = TOLERANCE * document["job"]["steps"]["mean_step_ns"]
        for key, sites in ("findings", case.job.wait_sites), ("host_sites", case.job.host_sites):
            for site, said in gains_by_site(document[key], sites, "job_step_gain_ns").items():
                with self.subTest(site):
                    self.assertAlmostEqual(said, case.step_gain_ns(site), delta=tolerance)

    def assert_late_rank(self, document, truth):
        self.assertEqual(straggler_of(document), truth["late_rank"])
        first = next(iter(document["job"]["lateness"]), None)
        self.assertEqual(first and (first["kind"], first["cause"]), LATENESS[truth["fault"]])

    def check(self, case):
        document = self.report(case)
        self.assertIsNotNone(document["job"], document["notices"])
        self.assert_gains(document, case.truth)
        self.assert_late_rank(document, case.truth)
        if case.recording.begins:
            self.assert_step_gains(document, case)

    def check_doubtful(self, case):
        """It is right, or says that it cannot know; and it blames nobody else."""
        document = self.report(case)
        self.assertIn(straggler_of(document), (None, case.truth["late_rank"]))
        if case.recording.missing:
            self.assertIn("ranks_missing", codes(document))
            self.assertEqual({finding["job_gain_ns"] for finding in document["findings"]}, {None})
        elif document["job"]:
            self.assert_gains(document, case.truth)
        else:
            self.assertIn("ranks_not_joined", codes(document))

    def test_the_only_link_is_not_called_slow(self):
        document = self.report(ONLY_LINK)
        self.assert_gains(document, ONLY_LINK.truth)
        job = document["job"]
        self.assertEqual((job["verdict"]["bound"], job["lateness"]), ("communication", []))

    def test_hang(self):
        hang = self.report(HANG)["hang"]
        self.assertEqual(hang["arrived"], [0, 1, 3])
        self.assertEqual([missing["rank"] for missing in hang["missing"]], [2])
        self.assertIn("take_lock", hang["text"])


for cases, check in (CASES, Jobs.check), (DOUBTFUL, Jobs.check_doubtful):
    for name, case in cases.items():
        setattr(
            Jobs,
            "test_" + name.replace("-", "_"),
            lambda self, check=check, case=case: check(self, case),
        )
