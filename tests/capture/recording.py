"""Reads a recording by docs/recording-format.md, with none of the product's code."""

import struct
import zlib
from pathlib import Path
from types import SimpleNamespace

PAGE = 4096
ENDED, DEVICE, DEVICE_COMPLETE, RANGED, EXITED, SNAPSHOT, MANUAL, LOCKED = (2**n for n in range(8))
RECORD_CHUNK, BLOB_CHUNK, SEGMENT, UNUSED = 1, 2, 3, 4
NESTED, PER_THREAD, HAS_STREAM, CAPTURED = 1, 2, 4, 8
KERNEL, MEMCPY, MEMSET, GRAPH, HOST_FUNCTION = range(5)
OVERHEAD, STARTUP = 1, 2

HEADER = (
    "<8s6I11q3Qq256sQqii4Qqq24x4Iq",
    "magic version header_size flags command label host pid rank cuda_version driver_version"
    " cupti_version start_ns start_realtime_ns alive_ns from_ns to_ns device_until_ns"
    " dropped_device dropped_host file_size stopped_ns stop_reason folded_queries call_cost_ns"
    " exit_status fatal_signal chunk_count first_segment next_segment reuses keep_ns kept_from_ns"
    " snapshot_asked snapshot_served capture_asked capture_served snapshot_ns",
)
CHUNK = "<IHHIIQI", "magic kind step size thread sequence packed"
SEGMENT_HEADER = (
    "<32xQq24x10I",
    "number cut_ns blocks standing loose frames index_at index_size index_sum names_at names_size"
    " names_sum",
)
BLOCK = "<Q6I", "sequence first count thread at size checksum"
# By type: the offsets of a record's start, end and id, which are packed apart from its shape.
VARYING = {1: (16, 24, 8), 2: (16, 24, 8), 3: (16, 24, 0), 4: (16, 0, 0), 5: (16, 0, 0)}
VARYING |= {6: (16, 0, 24), 7: (16, 0, 24), 12: (8, 0, 0), 13: (16, 24, 0)}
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


def unpack(layout, names, data, offset, /, **more):
    values = struct.unpack_from(layout, data, offset)
    return SimpleNamespace(**{**more, **dict(zip(names.split(), values, strict=True))})


class Stream:
    def __init__(self, data):
        self.data, self.at = data, 0

    def take(self, size):
        self.at += size
        return self.data[self.at - size : self.at]

    def number(self, size):
        return int.from_bytes(self.take(size), "little")

    def varint(self):
        byte = self.number(1)
        return byte if byte < 128 else byte - 128 + (self.varint() << 7)


def signed(folded):
    return folded >> 1 ^ -(folded & 1)


def new_shape(stream, newest):
    kind, changed = stream.number(1), stream.number(2)
    base = newest.get(kind, {"words": [0] * 12, "step": 0, "times": [0, 0]})
    words = [w ^ stream.varint() if changed >> i & 1 else w for i, w in enumerate(base["words"])]
    newest[kind] = {"words": words, "step": base["step"], "times": [*base["times"]]}
    return newest[kind]


