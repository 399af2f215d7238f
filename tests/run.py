"""Runs the cmocka programs and the Python test modules, a few at a time, and sums them up."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import unittest
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import asdict, dataclass, field
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parents[1])

from tests.support.paths import BUILD, ROOT  # noqa: E402

TIME_LIMIT_S = 900


@dataclass
class Outcome:
    passed: int = 0
    failed: int = 0
    skips: list[str] = field(default_factory=list)
    log: str = ""


def discover(selection):
    """Test sources under the selected areas or files, as paths from the root."""
    tests = ROOT / "tests"
    found = sorted(tests.glob("*/test_*.py")) + sorted(tests.glob("unit/test_*.c"))
    if selection:
        chosen = []
        for name in selection:
            places = {(ROOT / name).resolve(), tests / name}
            matches = [path for path in found if places & {path, path.parent}]
            if not matches:
                sys.exit(f"tests/run.py: no tests in '{name}'")
            chosen += matches
        found = list(dict.fromkeys(chosen))
    return [path.relative_to(ROOT) for path in found]


def execute(command):
    """Gives the status and the output. A file, not a pipe, so that a stray child cannot hang us."""
    with tempfile.TemporaryFile("w+", errors="backslashreplace") as log:
        process = subprocess.Popen(
            command, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
        try:
            note = f"ended with status {process.wait(TIME_LIMIT_S)}\n"
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
            note = f"killed after {TIME_LIMIT_S} s\n"
        log.seek(0)
        return process.returncode, log.read() + note


def run_cmocka(source):
    program = BUILD / source.with_suffix("")
    if not program.exists():
        return Outcome(failed=1, log=f"{program} is not built; 'make test' builds it\n")
    status, log = execute([program])
    passed = len(re.findall(r"(?m)^\[ +OK \]", log))
    failed = len(set(re.findall(r"(?m)^\[ +FAILED +\] ([A-Za-z_]\w*)$", log)))
    skips = sorted(set(re.findall(r"(?m)^\[ +SKIPPED \] ([A-Za-z_]\w*)$", log)))
    # A sanitizer can fail the program after its last test has passed.
    return Outcome(passed, max(failed, int(status != 0)), skips, log)


def run_python(source):
    with tempfile.NamedTemporaryFile("r") as results:
        module = ".".join(source.with_suffix("").parts)
        status, log = execute([sys.executable, __file__, "--child", module, results.name])
        if status != 0 or not (written := results.read()):
            return Outcome(failed=1, log=log)
        return Outcome(**{**json.loads(written), "log": log})


class CountingResult(unittest.TextTestResult):
    passed = 0

    def addSuccess(self, test):
        super().addSuccess(test)
        self.passed += 1


def run_as_child(module, results):
    suite = unittest.defaultTestLoader.loadTestsFromName(module)
    result = unittest.TextTestRunner(resultclass=CountingResult).run(suite)
    broken = [test for test, _ in result.failures + result.errors] + result.unexpectedSuccesses
    failed = {getattr(test, "test_case", test).id() for test in broken}
    skips = [reason for _, reason in result.skipped]
    skips += ["expected to fail"] * len(result.expectedFailures)
    Path(results).write_text(json.dumps(asdict(Outcome(result.passed, len(failed), skips))))


def run_timed(source):
    start = time.monotonic()
    outcome = (run_cmocka if source.suffix == ".c" else run_python)(source)
    if not (outcome.passed or outcome.failed or outcome.skips):
        outcome = Outcome(failed=1, log=outcome.log + "it holds no test\n")
    return source, outcome, time.monotonic() - start


def show(source, outcome, seconds):
    if outcome.failed:
        print(outcome.log, end="")
    verdict = "FAIL" if outcome.failed else "ok" if outcome.passed else "skip"
    print(f"{verdict:4} {source!s:56} {outcome.passed:4} passed {seconds:6.1f} s")
    for reason in dict.fromkeys(outcome.skips):
        print(f"       {outcome.skips.count(reason)} skipped: {reason}")
    sys.stdout.flush()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("selection", nargs="*", help="areas (unit, cli) or files; default: all")
    parser.add_argument("--jobs", "-j", type=int, default=2)
    parser.add_argument("--without", action="append", default=[], metavar="AREA")
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        run_as_child(*options.child)
        return 0

    # The user's own settings must not steer the programs under test.
    for name in list(os.environ):
        if name.startswith("TRACECP_") and not name.startswith(("TRACECP_TEST_", "TRACECP_CUPTI")):
            del os.environ[name]
    if rate := os.environ.get("TRACECP_TEST_SAMPLE_HZ"):
        os.environ["TRACECP_SAMPLE_HZ"] = rate
    sources = [s for s in discover(options.selection) if s.parent.name not in options.without]
    outcomes = {}
    with ThreadPoolExecutor(options.jobs) as pool:
        try:
            for future in as_completed([pool.submit(run_timed, source) for source in sources]):
                source, outcome, seconds = future.result()
                outcomes[source] = outcome
                show(source, outcome, seconds)
        finally:
            pool.shutdown(cancel_futures=True)

    for source in sorted(source for source, outcome in outcomes.items() if outcome.failed):
        print(f"failed: {source}")
    passed = sum(outcome.passed for outcome in outcomes.values())
    failed = sum(outcome.failed for outcome in outcomes.values())
    skipped = sum(len(outcome.skips) for outcome in outcomes.values())
    if not passed and not failed:
        print("no test ran, which counts as a failure")
    print(f"{passed} passed, {failed} failed, {skipped} skipped")
    return 0 if passed and not failed else 1


if __name__ == "__main__":
    sys.exit(main())
