"""Traces as people save them, damaged ones, and the limits, in both JSON readers."""

import gzip
import json
import random
import re

from tests.importers.builders import training_loop
from tests.importers.support import DUMP, DUMP_WITHOUT_FAST_LANE, ImporterTest
from tests.support.tracing import capture

LONG = training_loop(500)  # several chunks of text
MIB = 1 << 20


def with_argument(value):
    """A long trace with this text as the value of an argument in its middle."""
    before, mark, after = json.dumps(LONG.document()).partition('"correlation": 700')
    return f'{before}"x": {value}, {mark}{after}'.encode(errors="surrogateescape"), len(before) + 5


class JsonTest(ImporterTest):
    def read_both_ways(self, content):
        path = self.file(content)
        fast, plain = (capture([reader, path]) for reader in (DUMP, DUMP_WITHOUT_FAST_LANE))
        self.assertEqual((fast.returncode, fast.stderr), (plain.returncode, plain.stderr))
        self.assertTrue(fast.stdout == plain.stdout, "the two readers disagree")
        self.assertIn(fast.returncode, (0, 2), fast.stderr)
        return fast

    def test_other_ways_to_save_a_trace(self):
        document, text = LONG.document(), LONG.text()
        data, half = text.encode(), len(text) // 2
        variants = {
            "byte-order mark": "\ufeff" + text,
            "CRLF": text.replace("\n", "\r\n"),
            "one line": json.dumps(document, separators=(",", ":")),
            "keys sorted, tabs": json.dumps(document, sort_keys=True, indent="\t"),
            "header last": json.dumps(dict(reversed(document.items()))),
            "exponents": re.sub(r'": (\d+)\b', r'": \1.0e+0', text),
            "quoted numbers": re.sub(r'": (\d+)\b', r'": "\1"', text),
            "escapes": text.replace('"name"', r'"n\u0061me"').replace("::", r"\u003a:"),
            "lookalikes": text.replace('"args": {}', '"args": {"a": [{"ts": 1}, {"b": "}, {"}]}'),
            "gzip": gzip.compress(data),
            "gzip members": gzip.compress(data[:half]) + gzip.compress(data[half:]) + bytes(9),
        }
        clean = self.load(self.file(text))
        self.assertEqual(len(clean["calls"]), 1500)
        for name, variant in variants.items():
            with self.subTest(name):
                (loaded,) = json.loads(self.read_both_ways(variant).stdout)
                del loaded["path"]
                self.assertTrue(loaded == clean)

    def test_bare_array_and_pipe(self):
        trace = training_loop()
        calls = self.load(self.file(trace.text()))["calls"]
        self.assertEqual(self.load(self.file(json.dumps(trace.events)))["calls"], calls)
        piped = capture([DUMP, "/dev/stdin"], input=trace.text())
        self.assertEqual(json.loads(piped.stdout)[0]["calls"], calls)

    def test_events_of_another_array_are_not_taken(self):
        text = json.dumps({**training_loop(1).document(), "other": LONG.events})
        self.assertEqual(len(json.loads(self.read_both_ways(text).stdout)[0]["calls"]), 3)

    def test_odd_values_are_read(self):
        deepest = "[" * 60 + "]" * 60
        for value in ['"\udcff\udcfe"', r'"\ud800"', "1e999", "-0.0", "[true, null, {}]", deepest]:
            with self.subTest(value=ascii(value)):
                self.assertEqual(self.read_both_ways(with_argument(value)[0]).returncode, 0)

    def test_numbers_that_json_lacks_are_absent_values(self):
        for value in ["inf", "-inf", "nan", "-nan", "NaN", "[Infinity,-Infinity]"]:
            with self.subTest(value):
                (loaded,) = json.loads(self.read_both_ways(with_argument(value)[0]).stdout)
                self.assertEqual((len(loaded["calls"]), loaded["warnings"]), (1500, []))
        trace, name = training_loop(1), '\\", inf, \\'
        trace.operator(name, 0, 1)
        trace.operator("no length", 0, float("nan"))
        loaded = self.load(self.file(trace.text()))
        self.assertEqual(loaded["spans"][-1]["name"], name)
        self.assertRegex(loaded["warnings"][0], "left out.*: 1.$")

    def test_what_pytorch_writes_wrongly_is_read_with_a_warning(self):
        for value, flaw in [
            (r'"C:\Users\me\train.py"', "a raw backslash"),
            (r'"C:\users\"', "a raw backslash"),
            ('"a\tb\nc\x01\x00"', "a control byte"),
            ('"caf\udce9"', "invalid UTF-8"),
            ("", "a key with no value"),
            ('{"y": }', "a key with no value"),
        ]:
            with self.subTest(value=ascii(value)):
                content, offset = with_argument(value)
                (loaded,) = json.loads(self.read_both_ways(content).stdout)
                self.assertEqual(len(loaded["calls"]), 1500)
                (warning,) = loaded["warnings"]
                found = int(re.search(rf"{flaw} at byte (\d+)\): 1\.", warning)[1])
                self.assertIn(found - offset, range(len(value) + 1))

    def test_windows_paths_keep_their_backslashes(self):
        for file in [r"C:\new\Users\train.py", r"torch\nn\functional.py", r"\utils\b.py"]:
            path = self.file(training_loop(1).text().replace("train.py", file))
            self.assertEqual(self.load(path)["calls"][0]["stack"][0][1], file)

    def test_a_flaw_in_the_header_does_not_hide_a_trace_in_a_folder(self):
        text = '{"traceName": "C:\\logs\\t", ' + training_loop().text()[1:]
        report = self.report_of(self.file(text, "worker.trace").parent)
        self.assertEqual(report["notices"][0]["code"], "invalid_json")

    def test_an_error_after_a_repair_has_the_files_offset(self):
        content, offset = with_argument('["\\q\\q\t", ?]')
        self.assertIn(f"at byte {offset + 10} ", self.read_both_ways(content).stderr)

    def test_bad_values_are_refused_where_they_are(self):
        for value in [
            "Nope",
            "infinite",
            "01",
            "1.",
            "-",
            "1e",
            "tru",
            "[1,]",
            "{1}",
            "1 2",
            "]",
        ]:
            with self.subTest(value):
                content, offset = with_argument(value)
                message = self.read_both_ways(content).stderr
                found = int(re.search(r"not valid JSON at byte (\d+)", message)[1])
                self.assertIn(found - offset, range(len(value) + 2))

    def test_header_that_starts_in_the_middle(self):
        self.assert_refused(self.file('{\n    {\n "id": 6'), "not valid JSON at byte 6 ('{')")

    def test_two_traces_in_one_file(self):
        text = training_loop().text()
        self.assert_refused(self.file(text + text), f"at byte {len(text)} ")

    def test_random_damage_reads_the_same_both_ways(self):
        rng, data = random.Random(1), json.dumps(training_loop(100).document()).encode()
        for _ in range(60):
            at = rng.randrange(len(data))
            damage = bytes(rng.choices(b'{}[],:"\\ 0-.e', k=rng.randrange(3)))
            with self.subTest(at=at, damage=damage):
                self.read_both_ways(data[:at] + damage + data[at + rng.randrange(3) :])

    def test_cut_short(self):
        data = training_loop(1).text().encode()
        first_event_end = data.index(b"}", data.index(b'"args": {}') + 10)
        for length in [*range(1, len(data), 23), len(data) - 1]:
            with self.subTest(length=length):
                path = self.file(data[:length])
                if length <= first_event_end:
                    self.assert_refused(path, f"cut short at byte {length}")
                    continue
                loaded = self.load(path)
                self.assertFalse(loaded["complete"])
                self.assertIn(f"cut short at byte {length} ", loaded["warnings"][0])

    def test_gzip_cut_short_or_damaged(self):
        packed = gzip.compress(LONG.text().encode())
        (loaded,) = json.loads(self.read_both_ways(packed[: len(packed) // 2]).stdout)
        self.assertFalse(loaded["complete"])
        self.assertIn(len(loaded["calls"]), range(500, 1000))
        self.assert_refused(self.file(packed[:-8] + bytes(8)), "gzip", "wrong checksum")

    def test_limits(self):
        too_deep, offset = with_argument("[" * 61 + "]" * 61)
        message = self.read_both_ways(too_deep).stderr
        self.assertIn(f"limit of 64 levels at byte {offset + 60}", message)
        self.assert_refused(self.file("[" * MIB), "limit of 64 levels at byte 64")
        self.load(self.file(with_argument(f'"{"x" * 4 * MIB}"')[0]))
        self.assert_refused(
            self.file(with_argument(f'"{"x" * (4 * MIB + 1)}"')[0]), "limit of 4 MiB"
        )
        self.assert_refused(self.file('{"a": "' + "x" * 5 * MIB), "after byte 4", "limit of 4 MiB")

    def test_json_of_other_kinds(self):
        self.assert_refused(self.file('[{"event_id": "a"}]'), "tracecp path")
        self.assert_refused(self.file('{"traceEvents": []}'), "no GPU events")
        self.assert_refused(self.file(training_loop().text().encode("utf-16")), "UTF-16", "iconv")
