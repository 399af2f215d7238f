"""Checks or formats the sources. Run by `make lint` and `make format`."""

import argparse
import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

SKIPPED_FOLDERS = {"build", "dist", "tracecp-out", "__pycache__", "node_modules"}
C_FAMILY = {".c", ".h", ".cc", ".cpp", ".hpp", ".cu", ".cuh"}
# The sources are clean under these. Other versions have other opinions.
REFERENCE_VERSIONS = {
    "clang-format": "14.",
    "clang-tidy": "14.",
    "shellcheck": "0.9.",
    **dict(
        line.split("==")
        for line in Path(__file__).with_name("lint-requirements.txt").read_text().split()
    ),
}
# A shallow search finds the same local faults in a fraction of the time.
ANALYZER_BUDGET = ["-Xclang", "-analyzer-config", "-Xclang", "mode=shallow,max-nodes=10000"]


@dataclass
class Job:
    command: list[str]
    stamp: Path | None = None  # exists once the job has passed on this very input


def sources(roots: list[Path]) -> list[Path]:
    found = [root for root in roots if not root.is_dir()]
    for root in roots:
        for folder, folders, files in os.walk(root):
            folders[:] = [
                name
                for name in folders
                if name not in SKIPPED_FOLDERS and (name == ".ci" or not name.startswith("."))
            ]
            found += [Path(folder, name) for name in files]
    return sorted(found)


def is_script(path: Path, interpreter: bytes) -> bool:
    if path.suffix:
        return False
    with path.open("rb") as file:
        return re.match(rb"#!.*\b" + interpreter + rb"\b", file.readline(200)) is not None


def c_family(files: list[Path]) -> list[str]:
    return [str(path) for path in files if path.suffix in C_FAMILY]


def python(files: list[Path]) -> list[str]:
    return [str(path) for path in files if path.suffix == ".py" or is_script(path, b"python3")]


def shell(files: list[Path]) -> list[str]:
    return [str(path) for path in files if path.suffix == ".sh" or is_script(path, b"(ba)?sh")]


def over(command: str, files: list[str]) -> list[Job]:
    return [Job([*command.split(), *files])] if files else []


def hints_for(path: Path) -> list[str]:
    text = path.read_text(errors="replace")
    calls_it = "tc_fail(" in text and "bool tc_fail(" not in text
    return ["-include", "scripts/analyzer_hints.h"] if calls_it else []


def tidy_jobs(files: list[Path], flags: list[str], stamps: Path) -> list[Job]:
    shared = hashlib.sha256(repr((flags, version_of("clang-tidy"))).encode())
    for path in sources([Path()]):
        if path.suffix in {".h", ".def", ".inc"} or path.name == ".clang-tidy":
            shared.update(path.read_bytes())
    return [
        Job(
            ["clang-tidy", "--quiet", str(path), "--", *flags, *hints_for(path), *ANALYZER_BUDGET],
            stamps / hashlib.sha256(shared.digest() + bytes(path) + path.read_bytes()).hexdigest(),
        )
        for path in files
        if path.suffix == ".c"
    ]


def check_jobs(files: list[Path], flags: list[str], stamps: Path) -> list[Job]:
    typed = [name for name in python(files) if not name.startswith("tests/")]
    return [
        *over("mypy --no-error-summary --scripts-are-modules", typed),
        *over("clang-format --dry-run --Werror", c_family(files)),
        *over("ruff check --quiet", python(files)),
        *over("ruff format --quiet --diff", python(files)),
        *over("shellcheck --external-sources", shell(files)),
        *tidy_jobs(files, flags, stamps),
    ]


def format_jobs(files: list[Path]) -> list[Job]:
    return [
        *over("clang-format -i", c_family(files)),
        *over("ruff check --quiet --select I --fix", python(files)),
        *over("ruff format --quiet", python(files)),
    ]


@cache
def version_of(tool: str) -> str | None:
    if not shutil.which(tool):
        return None
    said = subprocess.run([tool, "--version"], capture_output=True, text=True, check=False)
    number = re.search(r"\d+\.\d+\.\d+", said.stdout)
    return number.group() if number else None


def run(job: Job) -> str | None:
    """Gives the tool's complaints, or None if it passed."""
    if job.stamp and job.stamp.exists():
        return None
    done = subprocess.run(
        job.command, capture_output=True, text=True, errors="replace", check=False
    )
    if done.returncode:
        return re.sub(r"(?m)^\d+ warnings? .*generated\.\n", "", done.stdout + done.stderr)
    if job.stamp:
        job.stamp.parent.mkdir(parents=True, exist_ok=True)
        job.stamp.touch()
    return None


def usable(tool: str, tolerant: bool) -> bool:
    version, wanted = version_of(tool), REFERENCE_VERSIONS[tool]
    if version is None:
        print(f"lint: {tool} is not installed; 'scripts/deps.sh fetch lint' gets it")
        return False
    if tolerant and not version.startswith(wanted):
        print(f"lint: skipped {tool} {version}: the sources follow version {wanted.rstrip('.')}")
        return False
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, default=[Path()])
    parser.add_argument("--format", action="store_true", help="rewrite the files")
    parser.add_argument("--tolerant", action="store_true", help="skip absent or other versions")
    parser.add_argument("--cflags", type=shlex.split, default=[])
    parser.add_argument("--stamps", type=Path, default=Path("build/lint"))
    options = parser.parse_args()
    if absent := [str(path) for path in options.files if not path.exists()]:
        parser.error(f"no such file: {', '.join(absent)}")

    files = sources(options.files)
    if options.format:
        jobs, workers = format_jobs(files), 1
    else:
        jobs = check_jobs(files, options.cflags, options.stamps)
        workers = len(os.sched_getaffinity(0))
    tools = sorted({job.command[0] for job in jobs})
    unusable = {tool for tool in tools if not usable(tool, options.tolerant)}
    jobs = [job for job in jobs if job.command[0] not in unusable]

    failed = set() if options.tolerant else set(unusable)
    with ThreadPoolExecutor(workers) as pool:
        for job, complaints in zip(jobs, pool.map(run, jobs), strict=True):
            if complaints is not None:
                print(complaints, end="", flush=True)
                failed.add(job.command[0])
    if failed:
        print(f"lint: FAILED: {', '.join(sorted(failed))}")
    elif not options.format:
        print(f"lint: passed: {', '.join(t for t in tools if t not in unusable) or 'nothing ran'}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
