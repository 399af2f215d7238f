"""A job of several ranks, for the tests of `tracecp run`."""

from tests.support.paths import BUILD, ROOT

LAUNCHER = ROOT / "tests" / "cli" / "launcher.sh"
RANK = BUILD / "tests" / "cli" / "rank"
READBACK_LINE = next(
    number
    for number, line in enumerate((LAUNCHER.parent / "rank.c").read_text().splitlines(), 1)
    if "/* the read-back */" in line
)


def readbacks(document):
    """The line and count of each read-back in a report, or in a job's merged findings."""
    findings = [f for f in document["findings"] if f["kind"] == "scalar_readback"]
    return [(finding["line"], finding["count"]) for finding in findings]
