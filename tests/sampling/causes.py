"""Keeps the device waiting in each of the named ways, and prints when it did.

Usage: causes.py STEPS MILLISECONDS CAUSE...   It runs on every supported Python.
"""

import gc
import json
import os
import queue
import socket
import subprocess
import sys
import tempfile
import threading
import time
import zlib

import device

STEPS, SECONDS = int(sys.argv[1]), float(sys.argv[2]) / 1000
CLOCK = iter(time.thread_time, None)  # to spin on within one line
INSTALLED = tempfile.TemporaryDirectory()


def helper(work):
    """A thread that does this once for each item put on the queue."""
    orders = queue.SimpleQueue()

    def serve():
        while True:
            orders.get()
            work()

    threading.Thread(target=serve, daemon=True).start()
    return orders


def computing():
    while True:
        yield
        any(map((time.thread_time() + SECONDS).__lt__, CLOCK))  # computing


def compressing():
    data = os.urandom(int(SECONDS * 30e6))
    while True:
        yield
        zlib.compress(data)  # compressing


def sleeping():
    while True:
        yield
        time.sleep(SECONDS)  # sleeping


def reading():
    with tempfile.TemporaryFile() as file:
        room = bytearray(2 << 20)
        file.write(room)
        while True:
            yield
            until = time.thread_time() + SECONDS
            while time.thread_time() < until:
                os.preadv(file.fileno(), [room], 0)  # reading


def receiving():
    ours, theirs = socket.socketpair()
    orders = helper(lambda: (time.sleep(SECONDS), theirs.send(b"x")))
    while True:
        yield
        orders.put(None)
        ours.recv(1)  # receiving


def locking():
    results = queue.SimpleQueue()
    orders = helper(lambda: (time.sleep(SECONDS), results.put(None)))
    while True:
        yield
        orders.put(None)
        results.get()  # locking


def gil():
    started = threading.Lock()

    def hold():
        started.release()
        any(map((time.thread_time() + SECONDS).__lt__, CLOCK))  # holder

    sys.setswitchinterval(100)
    orders = helper(hold)
    started.acquire()
    while True:
        yield
        orders.put(None)
        started.acquire()  # gil


def collecting():
    kept = [[] for _ in range(300_000)]
    while kept:
        yield
        until = time.thread_time() + SECONDS
        while time.thread_time() < until:
            gc.collect()  # collecting


def crowded():
    """Shares one core with another process."""
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    script = f"import os\nwhile os.getppid() == {os.getpid()}: pass"
    subprocess.Popen([sys.executable, "-S", "-c", script], stdout=subprocess.DEVNULL)
    while True:
        yield
        any(map((time.thread_time() + SECONDS).__lt__, CLOCK))  # crowded


def package(path, source):
    """Installs a module, in whose source SPIN stands for the work of one phase."""
    file = os.path.join(INSTALLED.name, "site-packages", path)
    os.makedirs(os.path.dirname(file), exist_ok=True)
    spin = f"any(map((time.thread_time() + {SECONDS}).__lt__, iter(time.thread_time, None)))"
    with open(file, "w") as module:
        module.write("import time\n" + source.replace("SPIN", spin))
    sys.path.insert(0, os.path.dirname(file))
    return __import__(os.path.basename(path)[:-3])


def importing():
    package("heavy.py", "SPIN")
    while True:
        yield
        del sys.modules["heavy"]
        __import__("heavy")  # importing


def compiling():
    compiler = package("triton/compiler/compiler.py", "def compile(): SPIN")
    while True:
        yield
        compiler.compile()  # compiling


def loading():
    source = f"def batches():\n    while True: yield time.sleep({SECONDS})"
    batches = package("torch/utils/data/dataloader.py", source).batches()
    while True:
        yield
        next(batches)  # loading


def clocks():
    """Wall time, and that spent waiting for a core."""
    with open("/proc/thread-self/schedstat", "rb", buffering=0) as file:
        return time.monotonic_ns(), int(file.read().split()[1])


def main(known):
    causes = {name: known[name]() for name in sys.argv[3:]}
    for cause in causes.values():
        next(cause)
    times = []
    for _ in range(STEPS):
        device.submit()
        device.synchronize()
        for name, cause in causes.items():
            start, waited_before = clocks()
            next(cause)
            end, waited = clocks()
            times.append([name, start, end, waited - waited_before])
    device.submit()
    device.synchronize()
    print(json.dumps(times))


if __name__ == "__main__":
    main(globals())
