"""Runs the jobs in programs/, on the simulator or on GPUs."""

import json
import os
import shlex
import shutil
import unittest
from pathlib import Path

from tests.support import tracing
from tests.support.paths import BUILD, ON_GPU, TRACECP

SOURCES = Path(__file__).parent / "programs"
RANKS = BUILD / "tests" / "distributed" / "ranks"
MPI_RANKS = RANKS.with_name("mpi_ranks")
EXIT_SKIPPED = 77
DEVICES = {"SIM_DEVICES": "4"}
TORCHRUN_ENVIRONMENT = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
# Shared memory between the ranks, and loopback to mpirun.
MPIRUN = shlex.split(
    "mpirun --oversubscribe --bind-to none --host localhost --mca plm isolated --mca pml ob1"
    " --mca btl self,vader --mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1"
) + ["--allow-run-as-root"] * (os.geteuid() == 0)


def place_of(source, marker):
    lines = (SOURCES / source).read_text().splitlines()
    (number,) = [number for number, line in enumerate(lines, 1) if marker in line]
    return source, number


def place(entry):
    return Path(entry["file"] or "").name, entry["line"]


def threads(count, mode):
    return [RANKS, mode, str(count)]


def processes(count, mode):
    return [SOURCES / "launch.sh", str(count), RANKS, mode]


def mpirun(count, mode):
    if not MPI_RANKS.exists() or not shutil.which("mpirun"):
        raise unittest.SkipTest("Open MPI is not installed")
    return [*MPIRUN, "-n", str(count), MPI_RANKS, mode]


def torchrun(python, mode):
    """Two ranks, which meet on loopback."""
    options = "--rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0 --local-addr 127.0.0.1"
    launcher = shlex.split(f"-m torch.distributed.run --nnodes 1 --nproc-per-node 2 {options}")
    return [python, *launcher, SOURCES / "parallel.py", mode]


@unittest.skipUnless(
    RANKS.exists() and (ON_GPU or (BUILD / "sim" / "libnccl.so.2").exists()),
    "the header of NCCL 2.28 or later is not installed",
)
class TestCase(tracing.TestCase):
    def launch(self, command, env=None, preload=False, fails=False):
        run = self.trace(*command, env={**DEVICES, **(env or {})}, preload=preload)
        if run.status == EXIT_SKIPPED and ON_GPU:
            self.skipTest("there are fewer GPUs than ranks")
        self.assertEqual(run.status != 0, fails, run.stderr)
        return run

    def traced(self, command, env=None, **how):
        return self.launch([TRACECP, "run", "--", *command], env, **how)

    def job_report(self, run):
        """One process whose devices are ranks has the job's fields apart."""
        (path,) = run.output.glob("*/report.json")
        document = json.loads(path.read_text())
        return document.get("as_job") or document

    def assert_blames(self, run, line):
        """Rank 1 is late because of this line, and the first screen says so."""
        document = self.job_report(run)
        self.assertIsNotNone(document["job"], document["notices"])
        self.assertEqual(document["job"]["collectives"]["unmatched"], 0)
        late = document["job"]["lateness"][0]
        self.assertEqual((late["kind"], late["rank"], place(late)), ("always", 1, line), run.stderr)
        self.assertIn("rank 1 is late", run.stderr.lower())
        self.assertIn("{}:{}".format(*line), run.stderr)
        return document["job"]

    def assert_hangs_at(self, run, line, arrived):
        hang = self.job_report(run)["hang"]
        self.assertIsNotNone(hang, run.stderr)
        self.assertEqual(hang["arrived"], arrived)
        self.assertEqual([(rank["rank"], place(rank)) for rank in hang["missing"]], [(1, line)])
        self.assertIn("{}:{}".format(*line), run.stderr)
