"""Completion, typed into real shells, and the man page: both against the real command."""

import os
import pty
import re
import select
import shutil
import subprocess

from tests.support.paths import BUILD
from tests.support.tracing import TestCase, capture

SHARE = BUILD / "share"
COMMAND = BUILD / "tracecp"
SHOW = 'tracecp() { echo "<$*>"; }'
SHELLS = {
    "bash": (["bash", "--norc", "-i"], f". {SHARE}/bash-completion/completions/tracecp"),
    "zsh": (
        ["zsh", "-f", "-i"],
        f"fpath=({SHARE}/zsh/site-functions $fpath); autoload compinit; compinit -uD",
    ),
}


def commands():
    return re.findall(r"^  tracecp (\w+)", capture([COMMAND, "--help"]).stdout, re.M)


def flags(command):
    """Those of its usage line and its list. Other lines may speak of another command's."""
    text = capture([COMMAND, command, "--help"]).stdout
    lines = re.findall(r"^(?:Usage:.*| {1,8}-\S+ ?\S*)", text, re.M)
    return sorted(set(re.findall(r"--[a-z][-a-z]+", " ".join(lines))))


class Bash(TestCase):
    shell = "bash"

    def complete(self, lines):
        """The arguments that tracecp gets when each line is typed, with a tab at its end."""
        command, setup = SHELLS[self.shell]
        if not shutil.which(command[0]):
            self.skipTest(f"{self.shell} is not installed")
        folder = self.scratch()
        (folder / "trace-of-mine.json").touch()
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        variables = {"PATH": os.environ["PATH"], "TERM": "dumb", "HOME": str(folder)}
        shell = subprocess.Popen(
            command, stdin=theirs, stdout=theirs, stderr=theirs, cwd=folder, env=variables,
            start_new_session=True,
        )  # fmt: skip
        os.close(theirs)
        self.addCleanup(shell.wait)
        self.addCleanup(shell.kill)

        def answer(keys):
            os.write(ours, keys.encode())
            seen = ""
            while not (found := re.search(r"^<(.*)>\r", seen, re.M)):
                self.assertTrue(select.select([ours], [], [], 60)[0], seen)
                seen += os.read(ours, 4096).decode(errors="replace")
            return found[1]

        answer(f"{setup}; {SHOW}; echo; tracecp\n")
        return [answer(f"tracecp {line}\t\n") for line in lines]

    def assert_completes(self, expected):
        self.assertEqual(dict(zip(expected, self.complete(expected), strict=True)), expected)

    def test_every_command_and_flag(self):
        expected = {}
        for command in commands():
            expected[command[:-1]] = command
            known = flags(command)
            for flag in known:
                if not any(other != flag and other.startswith(flag[:-1]) for other in known):
                    expected[f"{command} {flag[:-1]}"] = f"{command} {flag}"
        self.assertGreater(len(expected), 40)
        completed = [line.removesuffix("=") for line in self.complete(expected)]
        self.assertEqual(completed, list(expected.values()))

    def test_values_files_and_the_program(self):
        self.assert_completes(
            {
                "report --format ht": "report --format html",
                "check --format=sa": "check --format=sarif",
                "run --graphs w": "run --graphs whole",
                "report trace-of": "report trace-of-mine.json",
                "report --suppress trace-of": "report --suppress trace-of-mine.json",
                "report --step trace-of": "report --step trace-of",
                "run --label x -- mktem": "run --label x -- mktemp",
                "run cat trace-of": "run cat trace-of-mine.json",
                "run -- true --max-si": "run -- true --max-si",
            }
        )


class Zsh(Bash):
    shell = "zsh"


class ManPage(TestCase):
    def test_it_has_every_command_and_flag(self):
        page = (SHARE / "man/man1/tracecp.1").read_text().replace("\\-", "-")
        self.assertEqual(re.findall(r'\.SS "tracecp (\w+)"', page), commands())
        for command in commands():
            for flag in flags(command):
                self.assertIn(flag, page)
