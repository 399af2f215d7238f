"""The unwinder of other threads' stacks agrees with glibc's."""

import shutil

from tests.sampling.harness import PROGRAMS, SOURCES
from tests.support.paths import ROOT
from tests.support.tracing import TestCase, capture

RIGHT = "5 compared, 0 wrong\n"
TOOLS = "aarch64-linux-gnu-gcc", "qemu-aarch64"


class Unwinding(TestCase):
    def test_here(self):
        self.assertEqual(capture([PROGRAMS / "unwinding"]).stdout, RIGHT)

    def test_on_emulated_aarch64(self):
        if not all(map(shutil.which, TOOLS)):
            self.skipTest(f"needs {' and '.join(TOOLS)}")
        compiler, emulator = TOOLS
        program = self.scratch() / "unwinding"
        sources = [SOURCES / "unwinding.c", "preload/stack/cfi.c", "preload/stack/other_stack.c"]
        flags = ["-O2", "-D_GNU_SOURCE", "-I.", "-Iinclude", "-mbranch-protection=standard"]
        built = capture([compiler, *flags, *sources, "-o", program], cwd=ROOT)
        self.assertEqual(built.returncode, 0, built.stderr)
        self.assertEqual(capture([emulator, "-L", "/usr/aarch64-linux-gnu", program]).stdout, RIGHT)
