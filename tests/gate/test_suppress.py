"""The suppressions file, in each command that takes one."""

from tests.gate.support import Program, TestCase, training


def mixed():
    def step(program, _):
        for wait, line, function in ((program.item, 20, "log loss"), (program.upload, 30, "step")):
            program.host(2000)
            program.launch(1000)
            wait(line, function)
        program.launch(10, "tail")

    return Program().steps(5, step)


class Suppressions(TestCase):
    def setUp(self):
        super().setUp()
        self.input = self.path_of(mixed())

    def accepted(self, content):
        report = self.json_of("report", self.input, "--suppress", self.file(content))
        return sorted(finding["line"] for finding in report["findings"] if finding["accepted"])

    def test_each_key(self):
        cases = {
            "*": [20, 30],
            "scalar_readback": [20],
            "polling": [],
            "* file=train.py": [20, 30],
            "* file=./src/train.py line=30": [30],
            "* file=/home/user/work/*": [20, 30],
            "* file=rain.py": [],
            "* function=log*": [20],
            "* function=log\\*": [],
            '* function="log loss"': [20],
            "* operation=aten::to": [30],
            "* operation=cudaStreamSynchronize": [20, 30],
            "* direction=host_to_device": [30],
            "* range=ProfilerStep#*": [20, 30],
            "* source=x*": [],
            "scalar_readback line=30": [],
            "# *\n\n": [],
        }
        for entry, lines in cases.items():
            with self.subTest(entry):
                self.assertEqual(self.accepted(entry), lines)

    def test_files_as_editors_save_them(self):
        for content in (
            "\ufeff# ours\r\n\r\nscalar_readback function='log loss'\r\n",
            "# ours\rscalar_readback line=20\r",
            "\t Scalar_Readback\u00a0LINE=20  # until the logger is rewritten ",
            b"# caf\xe9\nscalar_readback line=20",
        ):
            with self.subTest(content):
                self.assertEqual(self.accepted(content), [20])

    def test_errors_name_the_line(self):
        cases = {
            "readback file=a.py": "'readback' is not a kind",
            "file=a.py": "'file' is not a kind",
            "* fiel=a.py": "unknown key 'fiel'",
            "* function=log loss": "'loss' is not KEY=VALUE",
            "* file=": "file has no value",
            "* file= line=3": "file has no value",
            "* file=a file=b": "file is given twice",
            "* file=a.py:20": "give the line apart from the file, as line=20",
            "* file=src\\train.py": "unknown escape '\\t'",
            "* file=a\\x00": "unknown escape",
            '* function="log': "a quote is not closed",
            '* source="f("a")"': "text follows a closing quote",
            "* function=\u201clog\u201d": "a value starts with a curly quote",
            "* source=*\\*": "a value cannot hold both",
            "* line=2x": "line must be a whole number",
            "* line=99999999999999999999": "line must be a whole number",
            "* direction=up": "'up' is not a direction",
        }
        for entry, cause in cases.items():
            with self.subTest(entry):
                path = self.file(f"# ours\r\n\n{entry}\n")
                self.assert_refused(
                    "report", self.input, "--suppress", path, saying=f"{path}:3: {cause}"
                )

    def test_files_that_are_no_list(self):
        for path, cause in (
            ("missing.txt", "cannot read missing.txt"),
            (self.folder, "Is a directory"),
            (self.file("*\n".encode("utf-16")), "save it as UTF-8"),
        ):
            self.assert_refused("check", self.input, "--suppress", path, saying=cause)

    def test_unused_entries_are_mentioned_by_every_command(self):
        self.file("* line=20\nscalar_readback\npolling\n")
        self.file("* line=30\n", "more.txt")
        options = ("--suppress", "accepted.txt", "--suppress", "more.txt")
        for command in (["report"], ["check"], ["diff", self.input]):
            done = self.run_command(*command, self.input, *options)
            self.assertEqual(
                done.stderr, "tracecp: accepted.txt:3: this entry matches no finding\n"
            )

    def test_an_accepted_wait_stays_in_the_replays(self):
        program = training((20, 21))
        self.assertGreater(self.json_of("report", program)["joint_gain_ns"], 8_000_000)
        self.file("* line=21")
        report = self.json_of("report", program, "--suppress", "accepted.txt")
        self.assertLess(report["joint_gain_ns"], 200_000)

    def test_check_counts_the_rest(self):
        options = ("--suppress", self.file("scalar_readback"), "--max-syncs", 0)
        self.assertEqual(
            self.json_of("check", self.input, *options, status=1)["limits"][0]["value"], 5
        )

    def test_diff_leaves_them_out(self):
        options = ("--suppress", self.file("scalar_readback"))
        self.assertIn("train.py:20", self.words_of("diff", training(()), training()))
        self.assertNotIn("train.py:20", self.words_of("diff", training(()), training(), *options))
