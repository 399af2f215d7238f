"""Prints the symbol renames that make the static runtime look like NVIDIA's, whose inner functions
are all called libcudart_static_HASH. Reads the output of `nm --defined-only` on stdin."""

import hashlib
import sys

for name in sorted({line.split()[-1] for line in sys.stdin}):
    if not name.startswith(("cuda", "__cuda", ".")):
        print(name, f"libcudart_static_{hashlib.sha1(name.encode()).hexdigest()}")
