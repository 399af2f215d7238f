"""The critical path as folded stacks."""

from tests.html import traces
from tests.importers.builders import Kineto
from tests.support.paths import BUILD
from tests.support.tracing import TestCase


class Folded(TestCase):
    def folded(self, *arguments):
        done = self.tracecp("export", "--format", "folded", *arguments)
        self.assertEqual(done.returncode, 0, done.stderr)
        lines = [line.rsplit(" ", 1) for line in done.stdout.split("\n")[:-1]]
        stacks = {stack: int(ns) for stack, ns in lines}
        self.assertEqual(len(stacks), len(lines))
        return stacks

    def test_only_the_path_counts_and_kernels_lie_under_their_line(self):
        path = traces.loader_and_hidden_work().write(self.scratch() / "trace.json")
        stacks, step = self.folded(path), "ProfilerStep;step (train.py:10)"
        self.assertEqual(sum(stacks.values()), self.report_of(path)["window_ns"])
        self.assertEqual(stacks[f"{step};load (train.py:2);[sleeping]"], 6 * 2_000_000)
        self.assertEqual(stacks[f"{step};forward (train.py:5);aten::mm;[GPU] gemm"], 6 * 1_000_000)
        self.assertEqual([stack for stack in stacks if "hidden" in stack], [])

    def test_simulator_run(self):
        run = self.trace(BUILD / "examples" / "readback", "bad")
        stacks = self.folded(run.output)
        self.assertEqual(sum(stacks.values()), run.report["window_ns"])
        on_device = {stack: ns for stack, ns in stacks.items() if "[GPU] " in stack}
        categories = run.report["critical_path"]["by_category"]
        work = sum(categories[name] for name in ("kernel", "memcpy", "memset"))
        self.assertEqual(sum(on_device.values()), work)
        self.assertRegex(max(on_device, key=on_device.get), r"main \(examples/readback.cu:\d+\);")

    def test_names_cannot_break_a_line_or_add_a_frame(self):
        trace = Kineto()
        trace.range("a;b\nc 5", 0, 6)
        trace.launch("k;\x1b", 0, (8, 20))
        stacks = self.folded(trace.write(self.scratch() / "trace.json"))
        self.assertEqual(stacks["a\\x3bb\\x0ac 5;[GPU] k\\x3b\\x1b"], 12_000)

    def test_the_extension_chooses_it(self):
        trace, output = (
            traces.two_sites().write(self.scratch() / "t.json"),
            self.scratch() / "p.folded",
        )
        self.assertEqual(self.tracecp("export", trace, "-o", output).returncode, 0)
        self.assertEqual(len(output.read_text().splitlines()), len(self.folded(trace)))
        self.assertEqual(self.tracecp("export", trace, "--format", "svg").returncode, 2)
