"""Inputs for the tests of the HTML report and of the export."""

import random

from tests.importers.builders import Kineto

# \udcXX stands for the byte XX, which is not UTF-8.
HOSTILE = "</script><!--<img src=x onerror=alert(1)>\"'&amp;\\\x1b[31m\u202e\udcff"
IN_JSON = HOSTILE.replace("\udcff", "\\xff")
ON_PAGE = IN_JSON.replace("\x1b", "\\x1b").replace("\u202e", "\\u202e")


def write_hostile(path, rank=0):
    """A kernel, a range, a file, a function and the device all have the hostile name."""
    trace = Kineto(
        distributedInfo={"rank": rank}, deviceProperties=[{"id": 0, "name": f"gpu{HOSTILE}"}]
    )
    for at in range(1000, 1800, 200):
        trace.range(f"range{HOSTILE}", at, at + 200)
        trace.function(f"file{HOSTILE}.py(10): step", at + 1, at + 199)
        trace.launch(f"kernel{HOSTILE}", at + 4, (at + 12, at + 112))
        trace.item(at + 20, (at + 113, at + 115), at + 122)
    path.write_bytes(trace.text().encode().replace(b"\\udcff", b"\xff"))
    return path


def two_sites(steps=4):
    """Each step of 1 ms waits twice: longer in "first", and longest there in the third step."""
    trace = Kineto()
    for step in range(steps):
        at, extra = 1000 * (step + 1), 50 * (step == 2)
        trace.range(f"ProfilerStep#{step}", at, at + 1000)
        for name, start, length in ("first", at, 200 + extra), ("second", at + 600, 100):
            end = start + 12 + length
            trace.function(f"train.py({length // 100 * 10}): {name}", start + 1, end + 20)
            trace.launch(f"{name}_kernel", start + 4, (start + 12, end))
            trace.item(start + 20, (end + 1, end + 3), end + 10)
    return trace


def loader_and_hidden_work(steps=6, sleep=2000, hidden=500, lines_on=0):
    """Each step sleeps in load(), launches a kernel of 1,000, works meanwhile, and reads back."""
    trace, at = Kineto(), 0
    for step in range(steps):
        ready = at + sleep + 2
        trace.range(f"ProfilerStep#{step}", at, ready + 1030)
        trace.function(f"train.py({10 + lines_on}): step", at + 1, ready + 1029)
        if sleep:
            trace.function(f"train.py({2 + lines_on}): load", at + 2, ready)
            trace.function("<built-in function sleep>", at + 2, ready)
        trace.function(f"train.py({5 + lines_on}): forward", ready, ready + 9)
        trace.operator("aten::mm", ready + 1, ready + 8)
        trace.launch("gemm", ready + 2, (ready + 10, ready + 1010))
        trace.function(f"train.py({8 + lines_on}): hidden", ready + 10, ready + 10 + hidden)
        trace.item(ready + 20 + hidden, (ready + 1011, ready + 1013), ready + 1020)
        at = ready + 1030
    return trace


def rank_of_job(rank, collective, step=1000):
    """A step that reads a value back, and whose collective lasts this many microseconds."""
    trace = Kineto(distributedInfo={"rank": rank})
    for at in range(step, 5 * step, step):
        trace.function("train.py(10): step", at, at + step - 1)
        trace.launch("ncclKernel_AllReduce_RING_LL_Sum_float", at + 4, (at + 12, at + collective))
        trace.item(at + 20, (at + collective + 1, at + collective + 3), at + collective + 10)
    return trace


EVENTS_IN_LONG_STEP = 100


def write_long(path, steps, jitter=False):
    """Steps of 32 launches on four streams and one read-back, as text, since objects are slow."""
    lines = []

    def add(category, name, start, length, stream=None, link=None):
        place = f'"pid":0,"tid":{stream}' if stream else '"pid":1,"tid":1'
        where = f',"stream":{stream},"device":0' if stream else ""
        args = "" if link is None else f',"args":{{"correlation":#{link:02}{where}}}'
        times = f'"ts":#{start:03}.%s,"dur":{length}.%s'
        lines.append(f'{{"ph":"X","cat":"{category}","name":"{name}",{place},{times}{args}}},\n')

    add("user_annotation", "step", 0, 990)
    for i in range(32):
        add("cpu_op", f"aten::op{i % 7}", 12 * i + 1, 10)
        add("cuda_runtime", "cudaLaunchKernel", 12 * i + 3, 5, link=i)
        add("kernel", f"kernel{i % 7}", 20 * i + 12, 9 + i % 10, 7 + i % 4, i)
    add("cpu_op", "aten::item", 400, 270)
    add("cuda_runtime", "cudaMemcpy", 401, 265, link=99)
    add("gpu_memcpy", "Memcpy DtoH (Device -> Pageable)", 655, 3, 10, 99)
    template, count, chance = "".join(lines), 2 * len(lines), random.Random(1)
    fractions = [f"{ns:03}" for ns in range(1000)]
    even = template % (("0",) * count)
    with path.open("w") as out:
        out.write('{"traceEvents":[\n')
        for step in range(steps):
            text = template % tuple(chance.choices(fractions, k=count)) if jitter else even
            out.write(text.replace("#", str(step + 1)))
        out.write('{"ph":"M"}]}')
    return path
