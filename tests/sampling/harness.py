"""Runs the programs with known causes, for the tests and for bench/sampling.py."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tests.stacks.harness import PROGRAMS as STACK_PROGRAMS
from tests.stacks.harness import line_of
from tests.support.paths import BUILD

SOURCES = Path(__file__).resolve().parent
PROGRAMS = BUILD / "tests" / "sampling"
CONFINE = PROGRAMS / "confine"
EXTENSION = {"PYTHONPATH": str(STACK_PROGRAMS / "site-packages")}
TEN_TIMES = {"TRACECP_SAMPLE_HZ": "10000"}

# The activity in the report, and the marker of the line of the thread that is waited for.
Causes = dict[str, tuple[str, str | None]]
PYTHON_CAUSES: Causes = {
    "computing": ("computing", None),
    "compressing": ("computing", None),
    "sleeping": ("sleeping", None),
    "reading": ("io", None),
    "receiving": ("io", None),
    "locking": ("lock", None),
    "gil": ("gil", "holder"),
    "collecting": ("gc", None),
    "crowded": ("preempted", None),
    "importing": ("importing", None),
    "compiling": ("compiling", None),
    "loading": ("data_loader", None),
}
NATIVE_CAUSES: Causes = {
    "computing": ("computing", None),
    "sleeping": ("sleeping", None),
    "reading": ("io", None),
    "receiving": ("io", None),
    "locking": ("lock", None),
    "joining": ("lock", "nap"),
    "contending": ("lock", "holder"),
    "crowded": ("preempted", None),
    "importing": ("importing", None),
    "compiling": ("compiling", None),
}
# A sample says only that the thread runs or sleeps. The report tells these by its stack.
BY_STACK = ("importing", "compiling", "loading")


@dataclass
class Phase:
    cause: str
    start_ns: int
    end_ns: int
    waited_ns: int  # for a core


def phases_in(output: str) -> list[Phase]:
    return [Phase(*fields) for fields in json.loads(output)]


def line_in(source: str, marker: str) -> int:
    return int(line_of(SOURCES / source, marker))


def only(causes: Causes, *names: str) -> Causes:
    return {name: causes[name] for name in names}


def time_of(phases: list[Phase], cause: str, activity: str) -> int:
    """Waiting for a core is a cause of its own, except during set-up."""
    own = [phase for phase in phases if phase.cause == cause]
    length, waited = sum(p.end_ns - p.start_ns for p in own), sum(p.waited_ns for p in own)
    if activity == "preempted":
        return sum(phase.waited_ns for phase in phases)
    return length if activity in ("importing", "compiling") else length - waited


def sites_at(
    sites: list[dict[str, Any]], source: str, cause: str, activity: str
) -> list[dict[str, Any]]:
    wanted = (source, line_in(source, cause), activity)
    return [s for s in sites if (Path(s["file"] or "").name, s["line"], s["activity"]) == wanted]
