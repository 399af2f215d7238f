"""Made-up programs as PyTorch profiler traces, whose every time is known."""

import json
import os
import pty
import subprocess
from dataclasses import dataclass

from tests.importers.builders import Kineto
from tests.support import tracing
from tests.support.paths import TRACECP

US = 1000
HOSTILE = "</script>\"'\x1b[31m*\\ #{0}[a](b)\u202eé"


@dataclass
class Program:
    """A host thread and one stream. Times are microseconds."""

    file: str = "/home/user/work/src/train.py"
    rank: int | None = None
    now: int = 1000
    device_free: int = 0

    def __post_init__(self):
        self.trace = Kineto(
            **({} if self.rank is None else {"distributedInfo": {"rank": self.rank}})
        )

    def host(self, length):
        self.now += length

    def on_device(self, length):
        start = max(self.now + 8, self.device_free + 1)
        self.device_free = start + length
        return start, self.device_free

    def launch(self, length, name="gemm"):
        self.trace.launch(name, self.now, self.on_device(length))
        self.now += 6

    def operator(self, name, start, line, function):
        stack = {"Call stack": f"{self.file}({line}): {function}"} if line else {}
        self.trace.operator(name, start, self.now + 1, **stack)
        self.now += 2

    def copy(self, name, kind, size, line, function, waits=True, blocks=False):
        start = self.now
        self.now += 1
        runs = self.on_device(size // 100_000 + 2)
        end = runs[1] - 20 if blocks else self.now + 4
        self.trace.memcpy(kind, *runs, self.trace.call("cudaMemcpyAsync", self.now, end), size=size)
        self.now = end + 1
        if waits:
            self.wait()
        self.operator(name, start, line, function)

    def wait(self):
        end = max(self.device_free + 7, self.now + 1)
        self.trace.call("cudaStreamSynchronize", self.now, end)
        self.now = end

    def item(self, line, function="step"):
        self.copy("aten::item", "DtoH (Device -> Pinned)", 4, line, function)

    def upload(self, line, function="step"):
        self.copy("aten::to", "HtoD (Pageable -> Device)", 8, line, function)

    def upload_without_waiting(self, line, memory):
        kind = f"HtoD ({memory} -> Device)"
        self.copy("aten::to", kind, 20_000_000, line, "step", False, memory == "Pageable")

    def steps(self, count, body, name="ProfilerStep#{}"):
        for step in range(count):
            start = self.now
            self.host(1)
            body(self, step)
            self.host(1)
            self.trace.range(name.format(step), start, self.now)
        return self


def after_set_up(set_up, lines=(20,), set_up_waits=False):
    """Ten steps of 2 ms, or of 1 ms with no read-back, after this long a set-up."""

    def step(program, _):
        program.host(1000)
        program.launch(1000)
        for line in lines:
            program.item(line)

    program = Program()
    program.launch(15_000, "initialize")
    if set_up_waits:
        program.item(5, "load")
    program.host(set_up)
    return program.steps(10, step)


def training(lines=(20,), steps=10, every=1, host=1000, kernel=1000, **more):
    """Each step prepares, launches, and reads a value back on each of these lines."""

    def step(program, number):
        program.host(host)
        program.launch(kernel)
        for line in lines if (number + 1) % every == 0 else ():
            program.item(line)

    return Program(**more).steps(steps, step)


class TestCase(tracing.TestCase):
    def setUp(self):
        self.folder = self.scratch()

    def path_of(self, given):
        """Writes a program, or a list of them as the ranks of a job. Anything else is a word."""
        if not isinstance(given, Program | list):
            return given
        path = self.folder / f"input{len(list(self.folder.glob('input*')))}"
        if isinstance(given, Program):
            return given.trace.write(path.with_suffix(".json"))
        path.mkdir()
        for rank, program in enumerate(given):
            program.trace.write(path / f"rank{rank}.json")
        return path

    def file(self, content, name="accepted.txt"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def run_command(self, *arguments, status=0, cwd=None):
        done = self.tracecp(*map(self.path_of, arguments), cwd=cwd or self.folder)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def json_of(self, *arguments, **options):
        return json.loads(self.run_command(*arguments, "--format", "json", **options).stdout)

    def words_of(self, *arguments, **options):
        """The text output, which must fit a terminal, as one line."""
        text = self.run_command(*arguments, **options).stdout
        self.assertLessEqual(max(map(len, text.splitlines())), 80, text)
        self.assertNotIn("\x1b", text)
        return " ".join(text.split())

    def assert_refused(self, *arguments, saying):
        done = self.run_command(*arguments, status=2)
        self.assertEqual(done.stderr.count("\n"), 1, done.stderr)
        self.assertIn(saying, done.stderr)

    def on_terminal(self, *arguments, **variables):
        """What a short output looks like on a terminal."""
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables}
        command = [TRACECP, *map(self.path_of, arguments)]
        subprocess.run(command, stdout=theirs, env=environment, check=False, timeout=120)
        return os.read(ours, 4096)


def cut_short(path):
    """As a killed profiler leaves its file: the last events are missing."""
    path.write_bytes(path.read_bytes()[:-300])
    return path


def host_only(program):
    events = program.trace.events
    events[:] = [event for event in events if "stream" not in event["args"]]
    return program


def fates(diff):
    """(what happened, the line before, the line after) for each site."""
    return [
        (
            entry["change"] or entry["status"],
            *((entry[s] or {}).get("line") for s in ("before", "after")),
        )
        for entry in diff["findings"]
    ]
