"""PyTorch's traces from AMD GPUs."""

from tests.importers.builders import Kineto, training_loop
from tests.importers.support import ImporterTest, pick


class RocmTest(ImporterTest):
    def test_the_report_is_that_of_cudas_names(self):
        text = training_loop().text()
        cuda, hip = (
            self.report_of(self.file(text.replace('"name": "cuda', f'"name": "{prefix}')))
            for prefix in ("cuda", "hip")
        )
        keys = "kind", "count", "gain_ns"
        self.assertEqual(pick(hip["findings"], *keys), pick(cuda["findings"], *keys))
        self.assertEqual(len(hip["findings"]), 1)

    def test_calls_with_no_twin_of_their_name(self):
        trace = Kineto()
        names = "ExtModuleLaunchKernel HostMalloc GetDevicePropertiesR0600 MemcpyDtoH Memcpy_spt"
        for name in [*names.split(), "Nonsense"]:
            trace.call("hip" + name, 0, 1)
        calls = self.load(self.file(trace.text()))["calls"]
        self.assertEqual([call["known"] for call in calls], [True] * 5 + [False])

    def test_the_call_says_which_way_a_copy_goes(self):
        trace = Kineto()
        trace.memcpy("DtoD (Device -> Device)", 2, 3, trace.call("hipMemcpyAsync", 0, 1, kind="2"))
        trace.memcpy("DtoD (Device -> Device)", 6, 7, trace.call("hipMemcpyAsync", 4, 5, kind="3"))
        trace.kernel("CopyHostToDevice", 9, 10, trace.call("hipMemcpyWithStream", 8, 11, kind=1))
        self.assertEqual(
            pick(self.load(self.file(trace.text()))["ops"], "kind", "direction", "memory"),
            [("memcpy", "DtoH", "pinned"), ("memcpy", "DtoD", "device"), ("memcpy", "HtoD", None)],
        )

    def test_a_copy_with_a_stream_blocks(self):
        trace = Kineto()
        for at in range(0, 6000, 2000):
            trace.kernel("gemm", at + 8, at + 1000, trace.call("hipLaunchKernel", at, at + 5))
            copy = trace.call("hipMemcpyWithStream", at + 10, at + 1010, kind="2")
            trace.memcpy("DtoD (Device -> Device)", at + 1001, at + 1003, copy)
        findings = self.report_of(self.file(trace.text()))["findings"]
        self.assertEqual(pick(findings, "count"), [(3,)])

    def test_grids_in_threads_and_devices_numbered_after_the_cpus(self):
        trace = Kineto(deviceProperties=[{"id": 0, "name": "Made-up AMD", "numSms": 100}])
        call = trace.call("hipExtModuleLaunchKernel", 0, 1)
        trace.kernel("gemm", 2, 3, call, device=4, grid=[2560, 1, 1], block=[256, 1, 1])
        loaded = self.load(self.file(trace.text()))
        self.assertEqual(pick(loaded["ops"], "fill"), [("part",)])
        self.assertEqual(pick(loaded["devices"], "name"), [("Made-up AMD",)])

    def test_a_copy_within_the_device_is_known_by_its_name_alone(self):
        for name, count in [("cuMemcpyDtoD_v2", 0), ("hipMemcpyDtoD", 0), ("cuMemcpyDtoH_v2", 1)]:
            trace = Kineto()
            trace.call("cudaLaunchKernel", 0, 5)
            trace.call(name, 6, 11)
            self.assertEqual(len(self.report_of(self.file(trace.text()))["findings"]), count, name)
