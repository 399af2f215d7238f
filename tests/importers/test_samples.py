"""Imports say what each thread was doing, as samples."""

import random

from .builders import MAIN_THREAD, Kineto, Nsys
from .support import ImporterTest


class SampleTest(ImporterTest):
    def samples(self, trace, name, thread=MAIN_THREAD, unit=1):
        """As (start, end, stack from the outside in, activity)."""
        return [
            (
                sample["start"] / unit,
                sample["end"] / unit,
                ";".join(frame[0] or "?" for frame in reversed(sample["stack"])),
                sample["activity"],
            )
            for sample in self.load(trace.write(self.scratch() / name))["samples"]
            if sample["thread"] == thread
        ]


class KinetoSampleTest(SampleTest):
    def nests(self, trace, thread=MAIN_THREAD):
        return [sample[:3] for sample in self.samples(trace, "trace.json", thread, 1000)]

    def test_the_nest_at_each_time_and_holes(self):
        trace = Kineto()
        trace.operator("aten::mm", 20, 30)
        trace.launch("gemm", 22, (30, 200))
        trace.function("train.py(10): step", 10, 50)
        trace.function("nn.Module: Linear_0", 15, 40)
        trace.function("train.py(30): log", 70, 80)
        expected = [
            (10, 20, "step"),
            (20, 30, "step;aten::mm"),
            (30, 50, "step"),
            (50, 70, ""),
            (70, 80, "log"),
            (80, 200, ""),
        ]
        self.assertEqual(self.nests(trace), expected)
        random.Random(1).shuffle(trace.events)
        self.assertEqual(self.nests(trace), expected)

    def test_a_range_outlives_the_function_that_opened_it(self):
        trace = Kineto()
        trace.function("train.py(1): main", 0, 100)
        trace.function("profiler.py(5): __enter__", 10, 20)
        trace.range("ProfilerStep#7", 15, 65)
        trace.function("train.py(9): work", 30, 40)
        trace.function("profiler.py(9): __exit__", 60, 70)
        self.assertEqual(
            self.nests(trace),
            [
                (0, 10, "main"),
                (10, 15, "main;__enter__"),
                (15, 20, "main;__enter__;ProfilerStep"),
                (20, 30, "main;ProfilerStep"),
                (30, 40, "main;ProfilerStep;work"),
                (40, 60, "main;ProfilerStep"),
                (60, 65, "main;ProfilerStep;__exit__"),
                (65, 70, "main;__exit__"),
                (70, 100, "main"),
            ],
        )

    def test_built_ins_tell_the_activity(self):
        for name, activity in (
            ("<built-in function sleep>", "sleeping"),
            ("<built-in function collect>", "gc"),
            ("<built-in function read>", "io"),
            ("<built-in method acquire of _thread.lock object at 0x7f>", "lock"),
            ("<built-in method read of _io.BufferedReader object at 0x7f>", "io"),
            ("<built-in method recv of socket object at 0x7f>", "io"),
            ("<built-in method poll of select.poll object at 0x7f>", "io"),
            ("<built-in method read of _io.BytesIO object at 0x7f>", "unknown"),
            ("<built-in method send of generator object at 0x7f>", "unknown"),
            ("<built-in method select of Tensor object at 0x7f>", "unknown"),
            ("<built-in method get of dict object at 0x7f>", "unknown"),
            ("<built-in function len>", "unknown"),
        ):
            trace = Kineto()
            trace.function("train.py(1): main", 0, 10)
            trace.function(name, 0, 10)
            found = self.samples(trace, "trace.json", unit=1000)
            self.assertEqual(found, [(0, 10, "main", activity)], name)

    def test_the_autograd_thread_works_for_backward(self):
        trace = Kineto()
        trace.function("train.py(10): step", 0, 50)
        trace.function("<built-in method run_backward of engine object at 0x7f>", 10, 40)
        trace.operator("MmBackward0", 20, 30, thread=9)
        trace.operator("aten::mm", 22, 30, thread=9)
        self.assertEqual(
            self.nests(trace, 9),
            [
                (0, 20, ""),
                (20, 22, "step;MmBackward0"),
                (22, 30, "step;MmBackward0;aten::mm"),
                (30, 50, ""),
            ],
        )

    def test_old_traces_have_stacks_on_their_operators(self):
        trace = Kineto()
        stack = {"Call stack": "model.py(7): forward;train.py(3): main"}
        trace.range("ProfilerStep#1", 0, 30)
        trace.operator("aten::linear", 10, 30, **stack)
        trace.operator("aten::mm", 20, 30, **stack)
        self.assertEqual(
            self.nests(trace),
            [
                (0, 10, "ProfilerStep"),
                (10, 20, "ProfilerStep;main;forward;aten::linear"),
                (20, 30, "ProfilerStep;main;forward;aten::linear;aten::mm"),
            ],
        )

    def test_spans_that_all_cross_still_tile_the_trace(self):
        trace = Kineto()
        for i in range(40):
            trace.range(f"r{i}", i, 100 + i)
        nests = self.nests(trace)
        self.assertEqual([0, *(end for _, end, _ in nests)], [*(at for at, _, _ in nests), 139])


