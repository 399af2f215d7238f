"""Which calls wait for a kernel that runs on the legacy stream. A call that must not wait meets a
kernel of 1,000 s, so no test depends on the machine's speed."""

from tests.sim import harness

SHORT_NS = 20_000_000
ENDLESS_NS = 10**12

WAIT_FOR_THEIR_OWN_END = (
    "download",
    "download_pinned",
    "upload_pinned",
    "async_download",
    "memset_pinned",
    "sync_blocking",
    "sync_per_thread",
)
WAIT_FOR_THE_KERNEL = (
    "upload",
    "async_upload_large",
    "free",
    "free_host",
    "device_sync",
    "sync_after_wait",
    "event_sync",
    "overfill_queue",
)
WAIT_FOR_NOTHING = (
    "device_copy",
    "async_download_pinned",
    "async_upload_small",
    "async_upload_pinned",
    "memset",
    "async_memset_pinned",
    "malloc",
    "free_null",
    "free_async",
    "stream_destroy",
    "sync_non_blocking",
    "unrecorded_event_sync",
    "launch",
    "fill_queue",
)


class Blocking(harness.TestCase):
    def assert_waits(self, call, operation=0, **switches):
        log = self.probe(call, SHORT_NS, **switches).log
        self.assertEqual(log.kernels[0]["end_ns"] - log.kernels[0]["start_ns"], SHORT_NS)
        self.assertGreaterEqual(log.calls()[-1]["end_ns"], log.operations[operation]["end_ns"])

    def assert_does_not_wait(self, call, **switches):
        log = self.probe(call, ENDLESS_NS, **switches).log
        self.assertLess(log.calls()[-1]["end_ns"], log.kernels[0]["end_ns"])

    def test_calls_that_wait_for_their_own_work(self):
        for call in WAIT_FOR_THEIR_OWN_END:
            with self.subTest(call):
                self.assert_waits(call, operation=-1)
                self.assert_waits(call)

    def test_calls_that_wait_for_earlier_work(self):
        for call in WAIT_FOR_THE_KERNEL:
            with self.subTest(call):
                self.assert_waits(call)

    def test_calls_that_do_not_wait(self):
        for call in WAIT_FOR_NOTHING:
            with self.subTest(call):
                self.assert_does_not_wait(call)

    def test_switches_make_calls_wait(self):
        self.assert_waits("launch", operation=-1, CUDA_LAUNCH_BLOCKING=1)
        self.assert_waits("launch", SIM_LOADING_WAITS=1)
        self.assert_waits("device_copy", SIM_DEVICE_COPY_WAITS=1)
        self.assert_waits("async_upload_small", SIM_PAGEABLE_ASYNC_BYTES=1000)

    def test_switches_make_calls_return(self):
        self.assert_does_not_wait("free", SIM_FREE_WAITS=0)
        self.assert_does_not_wait("async_download", SIM_PAGEABLE_DOWNLOAD_WAITS=0)
        self.assert_does_not_wait("launch", SIM_LOADING_WAITS=1, CUDA_MODULE_LOADING="EAGER")

    def test_queued_kernels_are_a_microsecond_apart(self):
        first, second = self.probe("launch", ENDLESS_NS).log.kernels
        self.assertEqual(second["start_ns"] - first["end_ns"], 1000)
        self.assertEqual(second["end_ns"] - second["start_ns"], 3000)
