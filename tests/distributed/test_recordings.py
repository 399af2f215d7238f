"""Jobs that we did not make, as they are and with each rank's clock shifted."""

import gzip
import json
import sqlite3
import unittest
from contextlib import closing

from tests.support.paths import RECORDINGS
from tests.support.tracing import TestCase

CASES = RECORDINGS.parent / "cases" / "jobs"
US, MS = 1000, 1_000_000
OF_WINDOW = {"cpu_op", "user_annotation", "cuda_runtime", "kernel"}


def shift_us(rank):
    """Seconds either way, and never a whole number of steps."""
    return (-1) ** rank * (1 + rank) * 1_234_567


def answers(document):
    job = document["job"]
    return {
        "job": {name: value for name, value in job.items() if name != "ranks"},
        "gains": [site["job_gain_ns"] for site in document["findings"] + document["host_sites"]],
        "straggler": document["straggler"],
    }


def lateness(document):
    return [(late["kind"], late["ranks"]) for late in document["job"]["lateness"]]


class Shifting(TestCase):
    def report_whatever_the_clocks(self, folder):
        shifted = self.scratch()
        for path in folder.iterdir():
            data = path.read_bytes()
            trace = json.loads(gzip.decompress(data) if path.suffix == ".gz" else data)
            for event in trace["traceEvents"]:
                event["ts"] += shift_us(trace["distributedInfo"]["rank"])
            (shifted / path.name.removesuffix(".gz")).write_text(json.dumps(trace))
        document = self.report_of(folder)
        self.assertEqual(answers(self.report_of(shifted)), answers(document))
        return document


@unittest.skipUnless(RECORDINGS.is_dir(), "the real recordings are absent")
class Real(Shifting):
    def test_eight_ranks_of_dlrm(self):
        document = self.report_whatever_the_clocks(RECORDINGS / "dlrm-8-ranks")
        job = document["job"]
        self.assertEqual((job["collectives"]["matched"], job["collectives"]["unmatched"]), (8, 0))
        last = {rank["rank"]: rank["last_count"] for rank in job["ranks"] if rank["last_count"]}
        self.assertEqual(last, {7: 5, 5: 2, 4: 1})
        self.assertEqual(lateness(document), [("late_start", [7]), ("moving", [4, 5])])
        self.assertEqual(document["straggler"]["rank"], 7)
        segments = job["critical_path"]["segments"]
        self.assertEqual((segments[0]["category"], segments[0]["rank"]), ("startup", 7))
        self.assertEqual(segments[-1]["rank"], 4)
        self.assertGreater(job["imbalance_ns"], 20 * job["transfer_ns"])
        # Rank 3 alone would gain 5 ms from its waits, but it only waits for the others.
        self.assertGreater(document["processes"][3]["joint_gain_ns"], 5 * MS)
        self.assertLess(job["joint_gain_ns"], 1 * MS)

    def test_the_clocks_of_one_host_are_found_to_agree(self):
        folder = RECORDINGS / "dlrm-8-ranks"
        offsets = self.report_of(folder)["job"]["clock_offsets_ns"]
        starts = []
        for rank in range(8):
            trace = json.loads(gzip.decompress((folder / f"rank-{rank}.json.gz").read_bytes()))
            starts.append(min(e["ts"] for e in trace["traceEvents"] if e.get("cat") in OF_WINDOW))
        for start, offset in zip(starts, offsets, strict=True):
            self.assertAlmostEqual(offset, (start - min(starts)) * US, delta=10 * US)

    def test_two_processes_in_nsight(self):
        original = RECORDINGS / "nsys-two-processes-nccl.sqlite.gz"
        shifted = self.scratch() / "shifted.sqlite"
        shifted.write_bytes(gzip.decompress(original.read_bytes()))
        with closing(sqlite3.connect(shifted)) as database, database:
            tables = database.execute("select name from sqlite_master where type = 'table'")
            for (table,) in tables.fetchall():
                columns = {row[1] for row in database.execute(f"pragma table_info({table})")}
                for owner in columns & {"globalPid", "globalTid"}:
                    for time in columns & {"start", "end", "timestamp"}:
                        database.execute(
                            f"update {table} set {time} = {time} + 7654321000"
                            f" where {owner} >> 24 & 0xffffff = 145"
                        )
        document = self.report_of(original)
        job = document["job"]
        self.assertEqual((job["collectives"]["matched"], job["collectives"]["unmatched"]), (33, 0))
        self.assertEqual(job["steps"]["verdict"]["bound"], "gpu")
        self.assertIsNone(document["straggler"])
        self.assertEqual(answers(self.report_of(shifted)), answers(document))


@unittest.skipUnless(CASES.is_dir(), "the cases are absent")
class Cases(Shifting):
    def test_vllms_all_reduce(self):
        document = self.report_whatever_the_clocks(CASES / "custom-allreduce")
        self.assertEqual(document["straggler"]["rank"], 2)
        self.assertEqual(lateness(document), [("always", [2])])
        self.assertAlmostEqual(
            document["job"]["lateness"][0]["step_gain_ns"], 6 * MS, delta=20 * US
        )

    def test_another_rank_is_late_in_each_step(self):
        document = self.report_whatever_the_clocks(CASES / "rotating-straggler")
        self.assertEqual(document["job"]["steps"]["verdict"]["bound"], "imbalance")
        self.assertEqual(lateness(document), [("moving", [0, 1, 2, 3])])
        self.assertIsNone(document["straggler"])

    def test_two_cycles_are_not_one_job(self):
        document = self.report_whatever_the_clocks(CASES / "two-cycles")
        self.assertEqual(len(document["job"]["ranks"]), 4)
        self.assertEqual(document["job"]["collectives"]["matched"], 8)
        self.assertEqual((lateness(document), document["straggler"]), ([], None))
