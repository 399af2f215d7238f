"""Triton, torch.compile, Lightning and cuDNN: each usual wait is named at its line."""

from tests.frameworks import support


class Triton(support.TestCase):
    program, modules = "with_triton.py", ("triton",)

    def tuning_syncs(self, report):
        found = self.findings_at(report, "tuned", "triton.autotune")
        self.assertEqual({f["operation"] for f in found}, {"torch.cuda.synchronize"})
        return sum(finding["count"] for finding in found)

    def test_a_readback_and_tuning_for_each_size(self):
        before = self.report_on()
        self.check(before, "item", "scalar_readback", "aten::item")
        self.assertEqual(self.tuning_syncs(before), 3 * self.tuning_syncs(self.report_on("after")))


class Compile(support.TestCase):
    program = "with_compile.py"

    def test_a_branch_inside_and_a_readback_outside(self):
        report = self.report_on()
        self.check(report, "branch", "scalar_readback", "bool(tensor)", "breaks the graph")
        self.check(report, "item", "scalar_readback", "aten::item")
        self.check_gone(report, "item", words="breaks the graph")

    def test_the_advice_removes_the_branch(self):
        report = self.report_on("after")
        self.check(report, "item", "scalar_readback", "aten::item")
        self.assertNotIn("bool(tensor)", [finding["operation"] for finding in report["findings"]])


class Lightning(support.TestCase):
    program, modules = "with_lightning.py", ("lightning", "pytorch_lightning")

    def test_the_progress_bar_and_the_users_own_readback(self):
        report = self.report_on()
        self.check(report, "item", "scalar_readback", "aten::item")
        self.check(report, "fit", "scalar_readback", "aten::item", "prog_bar=False", count=None)
        (bar,) = self.findings_at(report, "fit", "prog_bar=False")
        self.assertGreaterEqual(bar["count"], support.STEPS)


class Cudnn(support.TestCase):
    program = "with_cudnn.py"

    def test_timing_each_shape_and_a_readback(self):
        report = self.report_on()
        words = "torch.backends.cudnn.benchmark"
        self.check(report, "forward", "explicit_sync", "aten::conv2d", words, count=None)
        self.check(report, "backward", "explicit_sync", "aten::convolution_backward", words, None)
        self.check(report, "item", "scalar_readback", "aten::item")

    def test_the_advice_removes_the_timing(self):
        report = self.report_on("after")
        self.check(report, "item", "scalar_readback", "aten::item")
        self.check_gone(report, "forward", "backward")
