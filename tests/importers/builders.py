"""Builds small traces in the formats of the PyTorch profiler and of Nsight Systems.

    trace = Kineto()
    trace.launch("gemm", at=0, runs=(8, 108))
    trace.item(at=10, copies=(109, 111), returns=118)
    trace.write(folder / "trace.json.gz")

Kineto's times are microseconds, and Nsight's nanoseconds, as in the files.
"""

import gzip
import itertools
import json
import sqlite3
from contextlib import closing

PID = 4000
MAIN_THREAD = 4000


class Kineto:
    """Each method returns the event that it added, which a test may then spoil."""

    def __init__(self, **header):
        self.header = {
            "schemaVersion": 1,
            "deviceProperties": [{"id": i, "name": f"Made-up GPU {i}"} for i in range(2)],
            **header,
        }
        self.events = []
        self.correlations = itertools.count(1)

    def event(self, category, name, start, end, pid=PID, thread=MAIN_THREAD, **args):
        fields = {"ph": "X", "cat": category, "name": name, "pid": pid, "tid": thread}
        self.events.append({**fields, "ts": start, "dur": end - start, "args": args})
        return self.events[-1]

    def operator(self, name, start, end, **more):
        return self.event("cpu_op", name, start, end, **more)

    def range(self, name, start, end, **more):
        return self.event("user_annotation", name, start, end, **more)

    def function(self, name, start, end, **more):
        """`name` is like "train.py(12): step"."""
        return self.event("python_function", name, start, end, **more)

    def call(self, name, start, end, category="cuda_runtime", **more):
        more.setdefault("correlation", next(self.correlations))
        return self.event(category, name, start, end, **more)

    def on_device(self, category, name, start, end, call=None, stream=7, device=0, **args):
        """With no call, the event's call lies outside the trace."""
        args["correlation"] = call["args"]["correlation"] if call else next(self.correlations)
        place = {"device": device, "context": device + 1, "stream": stream}
        return self.event(category, name, start, end, device, stream, **place, **args)

    def kernel(self, name, start, end, call=None, **more):
        return self.on_device("kernel", name, start, end, call, **more)

    def memcpy(self, kind, start, end, call=None, size=4, **more):
        """`kind` is like "DtoH (Device -> Pinned)"."""
        return self.on_device("gpu_memcpy", f"Memcpy {kind}", start, end, call, bytes=size, **more)

    def sync_record(self, kind, call, stream=-1, record=None, recorded_on=-1):
        """`kind` is "Stream Sync", "Context Sync", "Event Sync" or "Stream Wait Event"."""
        waits = {
            "wait_on_stream": recorded_on,
            "wait_on_cuda_event_record_corr_id": record["args"]["correlation"] if record else -1,
        }
        end = call["ts"] + call["dur"]
        more = waits if "Event" in kind else {}
        return self.on_device("cuda_sync", kind, call["ts"], end, call, stream, **more)

    def launch(self, name, at, runs, thread=MAIN_THREAD, **more):
        """A launch call of 5 microseconds, and its kernel, which is returned."""
        call = self.call("cudaLaunchKernel", at, at + 5, thread=thread)
        return self.kernel(name, *runs, call, **more)

    def item(self, at, copies, returns, **more):
        """What `.item()` leaves: an operator around a copy to pinned memory and a stream sync."""
        operator = self.operator("aten::item", at, returns + 1)
        copy = self.call("cudaMemcpyAsync", at + 1, at + 5)
        self.memcpy("DtoH (Device -> Pinned)", *copies, copy, **more)
        self.call("cudaStreamSynchronize", at + 6, returns)
        return operator

    def document(self):
        return {**self.header, "traceEvents": self.events}

    def text(self):
        return json.dumps(self.document(), indent=1)

    def write(self, path):
        data = self.text().encode()
        path.write_bytes(gzip.compress(data, mtime=0) if path.suffix == ".gz" else data)
        return path


