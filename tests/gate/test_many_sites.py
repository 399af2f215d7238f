"""Generated code has thousands of sites that look alike."""

import json
from collections import Counter

from tests.gate.support import Program, TestCase, fates

SITES = 20_000


class ManySites(TestCase):
    def read_backs(self, lines, function="step"):
        program = Program()
        for line in lines:
            program.launch(20)
            program.item(line, function.format(line))
        program.launch(20)
        # Without indents, which take Python ten times as long.
        return self.file(json.dumps(program.trace.document()), f"{len(lines)}.json")

    def test_diff_finds_the_one_that_went(self):
        lines = range(10, 10 + 3 * SITES, 3)
        after = [line + 1 for line in lines if line != 3010]
        found = fates(self.json_of("diff", self.read_backs(lines), self.read_backs(after)))
        self.assertEqual(found[0], ("gone", 3010, None))
        self.assertEqual(Counter(now - was for _, was, now in found[1:]), {1: SITES - 1})

    def test_a_baseline_accepts_all_but_the_new_one(self):
        baseline = self.folder / "baseline.txt"
        for function in ("step", "layer{}"):
            before, after = (self.read_backs(range(1, SITES + n), function) for n in (1, 2))
            self.run_command("check", before, "--write-baseline", baseline)
            check = self.json_of(
                "check", after, "--baseline", baseline, "--max-syncs", "0", status=1
            )
            self.assertEqual([f["line"] for f in check["findings"] if f["fails"]], [SITES + 1])

    def test_sarif_numbers_them_in_order(self):
        program = self.read_backs(range(SITES, 0, -1))
        done = self.run_command("check", program, "--max-syncs", "0", "--format", "sarif", status=1)
        results = json.loads(done.stdout)["runs"][0]["results"]
        self.assertEqual(len(results), SITES)
        for result in results:
            line = result["locations"][0]["physicalLocation"]["region"]["startLine"]
            self.assertEqual(result["partialFingerprints"]["tracecpSite/v1"][17:], str(line))
