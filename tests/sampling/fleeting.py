"""Runs code that is freed at once, and whose strings' memory then holds other text.

Function `made_N` is in the file `<N>`. No code has a name with "secret" in it.
"""

import time

import device

TEMPLATE = compile("sum(range(2000))", "", "exec")


def run(number):
    exec(TEMPLATE.replace(co_name=f"made_{number}", co_filename=f"<{number}>"))
    return [f"secret{number}{end}" for end in range(4)]


device.synchronize()
number, until = 10**6, time.thread_time() + 0.5
while time.thread_time() < until:
    number += 1
    run(number)
print("done")
