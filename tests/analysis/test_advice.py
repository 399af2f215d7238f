"""Advice for the PyTorch profiler's stacks, which have no machine code, lines or site-packages."""

from tests.gate import support


def loop(wait, *functions):
    """Each step waits inside these functions, the innermost first."""

    def step(program, _):
        program.host(1000)
        program.launch(1000)
        start = program.now
        wait(program)
        for margin, name in enumerate([*functions, "train.py(10): step"], 1):
            program.trace.function(name, start - margin / 10, program.now + margin / 10)

    return support.Program().steps(10, step)


def item(program):
    program.item(None)


def sync(program):
    program.wait()


class ImportedStacks(support.TestCase):
    def advice(self, *arguments):
        return self.json_of("report", loop(*arguments))["findings"][0]["advice"]

    def test_a_librarys_fix_and_function_are_shown(self):
        scaler = "torch/amp/grad_scaler.py(350): _maybe_opt_step"
        words = self.words_of("report", loop(item, scaler))
        self.assertIn("via _maybe_opt_step in torch/amp/grad_scaler.py", words)
        self.assertIn("fused=True", words)

    def test_only_the_users_own_calls_are_to_be_changed(self):
        synchronize = "torch/cuda/__init__.py(900): synchronize"
        package = "deepspeed/utils/timer.py(40): stop"
        self.assertIn("Remove the synchronize()", self.advice(sync, synchronize))
        self.assertIn("total += loss.detach()", self.advice(item))
        for advice in self.advice(sync, synchronize, package), self.advice(item, package):
            self.assertIn("inside deepspeed", advice)
            self.assertNotRegex(advice, "(?i)remove|total|comment")

    def test_a_pinned_upload_is_not_told_to_pin(self):
        def upload(program):
            program.copy("aten::to", "HtoD (Pinned -> Device)", 4096, None, None)

        self.assertIn("pinned already", self.advice(upload))

    def test_equal_advice_is_given_once_for_a_group(self):
        def twice(program):
            for name in ("timm/a.py(1): first", "timm/b.py(1): second"):
                start = program.now
                item(program)
                program.trace.function(name, start, program.now - 0.5)

        words = self.words_of("report", loop(twice))
        self.assertIn("2 sites", words)
        self.assertEqual(words.count("advice This read-back is inside timm"), 1)
