"""Prints as JSON Holistic Trace Analysis's path of a trace, or its stragglers in a folder."""

import importlib
import json
import sys
import time
from pathlib import Path


def analyze(path: Path, with_last_step: bool) -> dict[str, object]:
    library = importlib.import_module("hta.trace_analysis")
    start, cpu_start = time.perf_counter(), time.process_time()
    analysis = library.TraceAnalysis(
        trace_files={0: str(path)},
        trace_dir=str(path.parent),
        include_last_profiler_step=with_last_step,
    )
    graph, succeeded = analysis.critical_path_analysis(rank=0, annotation="", instance_id=None)
    seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    if not succeeded:
        sys.exit("no critical path was found")
    microseconds = graph.get_critical_path_breakdown().groupby("bound_by")["duration"].sum()
    return {
        "seconds": seconds,
        "cpu_seconds": cpu_seconds,
        "path_ns": {name: float(total) * 1000 for name, total in microseconds.items()},
    }


def find_stragglers(folder: Path) -> dict[str, object]:
    library = importlib.import_module("hta.trace_analysis")
    start, cpu_start = time.perf_counter(), time.process_time()
    analysis = library.TraceAnalysis(trace_dir=str(folder), include_last_profiler_step=True)
    ranks = analysis.get_potential_stragglers()
    seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    return {"seconds": seconds, "cpu_seconds": cpu_seconds, "ranks": [int(r) for r in ranks]}


if __name__ == "__main__":
    given = Path(sys.argv[1])
    with_last = "--with-last-step" in sys.argv
    print(json.dumps(find_stragglers(given) if given.is_dir() else analyze(given, with_last)))
