"""What does a launch cost on disk and on its thread, beside the first release?"""

import json
import os
import sys
import tempfile
from pathlib import Path

from bench import overhead
from bench.first_release import MISSING, first_release
from tests.support import server, tracing
from tests.support.paths import BUILD, LIBRARY, TRACECP

LAUNCHES = 1_000_000
REPEATS = 9
NULL_CALLS = overhead.PROGRAMS / "calls-null"
CALLS = [*overhead.LAUNCHER, overhead.PROGRAMS / "calls"]


def bytes_a_launch(library: Path, command: overhead.Command, requests: str) -> float:
    """All of the file counts: other calls, ranges, samples, stacks, names and indexes."""
    with tempfile.TemporaryDirectory(prefix="tracecp-recording-") as folder:
        variables = [f"LD_PRELOAD={library}", f"TRACECP_OUTPUT={folder}", "TRACECP_QUIET=1"]
        done = tracing.capture(["env", *variables, *command], timeout=600, input=requests)
        if done.returncode:
            sys.exit(done.stderr)
        (path,) = Path(folder).glob("*/recording.tracecp")
        report = tracing.capture([TRACECP, "report", path, "--format", "json"]).stdout
        return path.stat().st_size / int(json.loads(report)["counts"]["kernels"])


def on_disk(libraries: dict[str, Path]) -> None:
    requests = "".join(f"{number} 20\n" for number in range(LAUNCHES // 20 // 50))
    programs: dict[str, tuple[overhead.Command, str]] = {
        "one kernel in a loop": ([*CALLS, "launch", LAUNCHES, 1], ""),
        "two streams, 37 sites": ([*overhead.LAUNCHER, BUILD / "bench/scale", 2 * LAUNCHES], ""),
        "a decoding server": ([*overhead.LAUNCHER, server.SHARED, 50, 5000], requests),
    }
    print(f"| Bytes a launch, with its kernel | {' | '.join(libraries)} |")
    print("|---" + "|--:" * len(libraries) + "|")
    for name, program in programs.items():
        sizes = [f"{bytes_a_launch(library, *program):.1f}" for library in libraries.values()]
        print(f"| {name} | {' | '.join(sizes)} |")


def on_thread(title: str, command: overhead.Command, cases: dict[str, overhead.Variables]) -> None:
    times = overhead.compare({name: (command, env) for name, env in cases.items()}, REPEATS)
    overhead.print_ratios(title, times, next(iter(cases)))


def main() -> None:
    first = first_release()
    if not first:
        print(f"No comparison: {MISSING}.")
    libraries = {**({"first release": first / LIBRARY.name} if first else {}), "now": LIBRARY}
    on_disk(libraries)
    cases: dict[str, overhead.Variables] = {
        **{name: {"LD_PRELOAD": str(library)} for name, library in libraries.items()},
        "now, with --keep": {**overhead.TRACED, "TRACECP_KEEP": "60"},
        "now, --capture manual, not started": {**overhead.TRACED, "TRACECP_CAPTURE": "manual"},
        "untraced": {},
    }
    no_cupti = {name: {**env, "TRACECP_CUPTI": os.devnull} for name, env in cases.items()}
    on_thread("Launch, null runtime", [NULL_CALLS, "launch", 2 * LAUNCHES, 1, "quit"], no_cupti)
    on_thread(f"Launch on {overhead.DEVICE}", [*CALLS, "launch", LAUNCHES // 2, 1, "quit"], cases)


if __name__ == "__main__":
    main()
