"""Waits for the device from many kinds of Python frame, and prints the stacks as Python sees them.

It runs on every supported Python. The first argument names what it does.
"""

import asyncio
import collections
import json
import sys
import threading

import device

expected = collections.Counter()
lock = threading.Lock()


def noted(function=device.synchronize):
    """`noted()()` waits, and counts the stack that the tracer should see."""
    stack, frame = [], sys._getframe(1)
    while frame:
        stack.append((frame.f_code.co_filename, frame.f_code.co_name, frame.f_lineno))
        frame = frame.f_back
    with lock:
        expected[tuple(stack)] += 1
    return function


def recurse(depth):
    if depth:
        return recurse(depth - 1)
    return noted()()


def generate():
    yield noted()()
    yield noted()()


async def serve():
    await asyncio.sleep(0)
    noted()()


class Model:
    def __init__(self):
        noted()()

    def __call__(self, _):
        return self.größe_学

    @property
    def größe_学(self):
        return noted()()


def mix(depth):
    # Often enough for the interpreter to specialize these calls.
    for _ in range(100):
        recurse(depth)
        sum(generate())
        sorted([1, 2], key=Model())
        assert [noted()() for _ in range(2)] == [0, 0]
    asyncio.run(serve())


def threads():
    workers = [threading.Thread(target=mix, args=(depth,)) for depth in (0, 3, 17, 60)]
    sys.setswitchinterval(1e-5)
    for worker in workers:
        worker.start()
    mix(1)
    for worker in workers:
        worker.join()


def short_lived_code():
    class Name(str):
        pass

    for i in range(300):
        exec(compile("noted()()", f"<made {i:03}>", "exec"))
    for i in range(100):
        exec(compile("pass\n" + "\n" * i + "noted()()", "<made>", "exec"))
    for name in ("<\u00e9>", "<\u5b66>", "<\U0001f600>", Name("<subclass>")):
        exec(compile("noted()()", name, "exec"))


def _engine_run_backward():
    noted(device.run_backward)()


def backward():
    bystander = threading.Thread(target=threading.Event().wait, daemon=True)
    bystander.start()
    for _ in range(3):
        _engine_run_backward()
    _engine_run_backward()


def freed_code():
    """As if the waiting thread had moved on, and a frame's file name had been freed."""
    import ctypes

    def _engine_run_backward():
        device.run_backward()

    def doomed():
        _engine_run_backward()

    words = (ctypes.c_size_t * 20).from_address(id(doomed.__code__))
    name = id(doomed.__code__.co_filename)
    place = list(words).index(name)
    words[place] = 4096
    doomed()
    words[place] = name


def shut_down():
    started = threading.Barrier(3)

    def spin():
        device.synchronize()
        started.wait()
        while True:
            device.synchronize()

    for _ in range(2):
        threading.Thread(target=spin, daemon=True).start()
    started.wait()


def one():
    noted()()  # the only wait


globals()[sys.argv[1]]()
print(json.dumps(list(expected.items())))
