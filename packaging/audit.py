"""Fails unless auditwheel agrees that a wheel deserves the platform in its name."""

import re
import subprocess
import sys


def glibc_of(text: str) -> int:
    found = re.search(r"manylinux_2_(\d+)_", text)
    return int(found[1]) if found else sys.maxsize


def main(wheel: str) -> None:
    shown = subprocess.run(
        [sys.executable, "-m", "auditwheel", "show", wheel], stdout=subprocess.PIPE, text=True
    ).stdout
    verdict = re.search(r'following\s+platform\s+tag:\s+"(\S+)"', shown)
    if not verdict or glibc_of(verdict[1]) > glibc_of(wheel):
        sys.exit(f"tracecp: {wheel} fails its audit:\n{shown}")
    print(f"auditwheel: {wheel} is consistent with {verdict[1]}")


if __name__ == "__main__":
    main(sys.argv[1])
