"""A pipe gives what a file gives, also to the commands that report on their input twice."""

import os

from tests.gate.support import TestCase, training
from tests.support.paths import TRACECP
from tests.support.tracing import capture


class Pipes(TestCase):
    def setUp(self):
        super().setUp()
        self.temporary = self.scratch()

    def shell(self, script, status=0):
        inputs = self.path_of(training((20, 21))), self.path_of(training((20,)))
        variables = {**os.environ, "TMPDIR": str(self.temporary)}
        done = capture(["bash", "-c", script, TRACECP, *inputs], cwd=self.folder, env=variables)
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertEqual(list(self.temporary.iterdir()), [])
        return done

    def test_diff(self):
        def after_the_names(script):
            return self.shell(script).stdout.split("\n\n", 1)[1]

        expected = after_the_names('"$0" diff "$1" "$2"')
        self.assertIn("Predicted gain", expected)
        self.assertEqual(after_the_names('gzip <"$1" | "$0" diff /dev/stdin <(cat "$2")'), expected)
        self.assertEqual(after_the_names('mkfifo p; cat "$1" >p & "$0" diff p "$2"'), expected)

    def test_baseline(self):
        self.shell('"$0" check "$2" --write-baseline old.txt')
        self.shell('"$0" check <(cat "$2") --baseline old.txt --max-syncs 0')
        self.shell('"$0" check <(cat "$1") --baseline old.txt --max-syncs 0', status=1)
