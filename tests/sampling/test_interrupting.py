"""A running thread's stack keeps coming, however soon the next is asked for."""

from tests.sampling.harness import PROGRAMS
from tests.support.tracing import TestCase, capture


class Interrupting(TestCase):
    def test_a_request_that_the_kernel_loses_is_made_again(self):
        done = capture([PROGRAMS / "interrupting"])
        if done.returncode == 77:
            self.skipTest("perf_event_open is not allowed here")
        self.assertEqual(done.stdout, "200 answered\n")
