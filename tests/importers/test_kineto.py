"""What the importer makes of the events of a PyTorch profiler trace."""

from tests.importers.builders import MAIN_THREAD, PID, Kineto, training_loop
from tests.importers.support import ImporterTest, pick


class KinetoTest(ImporterTest):
    def read(self, trace):
        return self.load(self.file(trace.text()))

    def test_calls_and_operations(self):
        trace = Kineto()
        trace.kernel("add", 8, 20, trace.call("cudaLaunchKernel_ptsz", 1, 6), stream=9, device=1)
        trace.call("cuStreamSynchronize_v2", 7, 25, category="cuda_driver", thread=-5)
        trace.call("cudaFromTheFuture", 30, 31)
        loaded = self.read(trace)
        self.assertEqual(
            pick(loaded["calls"], "name", "start", "end", "thread", "correlation", "known"),
            [
                ("cudaLaunchKernel", 1000, 6000, MAIN_THREAD, 1, True),
                ("cuStreamSynchronize", 7000, 25000, -5, 2, True),
                ("cudaFromTheFuture", 30000, 31000, MAIN_THREAD, 3, False),
            ],
        )
        self.assertEqual(
            pick(loaded["ops"], "kind", "name", "start", "end", "device", "stream", "correlation"),
            [("kernel", "add", 8000, 20000, 1, 9, 1)],
        )
        self.assertEqual(loaded["streams"], [{"id": 9, "kind": None}])
        self.assertEqual(loaded["devices"], [{"ordinal": 1, "name": "Made-up GPU 1"}])
        self.assertEqual((loaded["complete"], loaded["warnings"]), (True, []))

    def test_copies(self):
        kinds = {
            "HtoD (Pageable -> Device)": ("HtoD", "pageable"),
            "DtoH (Device -> Pinned)": ("DtoH", "pinned"),
            "DtoH (Managed -> Pageable)": ("DtoH", "pageable"),
            "HtoD (Pinned -> Managed)": ("HtoD", "pinned"),
            "DtoH (Managed -> Unknown)": ("DtoH", None),
            "HtoA (Pinned -> Array)": ("HtoD", "pinned"),
            "DtoD (Device -> Device)": ("DtoD", "device"),
            "PtoP (Device -> Device)": ("DtoD", "device"),
            "HtoH (Pageable -> Pinned)": ("HtoH", "pageable"),
            "<unknown> (Unknown -> Unknown)": (None, None),
        }
        trace = Kineto()
        for kind in kinds:
            trace.memcpy(kind, 1, 2, size=5 << 32)
        trace.on_device("gpu_memset", "Memset (Pinned)", 3, 4, bytes=5 << 32)
        operations = self.read(trace)["ops"]
        self.assertEqual(
            pick(operations, "direction", "memory"), [*kinds.values(), (None, "pinned")]
        )
        self.assertEqual({op["bytes"] for op in operations}, {5 << 32})

    def test_times_lose_nothing(self):
        trace = Kineto()
        trace.call("cudaFree", 0, 0).update(ts="START", dur="LENGTH")
        for start, length in [
            ("1712195495505582.987", "0.001"),
            ("1.712195495505582987e15", "1E-3"),
            ("1712195495505582987000e-6", "0.00099999999999999"),
            ('"1712195495505582.9870"', '"0.001"'),
        ]:
            text = trace.text().replace('"START"', start).replace('"LENGTH"', length)
            self.assertEqual(
                pick(self.load(self.file(text))["calls"], "start", "end"),
                [(1712195495505582987, 1712195495505582988)],
            )

    def test_spans(self):
        trace = Kineto()
        trace.range("ProfilerStep#4", 0, 9)
        trace.operator("aten::item", 1, 8)
        trace.function("<built-in method item of Tensor object at 0x7f00c0ffee00>", 1, 8)
        trace.event("Trace", "PyTorch Profiler (0)", 0, 99, "Spans", "PyTorch Profiler")
        trace.event("gpu_user_annotation", "ProfilerStep#4", 2, 9, 0, 7)
        trace.events.append({"ph": "s", "id": 1, "cat": "ac2g", "name": "ac2g", "ts": 1})
        loaded = self.read(trace)
        self.assertEqual(
            pick(loaded["spans"], "kind", "name"),
            [
                ("range", "ProfilerStep#4"),
                ("operator", "aten::item"),
                ("function", "<built-in method item of Tensor object>"),
            ],
        )
        self.assertEqual(loaded["warnings"], [])

    def test_old_format(self):
        trace = Kineto()
        stack = {"Call stack": "torch/tensor.py(30): cpu;train.py(54): <module>"}
        trace.event("Operator", "ProfilerStep#6", 0, 50, thread="12")
        trace.event("Operator", "aten::to", 1, 40, thread="12", **stack)
        trace.call("cudaMemcpyAsync", 2, 30, category="Runtime", thread="12")
        for category in ("Kernel", "Memcpy", "Memset"):
            trace.event(category, category, 10, 10, 1, "stream 7")
        loaded = self.read(trace)
        self.assertEqual(pick(loaded["spans"], "kind"), [("range",), ("operator",)])
        self.assertEqual(
            pick(loaded["ops"], "kind", "device", "stream"),
            [("kernel", 1, 7), ("memcpy", 1, 7), ("memset", 1, 7)],
        )
        frames = [["cpu", "torch/tensor.py", 30, False], ["<module>", "train.py", 54, False]]
        self.assertEqual(pick(loaded["calls"], "thread", "stack"), [(12, frames)])

    def test_stacks_come_from_the_functions_around_a_call(self):
        trace = Kineto()
        trace.function("a (copy).py(20): inner", 10, 20)
        trace.function("<built-in method item of Tensor object at 0x1>", 11, 19)
        trace.function("train.py(1): <module>", 0, 100)
        trace.function("train.py(30): over_by_then", 21, 25)
        trace.function("loader.py(5): elsewhere", 0, 100, thread=5)
        for start, end in [(12, 18), (25, 25), (101, 102)]:
            trace.call("cudaStreamSynchronize", start, end)
        outer = ["<module>", "train.py", 1, True]
        self.assertEqual(
            [call["stack"] for call in self.read(trace)["calls"]],
            [[["inner", "a (copy).py", 20, True], outer], [outer], []],
        )

    def test_autograd_thread_takes_the_stack_of_backward(self):
        trace = Kineto()
        trace.function("train.py(9): step", 0, 100)
        trace.function(
            "<built-in method run_backward of torch._C._EngineBase object at 0x1>", 5, 50
        )
        trace.call("cudaStreamSynchronize", 10, 20, thread=6)
        trace.call("cudaStreamSynchronize", 60, 70, thread=6)
        stacks = [call["stack"] for call in self.read(trace)["calls"]]
        self.assertEqual(stacks, [[["step", "train.py", 9, True]], []])

    def test_sync_records(self):
        trace = Kineto()
        first, second = (trace.call("cudaEventRecord", at, at + 1) for at in (0, 2))
        trace.sync_record("Stream Wait Event", trace.call("cudaStreamWaitEvent", 4, 5), 8, first, 7)
        trace.sync_record("Event Sync", trace.call("cudaEventSynchronize", 6, 7), -1, second, 9)
        trace.sync_record("Event Sync", trace.call("cudaEventQuery", 8, 9), -1, first, 7)
        trace.sync_record("Event Sync", trace.call("cudaEventSynchronize", 10, 11))
        trace.sync_record("Stream Sync", trace.call("cudaStreamSynchronize", 12, 13), 9)
        trace.sync_record("Context Sync", trace.call("cudaDeviceSynchronize", 14, 15), 2**32 - 1)
        trace.call("cudaStreamSynchronize", 16, 17)
        loaded = self.read(trace)
        self.assertEqual(
            pick(loaded["calls"], "stream", "event"),
            [
                (7, 0),
                (9, 1),
                (8, 0),
                (None, 1),
                (None, 0),
                (None, None),
                (9, None),
                (8, None),
                (None, None),
            ],
        )
        self.assertEqual(loaded["ops"], [])

    def last_is_the_profilers(self, trace):
        return [call["by_profiler"] for call in self.read(trace)["calls"]][-1]

    def test_profilers_sync_with_stacks(self):
        for caller, expected in [("torch/autograd/profiler.py", True), ("train.py", False)]:
            trace = Kineto()
            trace.function("torch/autograd/profiler.py(1): wrapper", 0, 50)
            trace.function(f"{caller}(363): __exit__", 1, 40)
            trace.function("torch/cuda/__init__.py(975): synchronize", 2, 30)
            trace.call("cudaDeviceSynchronize", 3, 20)
            self.assertEqual(self.last_is_the_profilers(trace), expected)

    def test_profilers_sync_without_stacks(self):
        trace = Kineto()
        trace.call("cudaEventQuery", 90, 91, thread=9)
        trace.call("cudaDeviceSynchronize", 1, 5)
        trace.call("cudaDeviceSynchronize", 10, 20)
        self.assertEqual(
            [c["by_profiler"] for c in self.read(trace)["calls"]], [False, False, True]
        )
        trace.range("ProfilerStep#1", 0, 30)
        self.assertFalse(self.last_is_the_profilers(trace))

    def test_overhead_goes_to_the_thread_of_the_call_around_it(self):
        trace = Kineto()
        trace.call("cudaLaunchKernel", 0, 100, thread=5)
        for name, start in [
            ("Lazy Function Loading", 10),
            ("Activity Buffer Request", 30),
            ("Command Buffer Full", 50),
            ("Buffer Flush", 200),
        ]:
            trace.event("overhead", name, start, start + 10, -1, 0)
        loaded = self.read(trace)
        self.assertEqual(pick(loaded["spans"], "kind", "thread"), [("startup", 5), ("overhead", 5)])
        self.assertRegex(loaded["warnings"][0], "overhead left out.*: 1.$")

    def test_overhead_in_a_trace_with_no_calls(self):
        trace = Kineto()
        trace.operator("aten::mm", 0, 100)
        trace.event("overhead", "Buffer Flush", 10, 20, -1, 0)
        self.assertRegex(self.read(trace)["warnings"][0], "overhead left out.*: 1.$")

    def test_run(self):
        versions = {
            "cuda_runtime_version": 12040,
            "cuda_driver_version": 12090,
            "cupti_version": 22,
        }
        trace = Kineto(
            distributedInfo={"rank": 3, "groups": [{"rank": 9}]}, host_name="n1", **versions
        )
        trace.call("cudaFree", 0, 1, thread=7)
        for kind, pid, name in [
            ("process_name", PID, "python3"),
            ("thread_name", PID, "thread 7 (pt_autograd_0)"),
            ("thread_name", 0, "stream 7 "),
        ]:
            trace.events.append(
                {"ph": "M", "name": kind, "pid": pid, "tid": 7, "args": {"name": name}}
            )
        loaded = self.read(trace)
        self.assertEqual(
            pick([loaded], "rank", "host", "pid", "command", "threads"),
            [(3, "n1", PID, "python3", [{"id": 7, "name": "pt_autograd_0"}])],
        )
        self.assertEqual(
            pick([loaded], "cuda_version", "driver_version", "cupti_version"), [(12040, 12090, 22)]
        )

    def test_what_cannot_be_used_is_counted(self):
        trace = training_loop(1)
        del trace.call("cudaFree", 0, 1)["ts"]
        del trace.operator("aten::add", 0, 1)["tid"]
        trace.operator("aten::add", 0, 1)["dur"] = 1e300
        trace.events += [7, None, [{"ph": "X"}], {}, {"ph": "B", "name": "begun", "ts": 1}]
        trace.event("mtia_runtime", "other hardware", 0, 1)
        trace.kernel("never ended", 0, 1)["dur"] = None
        loaded = self.read(trace)
        self.assertRegex("\n".join(loaded["warnings"]), r"'mtia_runtime'\): 1.\n.*thread: 8.$")
        self.assertEqual(
            pick(loaded["ops"], "name", "start", "end")[-1], ("never ended", None, None)
        )

    def test_profiler_that_stopped_early(self):
        trace = training_loop(1)
        for flag in (0, 1):
            trace.header["INFO"] = [
                f"Record counts: Out-of-range = 0, CUPTI stopped early? = {flag}"
            ]
            self.assertEqual(self.read(trace)["complete"], not flag)
