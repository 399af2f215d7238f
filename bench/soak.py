"""Does a decoding server run for ever under the flight recorder, with snapshots on the way?

Its memory and disk must stay flat, each snapshot must hold what the server was asked, and its
answers must be those of an untraced one. It runs on the simulator with its latencies off.
"""

import argparse
import json
import random
import shutil
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tests.known_answer.harness import marked_line
from tests.support import server, tracing
from tests.support.paths import TRACECP

LAYERS = 200
MOST_TOKENS = 100
KEEP_S = 2
# Correlation ids wrap after a million calls.
SIMULATED = {"SIM_FAST": "1", "SIM_ID_OFFSET": str(2**32 - 10**6)}


@dataclass
class Reading:
    launches: int
    resident_mib: float
    disk_mb: float
    mappings: int
    held_launches: int
    faults: list[str]


def faults_of(report: dict[str, Any], tokens: list[int], answered: int) -> list[str]:
    """Only the first and the last request may be held in part."""
    held = server.requests_in(report)
    if not held or not report["findings"]:
        return ["no requests or no findings"]
    launches = server.count_of(report, "cudaLaunchKernel")
    whole = sum(tokens[n] for n in held[1:] if n < answered)
    finding = max(report["findings"], key=lambda f: f["count"])
    waits = sum(f["count"] for f in report["findings"] if f["line"] == finding["line"])
    checks = {
        "not complete": report["complete"],
        "a request is missing": held == list(range(held[0], held[-1] + 1))
        and held[-1] >= answered - 1,
        "launches": whole * LAYERS <= launches <= sum(tokens[n] for n in held) * LAYERS,
        "kernels": abs(report["counts"]["kernels"] - launches) <= LAYERS,
        "waits": abs(waits - launches / LAYERS) <= 2,
        "line": finding["line"] == marked_line(server.SOURCE, "token"),
        "too short": held[0] == 0 or report["window_ns"] >= KEEP_S * 1e9,
    }
    return [fault for fault, holds in checks.items() if not holds]


def read(pid: int, folder: Path, tokens: list[int], answered: int) -> Reading:
    copy = folder / "snapshot"
    done = tracing.capture([TRACECP, "snapshot", folder / "job", "-q", "-o", copy], timeout=3600)
    if done.returncode:
        sys.exit(done.stderr)
    (path,) = copy.glob("*/report.json")
    report = json.loads(path.read_text())
    shutil.rmtree(copy)
    status = Path(f"/proc/{pid}/status").read_text().split()
    return Reading(
        sum(tokens[:answered]) * LAYERS,
        int(status[status.index("VmRSS:") + 1]) / 1024,
        sum(file.stat().st_size for file in folder.glob("job/*/*")) / 1e6,
        len(Path(f"/proc/{pid}/maps").read_text().splitlines()),
        report["counts"]["kernels"],
        faults_of(report, tokens, answered),
    )


def show(number: int, reading: Reading) -> None:
    print(
        f"| {number} | {reading.launches / 1e6:.0f} | {reading.resident_mib:.1f} "
        f"| {reading.disk_mb:.1f} | {reading.mappings} | {reading.held_launches:,} "
        f"| {', '.join(reading.faults) or 'correct'} |",
        flush=True,
    )


def serve_traced(tokens: list[int], snapshots: int, folder: Path) -> tuple[list[str], int]:
    """Every other snapshot is taken while the server works. Gives the answers and the faults."""
    running = server.Server(
        {**SIMULATED, **server.traced_into(folder / "job", keep=KEEP_S)}, LAYERS, 0
    )
    chance, faults = random.Random(1), 0
    answers: list[str] = []
    print("| Snapshot | Million launches | Resident, MiB | Disk, MB | Mappings | Holds | Is |")
    print("|--:|--:|--:|--:|--:|--:|---|")
    for number in range(1, snapshots + 1):
        end = len(tokens) * number // snapshots
        queued = min(20, end - running.sent) if number % 2 else 0
        while running.sent < end - queued:
            answers.append(running.ask(tokens[running.sent]))
            time.sleep(chance.random() * 0.2 if chance.random() < 0.02 else 0)
        while running.sent < end:
            running.send(tokens[running.sent])
        reading = read(running.process.pid, folder, tokens, len(answers))
        answers += [running.receive() for _ in range(queued)]
        faults += bool(reading.faults)
        show(number, reading)
    return answers, faults + running.finish()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--launches", type=int, default=200_000_000)
    parser.add_argument("--snapshots", type=int, default=50)
    options = parser.parse_args()
    chance = random.Random(0)
    tokens, left = [], options.launches // LAYERS
    while left > 0:
        tokens.append(chance.randint(1, MOST_TOKENS))
        left -= tokens[-1]
    with tempfile.TemporaryDirectory(prefix="tracecp-soak-") as folder:
        answers, faults = serve_traced(tokens, options.snapshots, Path(folder))
    untraced = server.Server(SIMULATED, LAYERS, 0)
    differing = sum(untraced.ask(n) != answer for n, answer in zip(tokens, answers, strict=True))
    untraced.finish()
    print(f"\n{sum(tokens) * LAYERS:,} launches for {len(tokens):,} requests.")
    print(
        f"Faulty snapshots: {faults}. Answers that differ from the untraced server's: {differing}."
    )
    sys.exit(bool(faults or differing))


if __name__ == "__main__":
    main()
