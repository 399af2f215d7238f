"""A kill loses no call that had returned, also while a segment is being packed or dropped."""

import os
import random
import signal
import struct
import time

from tests.capture import recording as rec
from tests.capture.harness import BOTH_WAYS, FAST, PROGRAMS, TestCase, notices, recordings_in
from tests.support.paths import LIBRARY
from tests.support.server import count_of

KILLS = int(os.environ.get("TRACECP_TEST_KILLS", "10"))
SIZES = 251
# At any moment; just as a segment appears; or in the middle of one of the tracer's steps.
AIMS = ("any", "new segment", "writing", "emptying", "dropping")


class PackingKills(TestCase):
    def kill_one(self, aim, chance):
        folder = self.scratch()
        accounts = folder / "accounts"
        accounts.write_bytes(bytes(32))
        settings = {
            "TRACECP_MAX_SIZE": "32M",
            "TRACECP_KEEP": "0.02" if aim == "dropping" or chance.random() < 0.5 else "",
            "LD_PRELOAD": f"{LIBRARY}:{PROGRAMS / 'killer.so'}",
            "KILL_WHILE": aim,
            "KILL_AT_COUNT": str(chance.randint(2, 12 if aim == "emptying" else 4)),
        }
        program = chance.choice(BOTH_WAYS)
        process = self.start(
            folder, program, "counts_until_killed", accounts, env={**FAST, **settings}
        )
        if aim in AIMS[:2]:
            self.wait_for(lambda: any(accounts.read_bytes()[8:16]), pause=0.001)
            time.sleep(chance.random() * 0.05)
            if aim == "new segment":
                self.await_segment(folder)
            process.kill()
        self.assertEqual(process.wait(45), -signal.SIGKILL)
        (recording,) = recordings_in(folder / "out")
        return recording, dict(struct.iter_unpack("2Q", accounts.read_bytes()))

    def await_segment(self, folder):
        (path,) = folder.glob("out/*/recording.tracecp")
        with path.open("rb") as file:

            def newest():
                return rec.unpack(*rec.HEADER, os.pread(file.fileno(), rec.PAGE, 0), 0).next_segment

            before = newest()
            self.wait_for(lambda: newest() != before, pause=0)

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
        chance = random.Random(2)
        for attempt in range(KILLS):
            aim = AIMS[attempt % len(AIMS)]
            with self.subTest(attempt=attempt, aim=aim):
                recording, returned = self.kill_one(aim, chance)
                self.assertEqual(recording.header.dropped_host, 0)
                self.assert_whole(recording, returned)
            self.doCleanups()