def unpack_records(data, count):
    stream, shapes, newest, shape, time, last_id = Stream(data), [], {}, {}, 0, 0
    for _ in range(count):
        tag = stream.number(1)
        if tag & 1:
            shape["next"] = stream.varint()
            if shape["next"] == len(shapes):
                shapes.append(new_shape(stream, newest))
        shape = shapes[shape["next"]]
        words = [*shape["words"]]
        *times_at, id_at = VARYING.get(words[0] & 255, (0, 0, 0))
        if tag & 2:
            shape["step"] = signed(stream.varint())
        if id_at and words[id_at // 4]:
            words[id_at // 4] = last_id = (last_id + shape["step"]) % 2**32
        for i, at in enumerate(at for at in times_at if at):
            size = tag >> 2 + 3 * i & 7
            shape["times"][i] += signed(stream.number(8 if size == 7 else size))
            time = (time + shape["times"][i]) % 2**64
            words[at // 4 + 1], words[at // 4] = divmod(time, 2**32)
        if words[0] & 255 == 2 and words[3] not in (0, (words[2] + 2**31) % 2**32):
            words[3] = (words[2] + 2**31 - words[3]) % 2**32
        yield struct.pack("<12I", *words)


def read_at_one_moment(path):
    while True:
        data = path.read_bytes()
        with path.open("rb") as file:
            if unpack(*HEADER, file.read(PAGE), 0).reuses == unpack(*HEADER, data, 0).reuses:
                return data


def chunks_of(data):
    header = unpack(*HEADER, data, 0)
    offset = header.header_size
    while offset < len(data):
        chunk = unpack(*CHUNK, data, offset, offset=offset, start=32)
        if header.version == 1:
            chunk.start, chunk.sequence, chunk.packed = 16, offset, 0
        if chunk.magic != 0x4B4E4843:
            offset += PAGE
            continue
        chunk.data = data[offset : offset + chunk.size]
        yield chunk
        offset += chunk.size


def checked(chunk, at, size, checksum):
    data = chunk.data[at : at + size]
    assert zlib.crc32(data) == checksum
    return data


class Recording:
    def __init__(self, path):
        self.path = Path(path)
        data = read_at_one_moment(self.path)
        self.header = unpack(*HEADER, data, 0)
        self.header.flags &= ~LOCKED  # which depends on the file system
        self.blobs, self.blocks = {}, {}
        self.lists = {name: [] for name, _, _ in RECORDS.values()}
        self.chunks = list(chunks_of(data))
        for chunk in self.chunks:
            if chunk.kind == SEGMENT:
                self.read_segment(chunk)
        for chunk in self.chunks:
            if chunk.kind == RECORD_CHUNK:
                self.read_unpacked(chunk)
            elif chunk.kind == BLOB_CHUNK:
                self.read_blobs(chunk.data[chunk.start :])
        for _, (thread, records) in sorted(self.blocks.items()):
            for record in records:
                name, layout, fields = RECORDS[record[0]]
                self.lists[name].append(unpack(layout, fields, record, 0, thread=thread))
        self.resolve_texts()

    def __getattr__(self, name):
        return self.lists[name]

    def read_segment(self, chunk):
        segment = unpack(*SEGMENT_HEADER, chunk.data, 0)
        if segment.number < self.header.first_segment:
            return
        index = checked(chunk, segment.index_at, segment.index_size, segment.index_sum)
        for block in (unpack(*BLOCK, index, 128 * i) for i in range(segment.blocks)):
            packed = checked(chunk, block.at, block.size, block.checksum)
            records = list(unpack_records(packed, block.count))
            self.blocks[block.sequence, block.first] = block.thread, records
        skipped = 128 * segment.blocks + 56 * (segment.standing + segment.loose)
        names = checked(chunk, segment.names_at, segment.names_size, segment.names_sum)
        stream = Stream(index[skipped + 16 * segment.frames :] + names)
        while stream.at < len(stream.data):
            kind, number = stream.varint(), stream.varint()
            payload = stream.take(stream.varint())
            if kind in (1, 2):
                self.add_blob(kind, number, payload)

    def read_unpacked(self, chunk):
        ends = [at + len(r) for (s, at), (_, r) in self.blocks.items() if s == chunk.sequence]
        first, records = max([chunk.packed, *ends]), []
        for at in range(chunk.start + first * chunk.step, len(chunk.data) - 47, chunk.step):
            if not chunk.data[at]:
                break
            records.append(chunk.data[at : at + 48])
        self.blocks[chunk.sequence, first] = chunk.thread, records

    def add_blob(self, kind, number, payload):
        self.blobs.setdefault(kind, {})[number, payload.decode(errors="replace")] = None

    def read_blobs(self, body):
        offset = 0
        while offset + 16 <= len(body) and body[offset]:
            kind, number, size = struct.unpack_from("<III", body, offset)
            self.add_blob(kind, number, body[offset + 16 : offset + 16 + size])
            offset += 16 + (size + 7) // 8 * 8

    def resolve_texts(self):
        self.blobs = {kind: list(blobs) for kind, blobs in self.blobs.items()}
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
