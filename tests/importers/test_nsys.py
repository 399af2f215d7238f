"""What the importer makes of an Nsight Systems export."""

import os

from tests.importers.builders import MAIN_THREAD, PID, Nsys, readback_loop
from tests.importers.support import DUMP, ImporterTest, pick
from tests.support.tracing import capture

NO_STREAM = 2**32 - 1


class NsysTest(ImporterTest):
    def written(self, export, name="report.sqlite"):
        return export.write(self.scratch() / name)

    def read(self, export):
        return self.load(self.written(export))

    def test_calls_and_operations(self):
        export = readback_loop(1)
        call = export.call("cudaGraphLaunch_ptsz_v10000", 7, 8)
        export.memcpy(1, 2, call, kind=1, memories=(1, 2), size=9)
        export.on_device("MEMSET", call, start=3, end=4, bytes=16, memKind=2)
        export.on_device("GRAPH_TRACE", call, start=5, end=6, graphId=2)
        loaded = self.read(export)
        self.assertEqual(
            pick(loaded["calls"], "name", "start", "end", "thread", "correlation", "known"),
            [
                ("cudaLaunchKernel", 1_004_000, 1_009_000, MAIN_THREAD, 1, True),
                ("cudaMemcpy", 1_020_000, 1_122_000, MAIN_THREAD, 2, True),
                ("cudaGraphLaunch", 7, 8, MAIN_THREAD, 3, True),
            ],
        )
        self.assertEqual(
            pick(loaded["ops"], "kind", "name", "direction", "memory", "bytes", "correlation"),
            [
                ("kernel", "relax(float*)", None, None, 0, 1),
                ("memcpy", "Memcpy DtoH (Device -> Pageable)", "DtoH", "pageable", 4, 2),
                ("memcpy", "Memcpy HtoD (Pinned -> Device)", "HtoD", "pinned", 9, 3),
                ("memset", "Memset (Device)", None, "device", 16, 3),
                ("graph", "Graph 2", None, None, 0, 3),
            ],
        )
        self.assertEqual((loaded["pid"], loaded["warnings"]), (PID, []))

    def test_processes_are_kept_apart(self):
        traces = self.load_all(self.written(readback_loop(1, 20, readback_loop(2, 30))))
        self.assertEqual(
            [(t["pid"], len(t["calls"]), len(t["ops"]), len(t["spans"])) for t in traces],
            [(20, 2, 2, 1), (30, 4, 4, 2)],
        )

    def test_gzipped_leaves_no_temporary_file(self):
        path, temporary = self.written(readback_loop(), "report.sqlite.gz"), self.scratch()
        self.assertEqual(self.load(path), self.read(readback_loop()))
        done = capture([DUMP, path], env={**os.environ, "TMPDIR": str(temporary)})
        self.assertEqual((done.returncode, list(temporary.iterdir())), (0, []))
        done = capture([DUMP, path], env={**os.environ, "TMPDIR": str(temporary / "absent")})
        self.assert_refusal(done, path, "TMPDIR")

    def test_results(self):
        export = Nsys()
        for name, result in [("cudaEventQuery", 600), ("cudaStreamQuery", 0), ("cudaMalloc", 2)]:
            export.call(name, 1, 2, result=result)
        self.assertEqual(
            pick(self.read(export)["calls"], "not_ready", "ready", "failed"),
            [(True, False, False), (False, True, False), (False, False, True)],
        )

    def test_waits_find_their_record_though_handles_are_reused(self):
        for numbered in (True, False):
            export = Nsys()
            for use, stream in enumerate([7, 9], 1):
                event = {"eventId": 5, **({"eventSyncId": use} if numbered else {})}
                at = use * 10
                export.on_device(
                    "CUDA_EVENT", export.call("cudaEventRecord", at, at), stream, **event
                )
                wait = export.call("cudaStreamWaitEvent", at + 1, at + 2)
                export.on_device("SYNCHRONIZATION", wait, 8, **event)
                sync = export.call("cudaEventSynchronize", at + 3, at + 4)
                export.on_device("SYNCHRONIZATION", sync, NO_STREAM, **event)
            export.on_device("SYNCHRONIZATION", export.call("cudaStreamSynchronize", 40, 41), 9)
            self.assertEqual(
                pick(self.read(export)["calls"], "stream", "event"),
                [(7, 0), (8, 0), (None, 0), (9, 1), (8, 1), (None, 1), (9, None)],
            )

    def test_sync_records_that_name_the_wrong_device(self):
        export = Nsys()
        export.kernel("k", 3, 4, export.call("cudaLaunchKernel", 1, 2), stream=15, device=1)
        for name, stream in [("cudaStreamSynchronize", 15), ("cudaDeviceSynchronize", NO_STREAM)]:
            export.on_device("SYNCHRONIZATION", export.call(name, 5, 6), stream, 1)["deviceId"] = 0
        loaded = self.read(export)
        self.assertEqual([call["stream"] for call in loaded["calls"]], [None, 15, 15])
        self.assertEqual(len(loaded["streams"]), 1)

    def test_ranges_and_overhead(self):
        export = Nsys()
        export.call("cudaLaunchKernel", 10, 90)
        export.range("aten::to, seq = 3, op_id = 99", 1, 95)
        export.range(None, 2, 94, textId=export.string("registered"))
        export.range("request", 3, 93, event_type=60)
        export.range("a mark", 4, None, event_type=34)
        export.range("never closed", 5, None)
        for name, start, thread in [
            ("CUPTI Buffer flush", 20, MAIN_THREAD),
            ("Lazy Function Loading", 30, MAIN_THREAD),
            ("Unknown", 35, MAIN_THREAD),
            ("Command Buffer Full", 40, MAIN_THREAD),
            ("on Nsight's own thread", 50, 1),
            ("after the last call", 500, MAIN_THREAD),
        ]:
            name_id = export.string(name)
            export.on_thread("PROFILER_OVERHEAD", start, start + 5, thread=thread, nameId=name_id)
        loaded = self.read(export)
        self.assertEqual(
            pick(loaded["spans"], "kind", "name"),
            [
                ("operator", "aten::to"),
                ("range", "registered"),
                ("async range", "request"),
                ("overhead", "CUPTI Buffer flush"),
                ("startup", "Lazy Function Loading"),
                ("overhead", "Profiler overhead"),
            ],
        )
        self.assertRegex(loaded["warnings"][0], "left out.*: 1.$")

    def test_call_stacks(self):
        export = Nsys()
        export.call("cudaFree", 1, 2, callchainId=4)
        for depth, symbol in [(1, "main"), (0, "release"), (2, "0x7f00")]:
            names = {"symbol": export.string(symbol), "module": export.string("/bin/app")}
            export.row("CUDA_CALLCHAINS", id=4, stackDepth=depth, unresolved=depth == 2, **names)
        frames = [frame[:2] for frame in self.read(export)["calls"][0]["stack"]]
        self.assertEqual(
            frames, [["release", "/bin/app"], ["main", "/bin/app"], [None, "/bin/app"]]
        )

    def test_machine_and_streams(self):
        export = Nsys()
        for stream, flag in [(7, 3), (8, 1), (9, 2), (10, 0)]:
            export.kernel("k", 3, 4, export.call("cudaLaunchKernel", 1, 2), stream=stream)
            for pid, given in [(PID, flag), (PID + 1, 2)]:
                export.row(
                    "TARGET_INFO_CUDA_STREAM",
                    streamId=stream,
                    contextId=1,
                    processId=pid,
                    flag=given,
                )
        for gpu in (0, 1):
            export.row("TARGET_INFO_GPU", id=gpu, name=f"Made-up GPU {gpu}")
            export.row("TARGET_INFO_CUDA_DEVICE", gpuId=gpu, cudaId=1 - gpu, pid=PID)
        export.row("TARGET_INFO_SYSTEM_ENV", name="Hostname", value="n1")
        export.row("PROCESSES", globalPid=export.global_id(PID), name="./solver")
        thread = export.global_id(PID, MAIN_THREAD)
        export.row("ThreadNames", globalTid=thread, nameId=export.string("worker"))
        loaded = self.read(export)
        kinds = [stream["kind"] for stream in loaded["streams"]]
        self.assertEqual(kinds, ["legacy", "blocking", "non-blocking", None])
        self.assertEqual(loaded["devices"], [{"ordinal": 0, "name": "Made-up GPU 1"}])
        self.assertEqual(
            (loaded["host"], loaded["command"], loaded["threads"][0]["name"]),
            ("n1", "./solver", "worker"),
        )

    def test_refusals(self):
        self.assert_refused(self.written(Nsys()), "no CUDA calls and no GPU events", "nsys profile")
        other = Nsys()
        other.tables = {"people": [{"name": "x"}]}
        self.assert_refused(self.written(other), "not an Nsight Systems export")
        whole = self.written(readback_loop(50)).read_bytes()
        self.assert_refused(self.file(whole[: len(whole) // 2]), "cannot read the database")
        lacking = Nsys()
        del lacking.call("cudaFree", 1, 2)["nameId"]
        self.assert_refused(self.written(lacking), "no such column: nameId")