def training_loop(steps=3):
    """Each step of 200 microseconds runs a kernel of 100, and then reads the loss back."""
    trace = Kineto(distributedInfo={"rank": 0})
    for step in range(steps):
        at = 1000 + 200 * step
        trace.range(f"ProfilerStep#{step}", at, at + 200)
        trace.function("train.py(10): step", at + 1, at + 199)
        trace.operator("aten::mm", at + 2, at + 12)
        trace.launch("gemm", at + 4, (at + 12, at + 112))
        trace.item(at + 20, (at + 113, at + 115), at + 122)
    return trace


class Nsys:
    """As in a real export, a table exists only if it has rows, with the columns that they use."""

    def __init__(self):
        self.tables = {"StringIds": []}
        self.correlations = {}
        self.string("[Unknown]")

    @staticmethod
    def global_id(pid, thread=0):
        return 1 << 48 | pid << 24 | thread

    def row(self, table, **columns):
        self.tables.setdefault(table, []).append(columns)
        return columns

    def string(self, value):
        return self.row("StringIds", id=len(self.tables["StringIds"]), value=value)["id"]

    def on_thread(self, table, start, end, pid=PID, thread=MAIN_THREAD, **more):
        return self.row(table, start=start, end=end, globalTid=self.global_id(pid, thread), **more)

    def call(self, name, start, end, pid=PID, result=0, **more):
        correlation = next(self.correlations.setdefault(pid, itertools.count(1)))
        columns = {"nameId": self.string(name), "correlationId": correlation, "returnValue": result}
        return self.on_thread("CUPTI_ACTIVITY_KIND_RUNTIME", start, end, pid, **columns, **more)

    def on_device(self, kind, call, stream=7, device=0, **more):
        return self.row(
            f"CUPTI_ACTIVITY_KIND_{kind}",
            deviceId=device,
            contextId=device + 1,
            streamId=stream,
            correlationId=call["correlationId"],
            globalPid=call["globalTid"] >> 24 << 24,
            **more,
        )

    def kernel(self, name, start, end, call, **more):
        name = self.string(name)
        return self.on_device("KERNEL", call, start=start, end=end, demangledName=name, **more)

    def memcpy(self, start, end, call, kind=2, memories=(2, 0), size=4, **more):
        """Kinds: 1 to the device, 2 to the host. Memories: 0 pageable, 1 pinned, 2 device."""
        columns = {"bytes": size, "copyKind": kind, "srcKind": memories[0], "dstKind": memories[1]}
        return self.on_device("MEMCPY", call, start=start, end=end, **columns, **more)

    def range(self, text, start, end, event_type=59, **more):
        return self.on_thread("NVTX_EVENTS", start, end, eventType=event_type, text=text, **more)

    def write(self, path):
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("PRAGMA page_size = 512")
            database.execute("PRAGMA synchronous = OFF")
            for table, rows in self.tables.items():
                names = list(dict.fromkeys(name for row in rows for name in row))
                database.execute(f"CREATE TABLE {table} ({', '.join(names)})")
                database.executemany(
                    f"INSERT INTO {table} VALUES ({', '.join('?' * len(names))})",
                    [[row.get(name) for name in names] for row in rows],
                )
        if path.suffix == ".gz":
            path.write_bytes(gzip.compress(path.read_bytes(), mtime=0))
        return path


def readback_loop(steps=3, pid=PID, export=None):
    """Each step runs a kernel, and then reads a flag back with a blocking copy."""
    export = export or Nsys()
    for step in range(steps):
        at = 1_000_000 + 200_000 * step
        export.range("iterate", at, at + 200_000, pid=pid)
        launch = export.call("cudaLaunchKernel_v7000", at + 4000, at + 9000, pid)
        export.kernel("relax(float*)", at + 12_000, at + 112_000, launch)
        copy = export.call("cudaMemcpy_v3020", at + 20_000, at + 122_000, pid)
        export.memcpy(at + 113_000, at + 115_000, copy)
    return export
