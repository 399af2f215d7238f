"""Runs the probe program on the simulator, alone or with the test's own CUPTI client."""

import json
import os
from dataclasses import dataclass

from tests.sim import log
from tests.support import tracing
from tests.support.paths import BUILD, SIMULATOR

PROGRAMS = BUILD / "tests" / "sim"
PROBE = PROGRAMS / "probe"
CLIENT = PROGRAMS / "client.so"


@dataclass
class Probed:
    status: int
    stdout: str
    stderr: str
    log: log.Log

    def printed(self, key):
        """The client's lines that have this key."""
        return [line for line in map(json.loads, self.stdout.splitlines()) if key in line]


class TestCase(tracing.TestCase):
    def probe(self, *arguments, program=PROBE, status=0, **variables):
        path = self.scratch() / "sim.log"
        environment = {"SIM_LOG": path, "SIM_STARTUP_NS": 0, **variables}
        environment = {**os.environ, **{name: str(value) for name, value in environment.items()}}
        done = tracing.capture([SIMULATOR, program, *arguments], env=environment)
        self.assertEqual(done.returncode, status, done.stderr)
        return Probed(done.returncode, done.stdout, done.stderr, log.read(path))

    def with_client(self, *arguments, **options):
        return self.probe(*arguments, CUDA_INJECTION64_PATH=CLIENT, **options)
