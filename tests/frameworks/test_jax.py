"""JAX waits on locks while its own threads call CUDA: each wait is still named at its line."""

import itertools
import re

from tests.frameworks import support
from tests.support.paths import BUILD

WAITS = (
    ("float", "scalar_readback", "float(array)", "in a JAX array"),
    ("asarray", "blocking_copy", "numpy.asarray", "copy_to_host_async()"),
    ("block", "explicit_sync", "block_until_ready", "Remove the block_until_ready()"),
)


class Jax(support.TestCase):
    program, environment, modules = "with_jax.py", "frameworks", ("jax",)
    variables = (
        ("TRACECP_TEST_BUILD", str(BUILD / "sim-jax")),
        ("SIM_KERNEL_NS", "15000000"),  # so that samples see each wait on a busy machine too
        ("SIM_HOST_FUNCTION_NS", "3000"),
        ("XLA_PYTHON_CLIENT_PREALLOCATE", "false"),
    )

    def check_waits(self, report):
        for marker, kind, operation, words in WAITS:
            self.check(report, marker, kind, operation, words, count=None)
            # The waits are seen by sampling, which may miss some.
            count = sum(finding["count"] for finding in self.findings_at(report, marker))
            self.assertTrue(support.STEPS // 2 <= count <= support.STEPS, (marker, count))

    def test_each_wait_is_named_and_the_path_runs_through_xlas_threads(self):
        report = self.report_on()
        self.check_waits(report)
        (read,) = self.findings_at(report, "float", "in a JAX array")
        self.assertGreater(read["gain_ns"], 0)
        (text,) = self.output.glob("*/report.txt")
        self.assertNotIn("via jax/", text.read_text())
        for site in report["launch_sites"]:
            self.assertIsNone(site["library"], site)

        loops = self.report_of(self.output, "--from", f"{read['worst_start_ns'] // 1000}us")
        python = f"thread {report['run']['pid']} "

        def letter(segment):
            if segment["resource"].startswith("GPU"):
                return "g"
            return "p" if segment["resource"].startswith(python) else "x"

        letters = map(letter, loops["critical_path"]["segments"])
        path = "".join(key for key, _ in itertools.groupby(letters))
        # Python, its kernel on the GPU, a thread of XLA, its copy on the GPU, and Python again.
        self.assertGreaterEqual(len(re.findall("pgxg(?=p)", path)), 3, path)

    def test_also_when_xla_launches_from_a_thread_of_its_own(self):
        self.variables += (("PJRT_GPU_ENABLE_ASYNC_DISPATCH", "1"),)
        self.check_waits(self.report_on())

    def test_the_advice_removes_them(self):
        report = self.report_on("after")
        # JAX itself still waits, once it has 32 computations under way.
        found = {finding["operation"] for finding in report["findings"] if finding["count"] > 1}
        self.assertEqual(found & {operation for _, _, operation, _ in WAITS}, set())
