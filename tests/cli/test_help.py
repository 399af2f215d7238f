"""Every command explains itself within 80 columns, and refuses bad usage in one line."""

import re

from tests.support.tracing import TestCase


class Help(TestCase):
    def setUp(self):
        self.overview = self.tracecp("--help").stdout
        self.commands = re.findall(r"(?m)^  tracecp (\w+)", self.overview)
        self.assertEqual(len(self.commands), 10)

    def test_help_fits_a_terminal(self):
        texts = [self.overview]
        for command in self.commands:
            done = self.tracecp(command, "--help")
            self.assertEqual((done.returncode, done.stderr), (0, ""))
            self.assertTrue(done.stdout.startswith(f"Usage: tracecp {command}"), done.stdout)
            self.assertEqual(self.tracecp("help", command).stdout, done.stdout)
            texts.append(done.stdout)
        self.assertEqual([line for line in "".join(texts).splitlines() if len(line) > 80], [])

    def test_an_unknown_word_is_named(self):
        for words in ["help", "--nope"], *([command, "--nope"] for command in self.commands):
            done = self.tracecp(*words)
            self.assertEqual((done.returncode, done.stdout), (2, ""))
            self.assertRegex(done.stderr, r"\Atracecp: unknown .*--nope.*--help'\n\Z")
