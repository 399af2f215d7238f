"""Which launches get a stack."""

from tests.sampling.harness import PROGRAMS, line_in
from tests.stacks.harness import StackTest


class Launches(StackTest):
    def test_the_first_all_do_and_then_some_of_each_line(self):
        variables = {"SIM_FAST": "1", "SIM_LOG": "", "TRACECP_ANALYZE": "0"}
        _, dump = self.stacks_of(PROGRAMS / "launches", env=variables)
        counts = {stack["user"]["line"]: stack["count"] for stack in dump["stacks"]}
        first, even, odd = (
            counts[line_in("launches.c", name)] for name in ("first", "even", "odd")
        )
        self.assertEqual(first, 2000)
        # 27 of each are still among the first. A choice that beat with the loop would add to one.
        self.assertTrue(30 < even < 50_000 and 30 < odd < 50_000, (even, odd))
