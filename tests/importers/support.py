"""What the tests of the importers share."""

import json
import struct

from tests.fuzz import seeds
from tests.support.paths import BUILD
from tests.support.tracing import TestCase, capture

DUMP = BUILD / "tests" / "importers" / "dump_trace"
DUMP_WITHOUT_FAST_LANE = DUMP.with_name("dump_trace_plain")
REALTIME_OFFSET = 80  # of start_realtime_ns in a recording's header


class ImporterTest(TestCase):
    def file(self, content, name="input.json"):
        path = self.scratch() / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def load_all(self, path, *options):
        done = capture([DUMP, path, *options])
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout)

    def load(self, path):
        """The one process in a file, as the importer hands it to the analyzer."""
        (trace,) = self.load_all(path)
        del trace["path"]
        return trace

    def assert_refusal(self, done, path, *causes):
        self.assertEqual((done.returncode, done.stderr.count("\n")), (2, 1), done.stderr)
        for words in (str(path), *causes):
            self.assertIn(words, done.stderr)

    def assert_refused(self, path, *causes):
        self.assert_refusal(capture([DUMP, path]), path, *causes)

    def assert_sound(self, report):
        """The path tiles the window, and no gain is negative or above the joint gain."""
        path = report["critical_path"]
        self.assertEqual(path["total_ns"], report["window_ns"])
        self.assertEqual(sum(path["by_category"].values()), report["window_ns"])
        self.assertGreaterEqual(min(path["by_category"].values()), 0)
        for finding in report["findings"]:
            if finding["gain_ns"] is not None:
                self.assertIn(finding["gain_ns"], range(report["joint_gain_ns"] + 1))


def pick(items, *keys):
    return [tuple(item[key] for key in keys) for item in items]


def recording(began_ns=0):
    """A small recording, which says that it began at this time since the epoch."""
    data = bytearray(seeds.recording()[0])
    struct.pack_into("<q", data, REALTIME_OFFSET, began_ns)
    return bytes(data)
