"""Numba and CuPy: each usual wait is named at its line, with advice in the library's words."""

import os

from tests.frameworks import support
from tests.support.paths import ON_GPU, ROOT


class Numba(support.TestCase):
    program, environment, modules = "with_numba.py", "frameworks", ("numba",)

    def test_each_wait_is_named(self):
        report = self.report_on()
        self.check(report, "argument", "blocking_copy", "Numba kernel call", "cuda.to_device()")
        self.check(report, "download", "blocking_copy", "copy_to_host", "cuda.pinned_array")
        self.check(report, "element", "scalar_readback", "array[index]", "call copy_to_host() once")
        self.check(report, "sync", "explicit_sync", "synchronize", "copy_to_host()")
        self.assertEqual(
            self.findings_at(report, "argument"),
            self.findings_at(report, "argument", "cuda.to_device()"),
        )

    def test_the_advice_removes_them(self):
        report = self.report_on("after")
        self.assertEqual([f for f in report["findings"] if f["count"] > 1], [])


class CuPy(support.TestCase):
    program, environment, modules = "with_cupy.py", "cupy", ("cupy",)

    def setUp(self):
        super().setUp()
        if not ON_GPU:  # CuPy 12 does not look into NVIDIA's wheels by itself
            folders = ROOT.glob(".deps/cupy/lib/*/site-packages/nvidia/*/lib")
            path = [*map(str, folders), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
            self.variables = (("LD_LIBRARY_PATH", ":".join(path)),)

    def test_each_wait_is_named(self):
        report = self.report_on()
        self.check(report, "float", "scalar_readback", "float(array)", "in a CuPy array")
        self.check(report, "if", "scalar_readback", "bool(array)", "cupy.where")
        self.check(report, "asnumpy", "blocking_copy", "asnumpy", "get(stream=stream, out=host)")
        (folder,) = self.output.iterdir()
        self.assertIn("scalar read-back (bool(array))", (folder / "report.txt").read_text())
