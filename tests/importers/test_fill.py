"""How much of its device a kernel fills."""

import json

from tests.importers.builders import Kineto, Nsys
from tests.importers.support import DUMP, DUMP_WITHOUT_FAST_LANE, ImporterTest
from tests.support.tracing import capture

# Grid, block, and the fill of a device with 40 multiprocessors.
SIZES = [
    ([10, 8, 2], [32, 16, 1], "whole"),
    ([20, 1, 1], [128, 1, 1], "part"),
    ([30, 1, 1], [128, 1, 1], None),
    ([2**31 - 1, 65535, 65535], [1024, 1, 1], "whole"),
    ([-4, -4, 1], [128, 1, 1], None),
]


class FillTest(ImporterTest):
    def test_pytorch_in_both_lanes_and_either_order(self):
        trace = Kineto(deviceProperties=[{"id": 0, "numSms": 40}, {"id": 1, "numSms": 2}])
        for i, (grid, block, _) in enumerate(SIZES * 100):
            trace.launch("k", 10 * i, (10 * i + 6, 10 * i + 9), grid=grid, block=block)
        document = trace.document()
        for layout in (document, dict(reversed(document.items()))):
            for reader in (DUMP, DUMP_WITHOUT_FAST_LANE):
                (loaded,) = json.loads(capture([reader, self.file(json.dumps(layout))]).stdout)
                self.assertEqual([op["fill"] for op in loaded["ops"]], [s[2] for s in SIZES] * 100)

    def test_nsight(self):
        export = Nsys()
        export.row("TARGET_INFO_GPU", id=0, name="Made-up GPU", smCount=40)
        names = [part + axis for part in ("grid", "block") for axis in "XYZ"]
        for grid, block, _ in SIZES:
            sizes = dict(zip(names, grid + block, strict=True))
            export.kernel("k", 5, 9, export.call("cudaLaunchKernel", 0, 4), **sizes)
        loaded = self.load(export.write(self.scratch() / "run.sqlite"))
        self.assertEqual([op["fill"] for op in loaded["ops"]], [s[2] for s in SIZES])
