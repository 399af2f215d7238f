"""Where the tests find the project and what it built."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("TRACECP_TEST_BUILD", "build")
TRACECP = BUILD / os.environ.get("TRACECP_TEST_COMMAND", "tracecp")
LIBRARY = BUILD / "libtracecp.so"
SIMULATOR = ROOT / "tests" / "sim" / "run"
FIXTURES = ROOT / "tests" / "fixtures"
# Traces from real GPUs. They are not part of the project: tests that need them skip without them.
RECORDINGS = Path(os.environ.get("TRACECP_TEST_RECORDINGS", ROOT.parent / "shared" / "recordings"))
ON_GPU = os.environ.get("TRACECP_TEST_DEVICE") == "gpu"
