"""Fills the wheel with what `make install BUNDLE=1` installs."""

from __future__ import annotations

import os
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

ALLOWED_BY_MANYLINUX = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so|ld-linux")
MACHINES = {"Advanced Micro Devices X86-64": "x86_64", "AArch64": "aarch64"}
# Once installed, and inside the wheel, where auditwheel looks.
SEARCH_PATH = "$ORIGIN/../lib/tracecp:$ORIGIN/../data/lib/tracecp"
OLDEST_GLIBC = 28  # that the tests run on


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def platform_tag(prefix: Path) -> str:
    """Names the oldest glibc that will do, if the wheel needs nothing else from the system."""
    libraries = list(prefix.glob("lib/**/*.so*"))
    headers = output_of(
        "readelf",
        "--file-header",
        "--dynamic",
        "--version-info",
        prefix / "bin/tracecp",
        *libraries,
    )
    machine = MACHINES.get(re.findall(r"Machine: +(.*)", headers)[0], platform.machine())
    needed = set(re.findall(r"\(NEEDED\).*\[(.*)\]", headers)) | {"libunwind.so.8", "libdw.so.1"}
    outside = needed - {library.name for library in libraries}
    if not all(map(ALLOWED_BY_MANYLINUX.match, outside)):
        return f"linux_{machine}"
    minor = max(OLDEST_GLIBC, *map(int, re.findall(r"GLIBC_2\.(\d+)", headers)))
    if "GLIBC_ABI_DT_RELR" in headers:
        minor = max(minor, 36)
    return f"manylinux_2_{minor}_{machine}"


class InstallHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.stage = tempfile.TemporaryDirectory(prefix="tracecp-wheel-")
        prefix = Path(self.stage.name)
        variables = {**os.environ, "PYTHON": sys.executable}
        for name in "MAKEFLAGS", "MFLAGS":
            variables.pop(name, None)
        jobs = f"-j{len(os.sched_getaffinity(0))}"
        strip = f"STRIP_ON_INSTALL=-s --strip-program={os.environ.get('STRIP', 'strip')}"
        settings = ["BUNDLE=1", f"PREFIX={prefix}", "DESTDIR=", strip]
        # Installing a Python package must not change the system, so nothing is installed by apt.
        subprocess.run(["scripts/deps.sh", "unpack", "speed"], cwd=self.root, check=False)
        for command in (
            ["scripts/deps.sh", "unpack", "command", "stacks"],
            ["make", jobs, "install", *settings],
            ["patchelf", "--set-rpath", SEARCH_PATH, f"{prefix}/bin/tracecp"],
        ):
            subprocess.run(command, cwd=self.root, env=variables, check=True)

        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{platform_tag(prefix)}"
        build_data["shared_scripts"] = {str(prefix / "bin/tracecp"): "tracecp"}
        # File by file: with no Python package selected, hatchling would skip a folder's contents.
        build_data["shared_data"] = {
            str(path): str(path.relative_to(prefix))
            for name in ("lib", "share")
            for path in (prefix / name).rglob("*")
            if path.is_file()
        }

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.stage.cleanup()
