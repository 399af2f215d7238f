"""Builds the first release from the git history, for benchmarks that compare with it."""

import io
import os
import subprocess
import tarfile
from pathlib import Path

from tests.support.paths import BUILD, ROOT

COMMIT = "f9290f0"
MISSING = f"the git history does not have the first release ({COMMIT})"


def first_release() -> Path | None:
    """The folder with its `tracecp` and `libtracecp.so`; None if there is no such history."""
    source = BUILD / "first-release"
    if not source.exists():
        try:
            archive = subprocess.run(
                ["git", "-C", str(ROOT), "archive", COMMIT], capture_output=True, check=True
            )
        except (OSError, subprocess.CalledProcessError):
            return None
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(source)
        (source / ".deps").symlink_to(ROOT / ".deps")
    # The make that runs a benchmark must not pass its own build folder on.
    environment = {name: value for name, value in os.environ.items() if name != "MAKEFLAGS"}
    command = ["make", "-s", f"-j{os.cpu_count()}", "-C", str(source), "BUILD=build", "product"]
    subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
    return source / "build"
