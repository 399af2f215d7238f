"""A client of tests/programs/server.c."""

import os
import subprocess

from tests.support.paths import BUILD, LIBRARY, ON_GPU, SIMULATOR

SOURCE = "tests/programs/server.c"
SHARED = BUILD / "tests" / "programs" / "server"
STATIC = BUILD / "tests" / "programs" / ("static" if ON_GPU else "sim-static") / "server"


def traced_into(folder, **settings):
    """The variables for a server that only records."""
    return {
        "LD_PRELOAD": str(LIBRARY),
        "TRACECP_OUTPUT": str(folder),
        "TRACECP_ANALYZE": "0",
        **{f"TRACECP_{name.upper()}": str(value) for name, value in settings.items()},
    }


def count_of(report, name):
    return sum(o["count"] for o in report["operations"] if o["name"].split("(")[0] == name)


def requests_in(report):
    names = [o["name"].split() for o in report["operations"]]
    return sorted(int(name[1]) for name in names if name[0] == "request")


class Server:
    def __init__(self, env, layers=4, kernel_ns=20_000, program=SHARED, prefix=(), stderr=None):
        launcher = [] if ON_GPU else [SIMULATOR]
        self.layers = layers
        self.process = subprocess.Popen(
            [str(word) for word in (*launcher, *prefix, program, layers, kernel_ns)],
            env={**os.environ, **env},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
            bufsize=1,
        )
        self.sent = 0
        assert self.process.stdout.readline() == "ready\n"

    def send(self, tokens):
        self.process.stdin.write(f"{self.sent} {tokens}\n")
        self.sent += 1

    def receive(self):
        return self.process.stdout.readline()

    def ask(self, tokens):
        self.send(tokens)
        answer = self.receive()
        assert answer.startswith(f"{self.sent - 1} "), answer
        return answer

    def finish(self):
        self.process.communicate(timeout=120)
        return self.process.returncode

    def kill(self):
        self.process.kill()
        if not self.process.stdout.closed:
            self.process.communicate()
