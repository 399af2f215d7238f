"""Changes frames, code and threads as fast as it can, and ends with threads still running."""

import asyncio
import gc
import os
import threading
import time

import device


def generate(depth):
    yield depth
    if depth:
        yield from generate(depth - 1)


async def hop(depth):
    await asyncio.sleep(0)
    return depth and await hop(depth - 1)


def recurse(depth):
    return depth and recurse(depth - 1)


def churn(number):
    scope = {}
    exec(compile(f"def made(): return sum(range({number % 999}))", f"<{number}>", "exec"), scope)
    return scope["made"]() + sum(generate(20)) + recurse(300) + asyncio.run(hop(5))


def work(rounds):
    device.synchronize()
    for number in rounds:
        churn(number)


def main():
    device.synchronize()
    threading.Thread(target=work, args=[range(10**9)], daemon=True).start()
    until = time.monotonic() + 0.7
    while time.monotonic() < until:
        thread = threading.Thread(target=work, args=[range(3)])
        thread.start()
        work(range(20))
        thread.join()
        gc.collect(0)
        child = os.fork()
        if child == 0:
            os._exit(0)
        assert os.waitpid(child, 0) == (child, 0)
    print("done")


main()
