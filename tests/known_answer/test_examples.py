"""The examples give their known answers, however they were built and however the GPU behaves."""

from tests.known_answer import harness
from tests.known_answer.harness import EXAMPLES, MS, VARIANTS, Site, on_path_ns

# fmt: off
FLAG = Site("examples/readback.cu", "flag", "scalar_readback", "cudaMemcpy", "solve", 40,
            "relax_spin_ns")
DEFAULT = Site("examples/readback.cu", "default", "scalar_readback", "cudaMemcpy", "solve", 40,
               "relax_spin_ns")
SYMBOL = Site("examples/readback.cu", "symbol", "scalar_readback", "cudaMemcpyFromSymbol", "solve",
              40, "relax_spin_ns")
STEP = Site("examples/device_sync.cu", "step", "explicit_sync", "cudaDeviceSynchronize",
            "simulate", 40, "advance_spin_ns")
UPLOAD = Site("examples/pageable_copy.cu", "upload", "pageable_copy", "cudaMemcpyAsync", "play", 6,
              "filter_spin_ns")
# The first free counts as start-up if it is slow, as it is when the host stalls in it.
FREE = Site("examples/free_in_loop.cu", "free", "implicit_sync", "cudaFree", "sort_batch",
            range(39, 41), "sort_spin_ns")
FRAME = Site("examples/two_threads.cu", "frame", "explicit_sync", "cudaStreamSynchronize",
             "render", 60, "render_spin_ns")
THUMBNAIL = Site("examples/two_threads.cu", "thumbnail", "explicit_sync", "cudaStreamSynchronize",
                 "make_thumbnails", 5, "shrink_spin_ns")
LAST_LAYER = Site("examples/hidden_kernel.cu", "final", "explicit_sync", "cudaDeviceSynchronize",
                  "main", 1, "layer_spin_ns")
# The last download and the sync that completes it are one finding, at the line that blocks.
LAST_CHUNK = Site("examples/pipelined.cu", "final", "blocking_copy", "cudaStreamSynchronize",
                  "main", 1, "transform_spin_ns")
# fmt: on


class Shared(harness.TestCase):
    variant = "shared"

    def example(self, name, *mode, kernels, memcpys=0, memsets=0, threads=1):
        program = EXAMPLES / VARIANTS[self.variant] / name
        report = self.run_known(program, *mode).report
        counts = [report["counts"][key] for key in ("kernels", "memcpys", "memsets", "threads")]
        self.assertEqual(counts, [kernels, memcpys, memsets, threads])
        return report

    def test_readback(self):
        for mode, site in {"bad": FLAG, "bad-default": DEFAULT, "bad-symbol": SYMBOL}.items():
            with self.subTest(mode):
                self.assert_the_fix(self.example("readback", mode, kernels=40, memcpys=40), site)

    def test_reading_a_step_late_is_worth_nothing(self):
        self.assert_nothing_to_fix(self.example("readback", "fixed", kernels=40, memcpys=40))

    def test_device_sync(self):
        counts = {"kernels": 40, "memsets": 1}
        self.assert_the_fix(self.example("device_sync", "bad", **counts), STEP)
        self.assert_nothing_to_fix(self.example("device_sync", "fixed", **counts))

    def test_pageable_copy(self):
        counts = {"kernels": 7, "memcpys": 6, "memsets": 1}
        self.assert_the_fix(self.example("pageable_copy", "bad", **counts), UPLOAD)
        pinned = self.example("pageable_copy", "fixed", **counts)
        self.assert_nothing_to_fix(pinned)
        self.assertNotIn("pageable_copy", [finding["kind"] for finding in pinned["findings"]])

    def test_free_in_loop(self):
        self.assert_the_fix(self.example("free_in_loop", "bad", kernels=40), FREE)
        self.assert_nothing_to_fix(self.example("free_in_loop", "fixed", kernels=40))

    def test_only_the_wait_of_the_last_thread_to_finish_matters(self):
        bad = self.example("two_threads", "bad", kernels=65, threads=2)
        self.assert_the_fix(bad, FRAME)
        self.assertGreater(self.assert_finding(bad, THUMBNAIL)["blocked_ns"], 25 * MS)
        self.assertEqual(on_path_ns(bad, "shrink_spin_ns"), 0)

        fixed = self.example("two_threads", "fixed", kernels=65, threads=2)
        self.assert_nothing_to_fix(fixed)
        self.assert_finding(fixed, THUMBNAIL)

    def assert_streams_overlap(self, report):
        self.assertGreater(on_path_ns(report, "video_spin_ns"), 79 * MS)
        self.assertEqual(on_path_ns(report, "audio_spin_ns"), 0)

    def test_default_stream_serializes(self):
        report = self.example("default_stream", "bad", kernels=16)
        self.assert_nothing_to_fix(report)
        if self.variant == "per-thread":
            self.assert_streams_overlap(report)
        else:
            chunk = ["video_spin_ns", "count_chunk", "audio_spin_ns", "count_chunk"]
            self.assert_path_follows(report, 4 * chunk)

    def test_named_streams_overlap(self):
        report = self.example("default_stream", "fixed", kernels=16)
        self.assert_nothing_to_fix(report)
        self.assert_streams_overlap(report)

    def test_longest_kernel_is_off_the_path(self):
        report = self.example("hidden_kernel", kernels=21)
        self.assert_path_follows(report, 20 * ["layer_spin_ns"])
        top = [row["name"] for row in report["critical_path"]["top"] if row["category"] == "kernel"]
        self.assertEqual(top, ["layer_spin_ns(unsigned long long)"])
        checksum = self.operation(report, "checksum_spin_ns")
        self.assertGreater(checksum["total_ns"], 119 * MS)
        self.assertEqual((checksum["on_path_ns"], checksum["self_ns"]), (0, None))
        self.assert_finding(report, LAST_LAYER)
        self.assert_nothing_to_fix(report)

    def test_long_final_sync_is_not_worth_fixing(self):
        report = self.example("pipelined", kernels=10, memcpys=20)
        self.assert_path_follows(report, 10 * ["transform_spin_ns"])
        final = self.assert_finding(report, LAST_CHUNK)
        self.assertGreater(final["blocked_ns"], 100 * MS)
        self.assertEqual(final["gain_ns"], 0)
        self.assert_nothing_to_fix(report)


class Static(Shared):
    variant = "static"


class PerThread(Shared):
    variant = "per-thread"
