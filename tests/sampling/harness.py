"""Runs the programs with known causes, for the tests and for bench/sampling.py."""

import json
from dataclasses import dataclass
from pathlib import Path

from tests.stacks.harness import PROGRAMS as STACK_PROGRAMS
from tests.stacks.harness import line_of
from tests.support.paths import BUILD

SOURCES = Path(__file__).resolve().parent
PROGRAMS = BUILD / "tests" / "sampling"
CONFINE = PROGRAMS / "confine"
EXTENSION = {"PYTHONPATH": str(STACK_PROGRAMS / "site-packages")}
TEN_TIMES = {"TRACECP_SAMPLE_HZ": "10000"}

# The activity in the report, and the marker of the line of the thread that is waited for.
PYTHON_CAUSES: dict[str, tuple[str, str | None]] = {
    "computing": ("computing", None),
    "compressing": ("computing", None),
    "sleeping": ("sleeping", None),
    "reading": ("io", None),
    "receiving": ("io", None),
    "locking": ("lock", None),
    "gil": ("gil", "holder"),
    "collecting": ("gc", None),
    "crowded": ("preempted", None),
}
NATIVE_CAUSES: dict[str, tuple[str, str | None]] = {
    "computing": ("computing", None),
    "sleeping": ("sleeping", None),
    "reading": ("io", None),
    "receiving": ("io", None),
    "locking": ("lock", None),
    "joining": ("lock", "nap"),
    "contending": ("lock", "holder"),
    "crowded": ("preempted", None),
}


@dataclass
class Phase:
    cause: str
    start_ns: int
    end_ns: int
    run_ns: int


def phases_in(output: str) -> list[Phase]:
    return [Phase(*fields) for fields in json.loads(output)]


def line_in(source: str, marker: str) -> int:
    return int(line_of(SOURCES / source, marker))
