"""Reads include/tracecp/calls.def. Run it to fill in the tables of docs/calls.md."""

import re
from dataclasses import dataclass

from tests.signals.excuses import NOT_RECORDED
from tests.support.paths import ROOT

DOCUMENT = ROOT / "docs" / "calls.md"
ROLES = {
    "LAUNCH": ("Launch a kernel", "room in the launch queue; the kernel's loading"),
    "GRAPH_LAUNCH": ("Launch a graph", "room in the launch queue"),
    "HOST_FUNCTION": ("Queue a host callback", "nothing"),
    "COPY": ("Copy", "earlier work on the default stream, and the copy"),
    "COPY_ASYNC": ("Copy on a stream", "with pageable memory: earlier work on it, and the copy"),
    "PREFETCH": ("Queue work that CUPTI does not time", "nothing"),
    "MEMSET": ("Set memory", "with pinned memory: the memset"),
    "MEMSET_ASYNC": ("Set memory on a stream", "nothing"),
    "DEVICE_SYNC": ("Wait for the device", "all work in the context"),
    "STREAM_SYNC": ("Wait for a stream", "its work"),
    "EVENT_SYNC": ("Wait for an event", "the work before its record"),
    "STREAM_QUERY": ("Poll a stream", "in a loop: its work"),
    "EVENT_QUERY": ("Poll an event", "in a loop: the work before its record"),
    "EVENT_RECORD": ("Record an event", "nothing"),
    "STREAM_WAIT": ("Make a stream wait", "nothing"),
    "CONTEXT_RECORD": ("Record an event for a context", "nothing"),
    "CONTEXT_WAIT": ("Make a context wait", "nothing"),
    "SIGNAL": ("Signal from a stream", "nothing"),
    "SIGNAL_WAIT": ("Make a stream wait for a signal", "nothing"),
    "EVENT_SHARE": ("Share an event", "nothing"),
    "STREAM_CREATE": ("Create a stream", "nothing"),
    "STREAM_DESTROY": ("Destroy a stream", "nothing"),
    "EVENT_CREATE": ("Create an event", "nothing"),
    "EVENT_DESTROY": ("Destroy an event", "nothing"),
    "ALLOC": ("Allocate", "no device work"),
    "FREE": ("Free", "all work in the context"),
    "ALLOC_ASYNC": ("Allocate on a stream", "nothing"),
    "FREE_ASYNC": ("Free on a stream", "nothing"),
    "CAPTURE_BEGIN": ("Begin a graph capture", "nothing"),
    "CAPTURE_END": ("End a graph capture", "nothing"),
    "SETUP": ("Set up", "no device work"),
    "DEVICE_RESET": ("Destroy a context", "all work in the context"),
    "PROFILER_START": ("Begin the capture range", "nothing"),
    "PROFILER_STOP": ("End the capture range", "nothing"),
}


@dataclass
class Row:
    way: str
    symbol: str
    role: str
    id: int
    kinds: list


def rows():
    """One for each form of each recorded call."""
    text = (ROOT / "include" / "tracecp" / "calls.def").read_text()
    for fields in re.findall(r"^TC_CALL\(([^)]*)\)", text, re.M):
        way, symbol, role, number, form, form_number, *kinds = re.split(r",\s*", fields)
        yield Row(way, symbol, role, int(number), kinds)
        if form != "none":
            yield Row(way, f"{symbol}_{form}", role, int(form_number), kinds)


def plain(name):
    return re.sub(r"^__|(_v\d+|_pt(ds|sz))+$", "", name)


def document():
    table = list(rows())
    wrapped = {plain(row.symbol) for row in table if row.way in ("RUNTIME", "WRAPPER")}

    def cell(role, of_driver):
        chosen = (row for row in table if row.role == role and (row.way == "DRIVER") == of_driver)
        names = dict.fromkeys(plain(row.symbol) for row in chosen)
        return ", ".join(
            f"`{name}`" + "*" * (not of_driver and name not in wrapped) for name in names
        )

    recorded = "".join(
        f"| {ROLES[role][0]} | {cell(role, False)} | {cell(role, True)} | {ROLES[role][1]} |\n"
        for role in dict.fromkeys(row.role for row in table)
    )
    excused = ""
    for pattern, reason in NOT_RECORDED.items():
        names = pattern.replace(".*", "*").split("|")
        excused += f"| {', '.join(f'`{name}`' for name in names)} | {reason} |\n"
    text = DOCUMENT.read_text()
    for heading, body in ("Does", recorded), ("After", excused):
        pattern = rf"(?m)(^\| {heading} .*\n.*\n)(\|.*\n)*"
        text = re.sub(pattern, lambda found, body=body: found[1] + body, text)
    return text


if __name__ == "__main__":
    DOCUMENT.write_text(document())
