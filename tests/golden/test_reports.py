"""Any change of an answer shows here. `make golden` rewrites the files: read the difference."""

import hashlib
import json
import os
import unittest
from pathlib import Path

from tests.golden import inputs
from tests.support.paths import RECORDINGS, TRACECP
from tests.support.tracing import TestCase, capture

GOLDEN = Path(__file__).parent / "reports"


def report_of(path):
    """The text is for reading; the digest also pins what the text rounds or leaves out."""
    text, document = (capture([TRACECP, "report", path, f"--format={f}"]) for f in ("text", "json"))
    fields = json.loads(
        document.stdout, object_hook=lambda o: {k: v for k, v in o.items() if k != "version"}
    )
    digest = hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()
    return f"{text.stdout}\nSHA-256 of the JSON report: {digest}\n"


class GoldenTest(TestCase):
    maxDiff = None

    def compare(self, prefix, make_inputs):
        paths = make_inputs(self.scratch())
        for name, path in paths.items():
            with self.subTest(name):
                golden, report = GOLDEN / f"{name}.txt", report_of(path)
                if os.environ.get("TRACECP_TEST_REWRITE"):
                    golden.write_text(report)
                self.assertEqual(golden.read_text(), report)
        self.assertEqual({file.stem for file in GOLDEN.glob(f"{prefix}-*")}, set(paths))

    def test_generated_traces(self):
        self.compare("generated", inputs.generated)

    def test_recordings_from_an_h200(self):
        self.compare("h200", inputs.recorded_on_h200)

    @unittest.skipUnless(RECORDINGS.exists(), "the real recordings are absent")
    def test_real_recordings(self):
        self.compare("real", inputs.real)
