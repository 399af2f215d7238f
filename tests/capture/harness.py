"""What the tests of the preloaded object share."""

import os
import shutil
import subprocess
import time

from tests.capture import recording as rec
from tests.capture.recording import Recording
from tests.support import tracing
from tests.support.paths import BUILD, LIBRARY, SIMULATOR

PROGRAMS = BUILD / "tests" / "capture"
AWKWARD = PROGRAMS / "awkward"
AWKWARD_STATIC = PROGRAMS / "awkward-static"
BOTH_WAYS = (AWKWARD, AWKWARD_STATIC)
QUIET = {"TRACECP_QUIET": "1"}
FAST = {"SIM_FAST": "1", "SIM_LOG": ""}
WHOLE = rec.ENDED | rec.DEVICE | rec.DEVICE_COMPLETE | rec.EXITED


def recordings_in(output):
    return [Recording(path) for path in sorted(output.glob("*/recording.tracecp"))]


def notices(report):
    return {notice["code"]: notice for notice in report["notices"]}


class TestCase(tracing.TestCase):
    def with_mounts(self, script):
        """A prefix that runs a command after the script, with mounts of their own."""
        prefix = ["unshare", "-rm", "sh", "-ec", f'{script}; exec "$@"', "sh"]
        if (
            not shutil.which("unshare")
            or tracing.capture([*prefix, "true"], cwd=self.scratch()).returncode
        ):
            self.skipTest("no user namespaces, so nothing can be mounted")
        return prefix

    def recording(self, run):
        recordings = recordings_in(run.output)
        self.assertEqual(len(recordings), 1, run.stderr)
        return recordings[0]

    def record(self, *command, env=None):
        run = self.trace(*command, env=env)
        self.assertEqual(run.status, 0, run.stderr)
        return self.recording(run)

    def unharmed(self, *command, status=0, **options):
        """Runs a program bare and traced, and returns the traced run."""
        bare = self.trace(*command, preload=False, **options)
        self.assertEqual(bare.status, status, bare.stderr)
        traced = self.trace(*command, **options)
        self.assertEqual((traced.status, traced.stdout), (status, bare.stdout), traced.stderr)
        return traced

    def start(self, folder, *command, env=None):
        """Starts a traced program, with its output and the simulator's log in the folder."""
        variables = {
            **os.environ,
            **QUIET,
            "LD_PRELOAD": str(LIBRARY),
            "TRACECP_OUTPUT": str(folder / "out"),
            "SIM_LOG": str(folder / "sim.log"),
            **(env or {}),
        }
        process = subprocess.Popen([SIMULATOR, *command], env=variables, cwd=folder)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def wait_for(self, condition, pause=0.01):
        deadline = time.monotonic() + 45
        while not (result := condition()):
            self.assertLess(time.monotonic(), deadline, "it never happened")
            time.sleep(pause)
        return result

    def wait_for_recording(self, folder, condition):
        def look():
            paths = [p for p in folder.glob("out/*/recording.tracecp") if p.stat().st_size]
            return [recording for recording in map(Recording, paths) if condition(recording)]

        return self.wait_for(look)[0]
