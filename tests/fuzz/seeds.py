"""Sound inputs for each fuzz target. `python3 -m tests.fuzz.seeds FOLDER` writes them."""

import gzip
import json
import struct
import sys
import tempfile
from pathlib import Path

from tests.capture import recording as rec
from tests.importers.builders import MAIN_THREAD, PID, readback_loop, training_loop
from tests.support.fixtures import version_2
from tests.support.paths import FIXTURES

PAGE = 4096


def kineto():
    trace = training_loop(2)
    trace.header.update(host_name="n1", cupti_version=22, INFO=["CUPTI stopped early? = 0"])
    record = trace.call("cudaEventRecord", 1400, 1401)
    wait = trace.call("cudaStreamWaitEvent", 1402, 1403)
    trace.sync_record("Stream Wait Event", wait, 8, record, 7)
    trace.launch("ncclDevKernel_AllReduce", 1404, (1412, 1450), thread=5, stream=8)
    trace.function("<built-in method run_backward of Engine object at 0x1>", 1403, 1460)
    trace.event("overhead", "Lazy Function Loading", 1405, 1407, -1, 0)
    trace.event("Operator", "aten::to", 1470, 1490, **{"Call stack": "a.py(1): f;b.py(2): g"})
    trace.on_device("gpu_memset", "Memset (Device)", 1480, 1481, trace.call("cudaFree", 1471, 1485))
    trace.sync_record("Context Sync", trace.call("cudaDeviceSynchronize", 1500, 1505))
    trace.events.append(
        {"ph": "M", "name": "thread_name", "tid": 5, "args": {"name": "thread 5 (é)"}}
    )
    text = json.dumps(trace.document(), separators=(",", ":")).encode()
    return [text, gzip.compress(text, mtime=0), json.dumps(training_loop(3).events).encode()]


def nsys():
    export = readback_loop(1, PID + 1, readback_loop(2))
    export.on_device("CUDA_EVENT", export.call("cudaEventRecord", 1, 2), eventId=1, eventSyncId=1)
    wait = export.call("cudaStreamWaitEvent", 3, 4, callchainId=1)
    export.on_device("SYNCHRONIZATION", wait, 8, eventId=1, eventSyncId=1)
    export.on_device("MEMSET", wait, start=5, end=6, bytes=4, memKind=2)
    export.on_device("GRAPH_TRACE", wait, start=7, end=8, graphId=1)
    export.range("aten::to, op_id = 1", 1, 9)
    export.on_thread("PROFILER_OVERHEAD", 3, 4, nameId=export.string("CUPTI Buffer flush"))
    export.row("CUDA_CALLCHAINS", id=1, stackDepth=0, symbol=export.string("main"), module=0)
    export.row("TARGET_INFO_CUDA_STREAM", streamId=7, contextId=1, processId=PID, flag=3)
    export.row("TARGET_INFO_GPU", id=0, name="Made-up GPU")
    with tempfile.TemporaryDirectory() as folder:
        return [export.write(Path(folder) / "seed.sqlite").read_bytes()]


def chunk(kind, record_size, thread, body):
    return (struct.pack("<4sHHII", b"CHNK", kind, record_size, PAGE, thread) + body).ljust(
        PAGE, b"\0"
    )


def recording_blobs():
    texts = [b"./solver", b"_Z5relaxPf", b"iterate", b"solver.py", b"Made-up GPU"]
    calls = [b"cudaLaunchKernel", b"cudaMemcpy", b"cudaStreamCreate", b"cudaEventRecord"]
    calls += [b"cudaStreamWaitEvent", b"cudaStreamSynchronize", b"cudaEventQuery", b"cudaFree"]
    blobs = [(1, i, text) for i, text in enumerate(texts, 1)]
    blobs += [(2, i, name) for i, name in enumerate(calls, 1)]
    blobs += [
        (3, 0, b"A warning."),
        (16, 1, struct.pack("<QII32s", 0x1000, 1, 4, b"\1\2\3\4")),
        (17, 1, struct.pack("<IIQIIII", 1, 1, 0x123, 2, 7, 4, 3)),
    ]
    return b"".join(
        struct.pack("<IIII", kind, number, len(data), 0) + data + bytes(-len(data) % 8)
        for kind, number, data in blobs
    )


def recording_records():
    records = [
        struct.pack("<BBHII", 8, 1, 0, 3, MAIN_THREAD),
        struct.pack("<BBHII", 9, 2, 1, 13, 0),
        struct.pack("<BBHII", 10, 0, 1, 0, 7),
        struct.pack("<IIi", 11, 5, 0),
        struct.pack("<BBHIIIqq", 3, 1, 0, 3, MAIN_THREAD, 0, 10_100, 10_200),
        struct.pack("<IIIIqQ", 4, 3, 0, 0, 9_000, 0),
        struct.pack("<IIIIqQ", 6, 3, 0, 0, 9_500, 1),
    ]
    for correlation, call in enumerate([3, 1, 2, 1, 4, 5, 7, 6, 1, 2, 8], 1):
        at = 10_000 * correlation
        fields = (call, 0, 1, correlation, 1, at, at + 9000, 0x50, 4)
        records.append(struct.pack("<BBHHHIIqqQQ", 1, 4, *fields))
        if call <= 2:
            fields = (2, 1, 2, correlation, 0, at + 3000, at + 8000, 4, 13, 0, 1)
            records.append(struct.pack("<BBBBIIIqqQIHH", 2, call - 1, *fields))
    records += [struct.pack("<IIIIqQ", kind, 0, 0, 0, 130_000, 1) for kind in (5, 7)]
    return b"".join(record.ljust(48, b"\0") for record in records)


def recording():
    """By the layout in include/tracecp/recording.h."""
    numbers = (PID, -1, 13000, 13000, 130000, 1, 1, 200_000, 0, 0, 0, 0, 0, 3 * PAGE, 0)
    header = struct.pack("<8s6I15q", b"\x89tracecp", 1, PAGE, 7, 1, 0, 0, *numbers)
    chunks = chunk(2, 0, 0, recording_blobs()) + chunk(1, 48, MAIN_THREAD, recording_records())
    return [header.ljust(PAGE, b"\0") + chunks, *packed_recordings()]


def packed_recordings():
    """Pieces of real ones, small enough to be changed often: two segments, and unpacked records."""
    for name in "sealed", "killed", "snapshot":
        data = version_2(name)
        chunks = list(rec.chunks_of(data))
        segments = [chunk.data for chunk in chunks if chunk.kind == rec.SEGMENT]
        unpacked = [chunk.data for chunk in chunks if chunk.kind == rec.RECORD_CHUNK]
        yield b"".join([data[:PAGE], *segments[:2], unpacked[-1]])


def event_list():
    text = (FIXTURES / "importers" / "events.json").read_bytes()
    return [text, b'{"events": ' + text.replace(b"4.2", b"35e-1") + b"}"]


TARGETS = {make.__name__: make for make in (recording, kineto, nsys, event_list)}


def write(folder):
    for target, make in TARGETS.items():
        (folder / target).mkdir(parents=True, exist_ok=True)
        for number, data in enumerate(make()):
            (folder / target / f"seed-{number}").write_bytes(data)


if __name__ == "__main__":
    write(Path(sys.argv[1]))
