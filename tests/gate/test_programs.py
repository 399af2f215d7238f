"""diff and check on programs that are traced on the simulator."""

import json
import os
import sys

from tests.gate.support import TestCase, fates
from tests.known_answer.harness import EXAMPLES, marked_line

SCRIPT = """\
import ctypes
cuda = ctypes.CDLL("libcudart.so.13")
memory = ctypes.c_void_p()
cuda.cudaMalloc(ctypes.byref(memory), 64)

def work():
    cuda.cudaMemsetAsync(memory, 0, 64, None)

def {function}():
{body}

for _ in range(5):
    {function}()
work()
"""
TIMER = "timed = cuda.cudaDeviceSynchronize()"
LOGGER = "print(cuda.cudaDeviceSynchronize(), 'is the status')"


class Examples(TestCase):
    def record(self, example, mode):
        run = self.trace(EXAMPLES / example, mode)
        self.assertEqual(run.status, 0, run.stderr)
        return run.output

    def record_with_status(self, example, mode, status):
        """A stall of a busy machine inside a sync is a real wait, so such a run is made again."""
        for _ in range(5):
            output = self.record(example, mode)
            done = self.tracecp("check", output, "--format", "json")
            if done.returncode == status:
                return output, json.loads(done.stdout)
        return self.fail(f"check of '{example} {mode}' gave {done.returncode}:\n{done.stdout}")

    def assert_fixed(self, example, marker):
        line = marked_line(f"examples/{example}.cu", marker)
        bad, check = self.record_with_status(example, "bad", 1)
        fixed, _ = self.record_with_status(example, "fixed", 0)
        self.assertIn(line, [finding["line"] for finding in check["findings"] if finding["fails"]])
        diff = self.json_of("diff", bad, fixed)
        self.assertIn(("gone", line, None), fates(diff))
        self.assertGreater(diff["predicted_gain_ns"], 0)
        return diff

    def test_readback(self):
        diff = self.assert_fixed("readback", "flag")
        late = marked_line("examples/readback.cu", "late")
        (entry,) = (e for e in diff["findings"] if (e["after"] or {}).get("line") == late)
        self.assertEqual((entry["status"], entry["after"]["worth_fixing"]), ("new", False))

    def test_device_sync(self):
        self.assert_fixed("device_sync", "step")

    def test_pageable_copy(self):
        self.assert_fixed("pageable_copy", "upload")

    def test_free_in_loop(self):
        self.assert_fixed("free_in_loop", "free")

    def test_two_threads(self):
        self.assert_fixed("two_threads", "frame")


class EditedSource(TestCase):
    """Source text tells sites apart where their order and distances cannot."""

    def record(self, path, *statements, function="step"):
        body = "\n".join(f"    work()\n    {statement}" for statement in statements)
        script = self.file(SCRIPT.format(function=function, body=body), path)
        os.utime(script, (0, 0))
        run = self.trace(sys.executable, script)
        self.assertEqual(run.status, 0, run.stderr)
        return run.output

    def pairs(self, before, after):
        findings = self.json_of("diff", before, after)["findings"]
        return {
            tuple((e[side] or {}).get("source") for side in ("before", "after")) for e in findings
        }

    def test_diff(self):
        before = self.record("a/train.py", TIMER, LOGGER)
        both, edited = {(TIMER, TIMER), (LOGGER, LOGGER)}, LOGGER.replace("status", "result")
        for after, pairs in (
            (self.record("b/train.py", LOGGER, TIMER), both),
            (self.record("c/train.py", TIMER, LOGGER, function="renamed"), both),
            (self.record("d/renamed.py", TIMER, LOGGER), both),
            (self.record("e/train.py", edited), {(TIMER, None), (LOGGER, edited)}),
        ):
            self.assertEqual(self.pairs(before, after), pairs)

    def test_baseline(self):
        first = self.record("a/train.py", TIMER)
        self.run_command("check", first, "--root", "a", "--write-baseline", "baseline.txt")
        later = self.record("b/train.py", LOGGER, "pass", TIMER)
        check = self.json_of(
            "check", later, "--baseline", "baseline.txt", "--max-syncs", 0, status=1
        )
        self.assertEqual(
            {f["source"]: f["fails"] for f in check["findings"]}, {TIMER: False, LOGGER: True}
        )
