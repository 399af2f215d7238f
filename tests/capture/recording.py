"""Reads a recording by docs/recording-format.md, with none of the product's code."""

import struct
from pathlib import Path
from types import SimpleNamespace

PAGE = 4096
ENDED, DEVICE, DEVICE_COMPLETE, RANGED, EXITED = 1, 2, 4, 8, 16
NESTED, PER_THREAD, HAS_STREAM, CAPTURED = 1, 2, 4, 8
KERNEL, MEMCPY, MEMSET, GRAPH, HOST_FUNCTION = range(5)
OVERHEAD, STARTUP = 1, 2

HEADER = (
    "<8s6I11q3Qq256sQqii",
    "magic version header_size flags command label host pid rank cuda_version driver_version"
    " cupti_version start_ns start_realtime_ns alive_ns from_ns to_ns device_until_ns"
    " dropped_device dropped_host file_size stopped_ns stop_reason folded_queries call_cost_ns"
    " exit_status fatal_signal",
)
RANGE = "<B3xII4xqQ", "type name domain time_ns id"
RECORDS = {
    1: (
        "all_calls",
        "<xBHHHIIqqQQ",
        "flags call result context correlation stack start_ns end_ns stream argument",
    ),
    2: (
        "ops",
        "<xBBBIIIqqQIHH",
        "kind direction memory name correlation runtime_correlation start_ns end_ns bytes stream"
        " device context",
    ),
    3: ("spans", "<xB2xII4xqq", "kind name thread start_ns end_ns"),
    **dict.fromkeys((4, 5, 6, 7), ("ranges", *RANGE)),
    8: ("threads", "<xB2xII", "by_user name thread"),
    9: ("streams", "<xBHII", "kind context stream correlation"),
    10: ("contexts", "<2xHII", "context device legacy_stream"),
    11: ("devices", "<4xII", "name device"),
    12: ("collectives", "<8xqQqiiiI", "time_ns communicator bytes peer rank rank_count sequence"),
    13: ("samples", "<xBHIIIqqI", "activity count thread stack holder start_ns end_ns period_ns"),
}


def unpack(layout, names, data, offset, **more):
    values = struct.unpack_from(layout, data, offset)
    return SimpleNamespace(**{**more, **dict(zip(names.split(), values, strict=True))})


class Recording:
    def __init__(self, path):
        self.path = Path(path)
        data = self.path.read_bytes()
        self.header = unpack(*HEADER, data, 0)
        self.blobs = {}
        self.lists = {name: [] for name, _, _ in RECORDS.values()}
        offset = self.header.header_size
        while offset < len(data):
            magic, kind, step, size, thread = struct.unpack_from("<IHHII", data, offset)
            body = data[offset + 16 : offset + size]
            if magic and kind == 1:
                self.read_records(body, step, thread)
            elif magic:
                self.read_blobs(body)
            offset += size if magic else PAGE
        self.resolve_texts()

    def __getattr__(self, name):
        return self.lists[name]

    def read_records(self, body, step, thread):
        for offset in range(0, len(body) - step + 1, step):
            if not body[offset]:
                break
            name, layout, fields = RECORDS[body[offset]]
            self.lists[name].append(unpack(layout, fields, body, offset, thread=thread))

    def read_blobs(self, body):
        offset = 0
        while offset + 16 <= len(body) and body[offset]:
            kind, number, size = struct.unpack_from("<III", body, offset)
            text = body[offset + 16 : offset + 16 + size].decode(errors="replace")
            self.blobs.setdefault(kind, []).append((number, text))
            offset += 16 + (size + 7) // 8 * 8

    def resolve_texts(self):
        texts, names = dict(self.blobs.get(1, [])), dict(self.blobs.get(2, []))
        for record in [self.header, *(r for records in self.lists.values() for r in records)]:
            for field in {"name", "domain", "command", "label", "host"} & vars(record).keys():
                setattr(record, field, texts.get(getattr(record, field)))
        for call in self.all_calls:
            call.name = names.get(call.call)

    def calls(self, *names):
        """The outermost calls: all of them, or those with these names."""
        return [
            c for c in self.all_calls if not c.flags & NESTED and (c.name in names or not names)
        ]

    @property
    def launches(self):
        return self.calls("cudaLaunchKernel")

    @property
    def kernels(self):
        return [op for op in self.ops if op.kind == KERNEL]

    @property
    def warnings(self):
        return " ".join(text for _, text in self.blobs.get(3, []))
