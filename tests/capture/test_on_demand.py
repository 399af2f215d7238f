"""`tracecp snapshot`, `start` and `stop`: whom they reach, and what they refuse."""

import os
import re
import shutil
import stat
import subprocess
import unittest
from pathlib import Path

from tests.capture import recording as rec
from tests.capture.harness import FAST, TestCase, notices, recordings_in
from tests.support import server, tracing
from tests.support.paths import TRACECP
from tests.support.server import Server, count_of, requests_in, traced_into

MACHINE_AT = 536
NOBODY = 65534


class OnDemand(TestCase):
    def setUp(self):
        self.folder = self.scratch() / "job"

    def serve(self, env=None, program=server.SHARED, **settings):
        variables = {**FAST, **traced_into(self.folder, **settings), **(env or {})}
        running = Server(variables, program=program)
        self.addCleanup(running.kill)
        return running

    def command(self, *words, **options):
        done = self.tracecp(*words, **options)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def assert_refused(self, pattern, *words, **options):
        done = self.tracecp(*words, **options)
        self.assertEqual((done.returncode, done.stdout), (2, ""), done.stderr)
        self.assertRegex(done.stderr, rf"\Atracecp: .*{pattern}.*\n\Z")

    def test_nothing_is_recorded_until_the_start(self):
        running = self.serve(capture="manual")
        running.ask(1000)
        (recording,) = recordings_in(self.folder)
        self.assertEqual((recording.launches, recording.ops, recording.ranges), ([], [], []))
        self.assert_refused("nothing has been traced yet", "snapshot", self.folder)
        self.assert_refused("nothing has been traced yet", "stop", self.folder)
        self.assertEqual(running.finish(), 0)
        self.assertIn("capture_never_began", notices(self.report_of(self.folder)))

    def test_starting_and_stopping_twice_changes_nothing(self):
        running = self.serve(capture="manual")
        self.assertRegex(self.command("start", self.folder), "^Tracing 1 process,")
        running.ask(5)
        self.assertRegex(self.command("start", self.folder), "^Already tracing")
        running.ask(5)
        self.assertIn("server.c:", self.command("stop", self.folder))
        running.ask(5)
        self.assertEqual(self.command("stop", "-q", self.folder), "")
        report = self.report_of(self.folder)
        self.assertEqual((requests_in(report), report["complete"]), ([0, 1], True))

    def test_a_busy_program_is_traced_again_and_again_with_each_cupti(self):
        kinds = {}, {"SIM_CUPTI": "11.8"}, {"SIM_CUPTI": "12"}, {"SIM_CUPTI_VERSION": "130000"}
        for number, kind in enumerate(kinds):
            with self.subTest(**kind):
                self.folder = self.scratch()
                env = {"SIM_LAUNCH_NS": "20000", **kind}
                running = self.serve(
                    env, (server.STATIC, server.SHARED)[number % 2], capture="manual"
                )
                running.send(10**9)
                for _ in range(1 if "SIM_CUPTI_VERSION" in kind else 3):
                    self.command("start", self.folder)
                    self.wait_for(self.has_new_launches)
                    self.command("stop", "-q", self.folder)
                    report = self.report_of(self.folder)
                    self.assertTrue(report["complete"], report["warnings"])
                    self.assertNotIn("call_unfinished", notices(report))
                    launches = count_of(report, "cudaLaunchKernel")
                    self.assertAlmostEqual(report["counts"]["kernels"], launches, delta=5)
                self.assertIsNone(running.process.poll())
                running.kill()

    def has_new_launches(self):
        (recording,) = recordings_in(self.folder)
        return sum(c.start_ns > recording.header.from_ns for c in recording.launches) > 100

    def test_a_rank_that_died_is_taken_and_an_earlier_run_is_not(self):
        earlier = self.serve({"RANK": "7"})
        earlier.ask(1)
        earlier.kill()
        ranks = [self.serve({"RANK": str(rank)}) for rank in range(2)]
        for rank in ranks:
            rank.ask(3)
        self.command("snapshot", self.folder, "-o", self.scratch())
        ranks[1].kill()
        here = self.scratch()
        self.command("snapshot", self.folder, cwd=here)
        (copy,) = here.glob("tracecp-snapshot-*")
        found = [(r.header.rank, r.header.flags & rec.SNAPSHOT) for r in recordings_in(copy)]
        self.assertEqual(found, [(0, rec.SNAPSHOT), (1, 0)])
        for path in copy.glob("**/*.*"):
            self.assertEqual(stat.S_IMODE(path.stat().st_mode) & 0o77, 0, path)

    def test_under_run(self):
        prefix = [TRACECP, "run", "--capture", "manual", "-o", self.folder, "--"]
        running = Server(FAST, prefix=prefix, stderr=subprocess.PIPE)
        self.addCleanup(running.kill)
        (words,) = re.findall(r"while it runs: tracecp (.*)", running.process.stderr.readline())
        self.command(*words.split())
        running.ask(6)
        self.assertEqual(running.finish(), 0)
        self.assertEqual(self.report_of(self.folder)["counts"]["kernels"], 24)
        self.assert_refused("manual and --delay", *prefix[1:-1], "--delay", "1", "true")
        self.assert_refused("--keep soon: not", "run", "--keep", "soon", "true")

    def test_refusals_name_the_cause_and_leave_nothing(self):
        self.assert_refused("job: No such file", "snapshot", self.folder)
        self.assert_refused("no process is recording here", "start", self.scratch())
        self.assert_refused("give one folder", "stop")
        running = self.serve()
        for command in "start", "stop":
            self.assert_refused("not run with --capture manual", command, self.folder)
        self.assert_refused(
            "count the job twice", "snapshot", self.folder, "-o", self.folder / "a/b"
        )
        self.assertEqual(len(list(self.folder.iterdir())), 1)
        copy = self.scratch()
        limited = ["sh", "-c", 'ulimit -f 8; exec "$@"', "sh", TRACECP]
        done = tracing.capture([*limited, "snapshot", self.folder, "-o", copy])
        self.assertEqual((done.returncode, list(copy.iterdir())), (2, []))
        self.assertIn("File too large", done.stderr)
        running.ask(1)
        self.command("snapshot", self.folder, "-o", copy)
        self.assert_refused("exists already", "snapshot", self.folder, "-o", copy)
        running.kill()
        self.assert_refused("use 'tracecp report'", "snapshot", self.folder)

    def test_a_process_of_another_machine_is_left_alone(self):
        self.serve(capture="manual")
        (path,) = self.folder.glob("*/recording.tracecp")
        with path.open("r+b") as file:
            os.pwrite(file.fileno(), b"far away", MACHINE_AT)
        self.assert_refused("another machine", "start", self.folder)
        self.assertEqual(rec.Recording(path).header.capture_asked, 0)

    @unittest.skipUnless(os.geteuid() == 0, "only root can be another user")
    def test_only_the_owner_can_ask_even_if_others_may_write(self):
        self.serve(capture="manual")
        (path,) = self.folder.glob("*/recording.tracecp")
        command = Path(shutil.copy(TRACECP.with_name("tracecp-bare"), self.folder.parent))
        for opened in self.folder.parent, path.parent, path:
            opened.chmod(0o777)
            for verb in "start", "stop", "snapshot":
                done = tracing.capture([command, verb, self.folder], user=NOBODY, cwd="/")
                self.assertEqual(done.returncode, 2)
                self.assertIn("only its owner", done.stderr)
        header = rec.Recording(path).header
        self.assertEqual((header.capture_asked, header.snapshot_asked), (0, 0))

    def test_no_socket_is_opened(self):
        running = self.serve(capture="manual")
        self.command("start", self.folder)
        running.ask(1)
        self.command("stop", self.folder, "-o", self.scratch())
        held = Path(f"/proc/{running.process.pid}/task").glob("*/fd/*")
        targets = [os.readlink(path) for path in held if int(path.name) > 2]
        self.assertIn("recording.tracecp", " ".join(targets))
        self.assertNotIn("socket:", " ".join(targets))