class NsysSampleTest(SampleTest):
    def setUp(self):
        super().setUp()
        self.export = Nsys()
        self.export.call("cudaLaunchKernel", 0, 10)
        self.export.call("cudaDeviceSynchronize", 990, 1000)

    def chain(self, table, number, *functions):
        for depth, function in enumerate(reversed(functions)):
            symbol = self.export.string(function)
            self.export.row(table, id=number, symbol=symbol, stackDepth=depth, originalIP=number)

    def look(self, at, *functions, **more):
        self.export.on_thread("COMPOSITE_EVENTS", at, None, id=at, cpuCycles=1, **more)
        self.chain("SAMPLING_CALLCHAINS", at, *functions)

    def off_core(self, start, end, state=0):
        self.export.on_thread("SCHED_EVENTS", start, None, isSchedIn=0, threadState=state)
        self.export.on_thread("SCHED_EVENTS", end, None, isSchedIn=1, threadState=0)

    def system_call(self, name, start, end, *functions):
        columns = {"nameId": self.export.string(name), "callchainId": start if functions else 0}
        self.export.on_thread("OSRT_API", start, end, **columns)
        self.chain("OSRT_CALLCHAINS", start, *functions)

    def found(self):
        return self.samples(self.export, "export.sqlite")

    def test_a_look_stands_for_the_time_nearest_to_it(self):
        self.look(200, "[Broken backtraces]", "main", "pack")
        self.look(250, "only_the_innermost")
        self.look(300, "main", "sort")
        self.look(400, "main", "sort")
        self.look(450, "main", "another_process", pid=5)
        self.look(800, "main", "pack")
        self.assertEqual(
            self.found(),
            [
                (0, 100, "", "unknown"),
                (100, 250, "main;pack", "computing"),
                (250, 350, "main;sort", "computing"),
                (350, 500, "main;sort", "computing"),
                (500, 700, "", "unknown"),
                (700, 900, "main;pack", "computing"),
                (900, 1000, "", "unknown"),
            ],
        )

    def test_exact_records_overrule_looks_and_fall_back_on_ranges(self):
        self.export.range("load", 0, 700)
        self.look(100, "main", "pack")
        self.look(200, "main", "pack")
        self.system_call("fread", 120, 130, "main", "fread")
        self.system_call("ioctl", 160, 170)
        self.off_core(250, 400, state=1)
        self.off_core(610, 790)
        self.system_call("nanosleep", 600, 800)
        self.assertEqual(
            self.found(),
            [
                (0, 120, "main;pack", "computing"),
                (120, 130, "main;fread", "io"),
                (130, 150, "main;pack", "computing"),
                (150, 250, "main;pack", "computing"),
                (250, 400, "load", "preempted"),
                (400, 600, "load", "unknown"),
                (600, 700, "load", "sleeping"),
                (700, 800, "", "sleeping"),
                (800, 1000, "", "unknown"),
            ],
        )
        trace = self.load(self.export.write(self.scratch() / "export.sqlite"))
        self.assertEqual(sum(sample["count"] for sample in trace["samples"]), 2)

    def test_ranges_alone(self):
        self.export.range("aten::mm, seq = 3", 100, 200)
        self.export.range("need not nest", 150, 900, event_type=60)
        expected = [(0, 100, ""), (100, 200, "aten::mm"), (200, 1000, "")]
        self.assertEqual([sample[:3] for sample in self.found()], expected)
