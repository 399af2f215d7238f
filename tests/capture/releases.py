"""NVIDIA's real headers and libraries: the toolkit's, and those that fetch_releases.sh got."""

import os
from pathlib import Path

from tests.support.paths import ROOT

TOOLKIT = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
NAMES = ("toolkit", "11.8", "12.4", "12.9", "13.5")


def folders(test, name, kind):
    """A release's include or lib folders. Skips the test if it is not here."""
    if name == "toolkit":
        leaf = "lib64" if kind == "lib" else kind
        return [TOOLKIT / leaf, TOOLKIT / "extras" / "CUPTI" / leaf]
    found = sorted((ROOT / ".deps" / "cuda" / name).glob(f"nvidia/*/{kind}"))
    if not found:
        test.skipTest(f"CUDA {name} could not be had: run 'make cuda-releases'")
    return found


def find(test, name, kind, pattern):
    return next(path for folder in folders(test, name, kind) for path in folder.glob(pattern))
