"""Runs `tracecp doctor`, and reads what it says."""

import re

from tests.support.paths import TRACECP
from tests.support.tracing import TestCase


class DoctorCase(TestCase):
    def examine(self, device=True, **variables):
        """Gives the status, and keeps each topic's mark and text."""
        temporary = self.scratch()
        variables["TMPDIR"] = str(temporary)
        run = self.trace(TRACECP, "doctor", env=variables, preload=False, device=device)
        lines = re.findall(r"(?m)^(ok|warn|FAIL|skip) +(.{14})(.*(?:\n +.*)*)", run.stdout)
        self.said = {topic.strip(): (mark, " ".join(text.split())) for mark, topic, text in lines}
        self.output, self.folder = run.stdout + run.stderr, run.output.parent
        self.assertEqual(list(temporary.iterdir()), [])
        self.assertFalse(run.output.exists())
        return run.status

    def assert_said(self, topic, mark, *words):
        self.assertEqual(self.said.get(topic, [None])[0], mark, self.output)
        for word in words:
            self.assertIn(word, self.said[topic][1])
