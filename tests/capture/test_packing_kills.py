"""A kill loses no call that had returned, also while a segment is being packed or dropped."""

import os
import random
import struct
import time
from collections import Counter

from tests.capture import recording as rec
from tests.capture.harness import BOTH_WAYS, FAST, TestCase, notices, recordings_in
from tests.support.server import count_of

KILLS = int(os.environ.get("TRACECP_TEST_KILLS", "16"))
SIZES = 251
# The field of the header at whose next change the kill is aimed.
AIMS = (None, "next_segment", "reuses", "first_segment")


def stage_of(recording):
    """What the tracer was doing, by what it left half done."""
    header = recording.header
    segments = [c for c in recording.chunks if c.kind == rec.SEGMENT]
    numbers = [rec.unpack(*rec.SEGMENT_HEADER, c.data, 0).number for c in segments]
    half_done = [c for c in recording.chunks if c.kind == rec.UNUSED and any(c.data[32:])]
    in_segments = {sequence for sequence, _ in recording.packed}
    if any(n < header.first_segment for n in numbers) or any(not c.sequence for c in half_done):
        return "writing or dropping a segment"
    if half_done or header.next_segment in numbers:
        return "emptying a chunk"
    if any(
        c.kind == rec.RECORD_CHUNK and c.sequence in in_segments and not c.packed
        for c in recording.chunks
    ):
        return "marking chunks as packed"
    return "none of those"


class PackingKills(TestCase):
    def kill_one(self, program, aim, keeps, delay):
        folder = self.scratch()
        accounts = folder / "accounts"
        accounts.write_bytes(bytes(32))
        settings = {"TRACECP_MAX_SIZE": "16M", "TRACECP_KEEP": "0.02" if keeps else ""}
        process = self.start(
            folder, program, "counts_until_killed", accounts, env={**FAST, **settings}
        )
        self.wait_for(lambda: struct.unpack("4Q", accounts.read_bytes())[3], pause=0.001)
        time.sleep(delay)
        (path,) = folder.glob("out/*/recording.tracecp")
        with path.open("rb") as file:

            def field():
                return getattr(rec.unpack(*rec.HEADER, os.pread(file.fileno(), 544, 0), 0), aim)

            before = aim and field()
            self.wait_for(lambda: not aim or field() != before, pause=0)
            process.kill()
        process.wait()
        (recording,) = recordings_in(folder / "out")
        return recording, dict(struct.iter_unpack("2Q", accounts.read_bytes()))

    def assert_whole(self, recording, returned):
        """Each thread's calls run without a gap from the start of what is kept to its last."""
        header = recording.header
        calls = recording.calls("cudaMemsetAsync")
        for thread, count in returned.items():
            own = [c for c in calls if c.thread == thread and c.end_ns]
            kept = [c for c in own if c.start_ns >= header.kept_from_ns]
            numbers = [(c.argument & 0xFFFFFFFF) - 1 for c in kept]
            # The last may have been recorded as returned, and not yet have been counted.
            end = count + (numbers[-1:] == [count % SIZES])
            self.assertEqual(numbers, [n % SIZES for n in range(end - len(kept), end)])
            if not header.kept_from_ns:
                self.assertEqual(len(kept), end)
        report = self.report_of(recording.path)
        self.assertFalse({"damaged", "segment_damaged", "nameless_calls"} & notices(report).keys())
        kept = sum(c.start_ns >= header.kept_from_ns for c in calls)
        self.assertAlmostEqual(count_of(report, "cudaMemsetAsync"), kept, delta=len(returned))
        if header.kept_from_ns:
            last = max(call.end_ns for call in calls)
            self.assertLessEqual(header.kept_from_ns, max(last, header.alive_ns) - 10_000_000)

    def test_killed_while_packing_and_dropping(self):
        chance, stages = random.Random(2), Counter()
        for attempt in range(KILLS):
            aim = AIMS[attempt % 4]
            keeps = aim == "first_segment" or chance.random() < 0.5
            with self.subTest(attempt=attempt, aim=aim, keeps=keeps):
                program = chance.choice(BOTH_WAYS)
                recording, returned = self.kill_one(program, aim, keeps, chance.random() * 0.05)
                stages[stage_of(recording)] += 1
                self.assertEqual(recording.header.dropped_host, 0)
                self.assert_whole(recording, returned)
                self.doCleanups()
        if "TRACECP_TEST_KILLS" in os.environ:
            print(f"The tracer was killed while: {dict(stages)}")
