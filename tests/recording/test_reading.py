"""A recording is read away from its program, and whatever became of its process."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from tests.stacks.harness import PROGRAMS, SOURCES, StackTest, line_of
from tests.support.paths import LIBRARY, SIMULATOR

SITES = PROGRAMS / "sites-optimized"


class Reading(StackTest):
    def record_a_copy(self):
        program = Path(shutil.copy(SITES, self.scratch()))
        return program, self.recording_of(self.trace(program))

    def test_a_moved_folder_reads_the_same_without_the_binary(self):
        program, recording = self.record_a_copy()
        moved = shutil.copytree(recording.parent, self.scratch() / "moved") / recording.name
        before = self.dump(recording)
        program.unlink()
        self.assertEqual(before["stacks"][0]["user"]["line"], line_of("sites.cc", "inlined"))
        self.assertEqual(self.dump(moved), before)
        self.assertEqual(Path(f"{recording}.symbols").stat().st_mode & 0o777, 0o600)

    def test_without_its_symbols_a_missing_or_rebuilt_binary_is_named(self):
        program, recording = self.record_a_copy()
        Path(f"{recording}.symbols").unlink()
        shutil.copy(PROGRAMS / "sites-unoptimized", program)
        rebuilt = self.dump(recording)
        program.unlink()
        os.mkfifo(program)
        missing = self.dump(recording)
        for dump, words in (rebuilt, "rebuilt since the run"), (missing, "cannot be read here"):
            self.assertEqual([stack["user"]["function"] for stack in dump["stacks"]], [None] * 3)
            self.assertEqual(len(dump["warnings"]), 1)
            self.assert_warns(dump, words)

    def test_symbols_that_are_cut_or_another_runs_are_made_anew(self):
        _, recording = self.record_a_copy()
        symbols = Path(f"{recording}.symbols")
        whole, expected = symbols.read_bytes(), self.dump(recording)
        other = Path(f"{self.recording_of(self.trace(SITES))}.symbols").read_bytes()
        cuts = [whole[:size] for size in range(0, len(whole), len(whole) // 12)]
        for damaged in [other.replace(b"sites.cc", b"wrong.cc"), *cuts]:
            symbols.write_bytes(damaged)
            self.assertEqual(self.dump(recording), expected)

    def test_a_source_edited_since_the_run_is_not_quoted(self):
        script = Path(shutil.copy(SOURCES / "python_program.py", self.scratch()))
        os.utime(script, (time.time() + 3600,) * 2)
        env = {"PYTHONPATH": str(PROGRAMS / "site-packages")}
        (stack,) = self.stacks_of(sys.executable, script, "one", env=env)[1]["stacks"]
        self.assertEqual((stack["user"]["function"], stack["user"]["source"]), ("one", None))

    def test_a_running_or_killed_process_has_its_lines(self):
        output = self.scratch()
        env = {**os.environ, "LD_PRELOAD": str(LIBRARY), "TRACECP_OUTPUT": str(output)}
        command = [SIMULATOR, PROGRAMS / "awkward", "keep_running"]
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as process:
            try:
                self.assertEqual(process.stdout.readline(), b"running\n")
                (recording,) = output.glob("*/recording.tracecp")
                dumps = [self.dump(recording) for _ in range(5)]
            finally:
                process.kill()
        dumps.append(self.dump(recording))
        self.assertEqual([d["calls"] for d in dumps], sorted(d["calls"] for d in dumps))
        for dump in dumps:
            self.assertFalse(dump["complete"])
            self.assert_warns(dump, "has no end")
            self.assertEqual(dump["stacks"][0]["user"]["line"], line_of("awkward.c", "sync"))
