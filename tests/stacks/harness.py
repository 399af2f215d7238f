"""Runs the programs of this folder, and reads the stacks in their recordings."""

import json
import os
from pathlib import Path

from tests.support.paths import BUILD
from tests.support.tracing import TestCase, capture

SOURCES = Path(__file__).resolve().parent
PROGRAMS = BUILD / "tests" / "stacks"


def line_of(file, marker):
    """The number of the one line in a source here that ends with this comment."""
    lines = (SOURCES / file).read_text().splitlines()
    ends = (f"// {marker}", f"/* {marker} */", f"# {marker}")
    (number,) = [i for i, line in enumerate(lines, 1) if line.endswith(ends)]
    return number


def without(folder, *sonames):
    """Variables under which these libraries fail to load, as if they were not installed."""
    for soname in sonames:
        (folder / soname).write_text("not a library")
    # Packages that were unpacked without root are found by the inherited path.
    inherited = os.environ.get("LD_LIBRARY_PATH")
    return {"LD_LIBRARY_PATH": f"{folder}:{inherited}" if inherited else str(folder)}


class StackTest(TestCase):
    def recording_of(self, run):
        self.assertEqual(run.status, 0, run.stderr)
        (recording,) = run.output.glob("*/recording.tracecp")
        return recording

    def dump(self, recording):
        done = capture([PROGRAMS / "dump_stacks", recording])
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout)

    def stacks_of(self, *command, env=None):
        run = self.trace(*command, env=env)
        return run, self.dump(self.recording_of(run))

    def assert_warns(self, dump, words):
        self.assertEqual(sum(words in warning for warning in dump["warnings"]), 1, dump["warnings"])
