"""Compressed files and archives."""

import bz2
import gzip
import io
import lzma
import os
import tarfile
import zipfile

from tests.importers.builders import readback_loop, training_loop
from tests.importers.support import ImporterTest, recording


def zstd(data):
    """A frame of stored blocks, since Python has no zstd."""
    frame, size = b"\x28\xb5\x2f\xfd\x00\x58", 1 << 16
    for at in range(0, len(data), size):
        block = data[at : at + size]
        frame += (len(block) << 3 | (at + size >= len(data))).to_bytes(3, "little") + block
    return frame


def tar(members):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return out.getvalue()


def zip_of(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return out.getvalue()


def rank(number, steps=3):
    trace = training_loop(steps)
    trace.header["distributedInfo"] = {"rank": number}
    return trace.text().encode()


class ArchivesTest(ImporterTest):
    def test_every_kind_of_input_in_every_wrapping(self):
        export = readback_loop().write(self.scratch() / "run.sqlite").read_bytes()
        kinds = {"t.json": rank(0, 300), "t.sqlite": export, "p/recording.tracecp": recording()}
        for name, data in kinds.items():
            plain = self.load(self.file(data))
            packed = tar({name: data})
            for wrapping, wrapped in {
                "gzip": gzip.compress(data),
                "zstd": zstd(data),
                "xz": lzma.compress(data),
                "bzip2": bz2.compress(data),
                "zip": zip_of({name: data}),
                "gzip in zip": zip_of({name + ".gz": gzip.compress(data)}),
                "tar": packed,
                "tar.gz": gzip.compress(packed),
                "tar.zst": zstd(packed),
                "tar in zip": zip_of({"run.tar": packed}),
            }.items():
                with self.subTest(name=name, wrapping=wrapping):
                    self.assertTrue(self.load(self.file(wrapped, "wrapped")) == plain)

    def test_an_archive_is_searched_like_a_folder(self):
        members = {"r/é.json": rank(1), "r/z.json": rank(0), "__MACOSX/r/._z.json": b"\0\5"}
        members |= {"r/log.txt": b"done", "r/model.pt": zip_of({"data.json": b"{"})}
        for pack in (tar, zip_of):
            path = self.file(pack(members), "run.zip")
            found = [trace["path"] for trace in self.load_all(path.parent)]
            self.assertEqual(found, [f"{path}/r/z.json", f"{path}/r/é.json"])
            self.assertEqual(self.tracecp("report", path).stderr, "")
            self.assertIn("is an input", self.tracecp("report", path, "-o", path).stderr)

    def test_nothing_is_written_by_a_members_name_or_left_behind(self):
        folder = self.scratch()
        temporary = folder / "a" / "b"
        temporary.mkdir(parents=True)
        members = {"../up.json": rank(0), str(folder / "absolute.json"): rank(1)}
        for pack in (tar, zip_of):
            environment = {**os.environ, "TMPDIR": str(temporary)}
            done = self.tracecp("report", self.file(pack(members)), env=environment, cwd=temporary)
            self.assertIn("2 processes", done.stdout)
            self.assertEqual(sorted(folder.rglob("*")), [temporary.parent, temporary])

    def test_damage(self):
        self.assert_refused(self.file(zip_of({"a.txt": b"a"})), "the archive holds no")
        self.assert_refused(self.file(zip_of({"a.json": rank(0)})[:200]), "cannot read the archive")
        self.assert_refused(self.file(zstd(b"{}")[:4] + b"\xff" * 40), "zstd data is damaged")
        self.assert_refused(self.file(tar({"a.tracecp": recording()[:70]})), "/a.tracecp: ")
        data = zstd(rank(0, 900))
        self.assertFalse(self.load(self.file(data[: len(data) // 2]))["complete"])

    def test_an_archive_cut_short_gives_its_whole_members(self):
        data = tar({"a.json": rank(0), "b.json": rank(1, 100)})
        report = self.report_of(self.file(data[: len(data) // 2]))
        self.assertIn("unread_inputs", [notice["code"] for notice in report["notices"]])
