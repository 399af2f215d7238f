"""What a stack that was seen before costs to take, and how fast a recording is read."""

import ctypes
import platform
import struct
import tempfile
import time
from pathlib import Path

from tests.support.paths import BUILD

PAGE = 4096
CHUNK = 1 << 18
RECORD = 48
ROUNDS = 7


def capture_ns(library: ctypes.CDLL, native: int, python: int) -> float:
    """Below this many frames of each kind; the interpreter's own come on top of that."""
    if python > 0:
        return capture_ns(library, native, python - 1)
    library.time_capture.restype = ctypes.c_double
    best: float = min(library.time_capture(native, 5000) for _ in range(ROUNDS))
    if best < 0:
        raise SystemExit("no stack could be taken")
    return best


def chunk(kind: int, record_size: int, contents: bytes) -> bytes:
    return (struct.pack("<4sHHII", b"CHNK", kind, record_size, CHUNK, 1) + contents).ljust(
        CHUNK, b"\0"
    )


def write_recording(path: Path, least_events: int) -> int:
    """Launches on four streams, each with its kernel. Gives the number of events."""
    per_chunk = (CHUNK - 16) // RECORD
    names = struct.pack("<4I16s4I16s", 2, 1, 16, 0, b"cudaLaunchKernel", 1, 1, 9, 0, b"_Z4stepPf")
    calls = b"".join(
        struct.pack("<BBHHHIIqqQQ", 1, 4, 1, 0, 1, i, 0, 10 * i, 10 * i + 5, 256 + i % 4, 0)
        for i in range(1, per_chunk + 1)
    )
    kernels = b"".join(
        struct.pack("<BBBBIIIqqQIHH", 2, 0, 0, 0, 1, i, 0, 10 * i + 6, 10 * i + 9, 0, i % 4, 0, 1)
        for i in range(1, per_chunk + 1)
    )
    pairs = least_events // (2 * per_chunk) + 1
    with path.open("wb") as out:
        out.write(struct.pack("<8sII", b"\x89tracecp", 1, PAGE).ljust(PAGE, b"\0"))
        out.write(chunk(2, 0, names))
        out.writelines([chunk(1, RECORD, calls) + chunk(1, RECORD, kernels)] * pairs)
    return 2 * per_chunk * pairs


def events_per_second(library: ctypes.CDLL, least_events: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "recording.tracecp")
        events = write_recording(path, least_events)
        seconds = []
        for _ in range(3):
            start = time.process_time()
            if library.read_recording(bytes(path)) != events:
                raise SystemExit("the recording was misread")
            seconds.append(time.process_time() - start)
    return events / min(seconds)


def main() -> None:
    library = ctypes.CDLL(str(BUILD / "bench" / "stacks.so"))
    print(f"No CUDA involved; Python {platform.python_version()}; the best of several rounds.\n")
    print("| Native frames | Python frames | A known stack, ns |\n|---:|---:|---:|")
    for native, python in (10, 0), (40, 0), (40, 20), (40, 60):
        print(f"| {native}+ | {python}+ | {capture_ns(library, native, python):.0f} |")
    print("\n| Synthetic recording | Million events read per CPU second |\n|---|---:|")
    for millions in 1, 10:
        rate = events_per_second(library, millions * 10**6)
        print(f"| {millions} million events | {rate / 1e6:.1f} |")


if __name__ == "__main__":
    main()
