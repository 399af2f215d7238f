"""Runs a program whose answer is known, and asks questions of its report."""

import json
from dataclasses import dataclass
from pathlib import Path

from tests.known_answer.invariants import check_against_log, check_report
from tests.support import tracing
from tests.support.paths import BUILD, ON_GPU, ROOT

MS = 1_000_000
EXIT_SKIPPED = 77
EXAMPLES = BUILD / "examples"
PROGRAMS = BUILD / "tests" / "programs"
PARTIAL_TRACING = {"TRACECP_CAPTURE", "TRACECP_RANGE", "TRACECP_DELAY", "TRACECP_DURATION"}

# Each variant's folder. Wrappers cannot see a static runtime: only CUPTI's callbacks do.
VARIANTS = {
    "shared": ".",
    "static": "static" if ON_GPU else "sim-static",
    "per-thread": "per-thread",
}


@dataclass(frozen=True)
class Site:
    """The finding to expect at the line that has the comment `// site: MARKER`."""

    source: str
    marker: str
    kind: str
    api: str
    function: str
    count: int | range
    waited_for: str | None

    @property
    def line(self):
        return marked_line(self.source, self.marker)


def marked_line(source, marker):
    lines = (ROOT / source).read_text().splitlines()
    (line,) = (n for n, text in enumerate(lines, 1) if text.endswith(f"// site: {marker}"))
    return line


def steady_ns(report):
    """The window without start-up, which on a GPU can be most of it."""
    shares = report["critical_path"]["by_category"]
    return report["window_ns"] - (shares["startup"] or 0) - (shares["overhead"] or 0)


def on_path_ns(report, name):
    return sum(o["on_path_ns"] for o in report["operations"] if name in o["name"])


def worth_fixing(report):
    return [finding for finding in report["findings"] if finding["worth_fixing"]]


def kernels_on_path(report):
    segments = report["critical_path"]["segments"]
    return [s["name"].split("(")[0] for s in segments if s["category"] == "kernel"]


def describe(report):
    """For the message of a failed assertion."""
    keys = ("kind", "api", "file", "line", "function", "count", "blocked_ns", "gain_ns")
    return "\n" + "\n".join(
        [
            f"window {report['window_ns']}: {report['critical_path']['by_category']}",
            *(str([f[key] for key in (*keys, "worth_fixing")]) for f in report["findings"]),
            *report["warnings"],
        ]
    )


class TestCase(tracing.TestCase):
    def run_known(self, *command, env=None, evidence="gpu" if ON_GPU else "simulated"):
        """Traces a program, which must succeed and leave one whole and consistent report."""
        run = self.trace(*command, env=env)
        if run.status == EXIT_SKIPPED:
            self.skipTest(f"this machine cannot run {command[-1]}")
        self.assertEqual(run.status, 0, run.stderr)
        report = run.report
        self.assertEqual(report["evidence"], evidence, describe(report))
        self.assertTrue(report["complete"], describe(report))
        self.assertEqual(report["counts"]["dropped"], 0)
        check_report(self, report)
        if evidence == "simulated" and not PARTIAL_TRACING & set(env or {}):
            check_against_log(self, report, run.sim_log)
        return run

    def run_scenario(self, name, variant="shared", env=None):
        return self.run_known(PROGRAMS / VARIANTS[variant] / "scenarios", name, env=env)

    def operation(self, report, name):
        found = [o for o in report["operations"] if o["name"].split("(")[0] == name]
        self.assertEqual(len(found), 1, f"{name} in {[o['name'] for o in report['operations']]}")
        return found[0]

    def assert_finding(self, report, site):
        place = (Path(site.source).name, site.line)
        found = [f for f in report["findings"] if (Path(f["file"] or "").name, f["line"]) == place]
        self.assertEqual(len(found), 1, f"findings at {place}:{describe(report)}")
        finding = found[0]
        self.assertEqual(
            [finding[key] for key in ("kind", "api", "function")],
            [site.kind, site.api, site.function],
        )
        counts = site.count if isinstance(site.count, range) else [site.count]
        self.assertIn(finding["count"], counts, describe(report))
        if site.waited_for:
            self.assertIn(site.waited_for, json.dumps(finding["waited_for"][:1]))
        return finding

    def assert_the_fix(self, report, site):
        """The site comes first, and is all that is worth fixing."""
        finding = self.assert_finding(report, site)
        self.assertTrue(worth_fixing(report) == [finding], describe(report))
        self.assertGreater(finding["gain_ns"], steady_ns(report) // 10, describe(report))
        return finding

    def assert_path_follows(self, report, kernels):
        """A host that stalls while it queues them leaves the first few off the path."""
        found = kernels_on_path(report)
        self.assertEqual(found, kernels[-max(len(found), len(kernels) // 2) :], describe(report))

    def assert_nothing_to_fix(self, report):
        self.assertEqual(len(worth_fixing(report)), 0, describe(report))
