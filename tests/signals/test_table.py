"""NVIDIA's headers hold no call that can submit, order or wait, and that we have not considered."""

import re

from tests.capture import releases, table
from tests.capture.test_declarations import code_of
from tests.signals.excuses import HARMLESS, NOT_RECORDED
from tests.support.tracing import TestCase

WORDS = (
    "Sync|Async|Wait|Query$|Launch|Memcpy|Memset|Free|Flush|Record|Signal|Prefetch|Submit|Enqueue"
    "|Barrier|Fence|Upload|Frame|Checkpoint(Process|Op)|(Map|Unmap)(Res|Buffer|Vertex)"
)
HANDLES = r"\b(cudaStream_t|CUstream|cudaEvent_t|CUevent)\b"
DECLARATION = r"\b(cu(?:da)?[A-Z]\w+)\s*\(([^()]*(?:\([^()]*\)[^()]*)*)\)\s*;"
EXCUSES = [rf"cu(da)?({pattern})" for pattern in [*NOT_RECORDED, *HARMLESS]]


def suspects(text):
    """The calls whose name suggests work or a wait, or that take a stream or an event."""
    calls = re.findall(DECLARATION, text)
    calls += [(name, "") for name in re.findall(r"_TRACE_CBID_(cu(?:da)?[A-Z]\w+)", text)]
    return {
        table.plain(name)
        for name, parameters in calls
        if re.search(WORDS, table.plain(name)) or re.search(HANDLES, parameters)
    }


def unconsidered(calls):
    recorded = {table.plain(row.symbol) for row in table.rows()}
    return sorted(
        call for call in calls - recorded if not any(re.fullmatch(e, call) for e in EXCUSES)
    )


class Table(TestCase):
    def suspects_of(self, release):
        patterns = "cuda.h", "cuda_runtime_api.h", "cuda*GL.h", "cuda_*interop.h", "cupti_*_cbid.h"
        headers = [
            path
            for folder in releases.folders(self, release, "include")
            for pattern in patterns
            for path in folder.glob(pattern)
        ]
        return suspects("".join(map(code_of, headers)))

    def test_each_call_is_recorded_or_excused(self):
        for release in releases.NAMES:
            with self.subTest(release=release):
                calls = self.suspects_of(release)
                self.assertGreater(len(calls), 200)
                self.assertEqual(unconsidered(calls), [])

    def test_a_new_call_would_be_noticed(self):
        header = """
            CUresult CUDAAPI cuNewThing(int flags, CUstream stream);
            cudaError_t CUDARTAPI cudaNewWait_v2(int flags __dv(0));
            CUresult CUDAAPI cuNewProperty(int *value);
            CUresult CUDAAPI cuStreamSynchronize(CUstream stream);
            CUPTI_DRIVER_TRACE_CBID_cuNewBarrier_ptsz = 999,
        """
        self.assertEqual(
            unconsidered(suspects(header)), ["cuNewBarrier", "cuNewThing", "cudaNewWait"]
        )

    def test_no_excuse_is_for_a_recorded_call(self):
        for row in table.rows():
            self.assertFalse([e for e in EXCUSES if re.fullmatch(e, table.plain(row.symbol))], row)
