"""Reads SIM_LOG: the simulator's own account of a run, for tests to compare a report with."""

import json
import re
from dataclasses import dataclass
from pathlib import Path


def plain_name(name):
    """A call's name without its per-thread suffix. CUDA 13's <<<>>> is cudaLaunchKernel."""
    return re.sub(r"^__|_pt(ds|sz)$", "", name)


@dataclass
class Log:
    entries: list

    def of_type(self, *types):
        return [entry for entry in self.entries if entry["type"] in types]

    def of_process(self, pid):
        return Log([entry for entry in self.entries if entry["pid"] == pid])

    def calls(self, *names):
        """The outermost calls that returned: all of them, or those with these plain names."""
        return [c for c in self.of_type("call") if not names or plain_name(c["name"]) in names]

    def calls_seen_to_return(self):
        """Leaves out each thread's last call: a kill may have come between its line in the log
        and its return to the caller."""
        last = {(call["pid"], call["tid"]): call for call in self.calls()}
        return [call for call in self.calls() if call is not last[call["pid"], call["tid"]]]

    def operations_of(self, call):
        key = call["pid"], call["correlation"]
        return [o for o in self.operations if (o["pid"], o["correlation"]) == key]

    @property
    def operations(self):
        return [entry for entry in self.entries if entry["type"] != "call"]

    @property
    def kernels(self):
        return self.of_type("kernel")

    @property
    def memcpys(self):
        return self.of_type("memcpy")

    @property
    def memsets(self):
        return self.of_type("memset")


def read(path):
    """A process that never called CUDA leaves no file, and a killed one may leave half a line."""
    text = Path(path).read_text() if Path(path).exists() else ""
    return Log([json.loads(line) for line in text.split("\n")[:-1]])
