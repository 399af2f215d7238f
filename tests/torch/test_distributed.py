"""Unmodified DDP and FSDP under torchrun. Rank 1 writes a log for 300 ms in each step."""

import json
from operator import itemgetter

from tests.distributed.harness import TORCHRUN_ENVIRONMENT, TestCase, place, place_of, torchrun
from tests.support.paths import ON_GPU
from tests.support.tracing import capture
from tests.torch.test_pytorch import PYTHON, why_not

SLOW_LINE = place_of("parallel.py", "the slow line")
# A long log, so that what a busy machine adds to a step is small beside it.
ENVIRONMENT = {**TORCHRUN_ENVIRONMENT, "LOG_SECONDS": "0.3"}


class Torchrun(TestCase):
    def setUp(self):
        if why_not():
            self.skipTest(why_not())
        count = "import torch; print(torch.cuda.device_count())"
        if ON_GPU and int(capture([PYTHON, "-c", count]).stdout) < 2:
            self.skipTest("there are fewer than two GPUs")

    def run_mode(self, mode, **how):
        return self.traced(torchrun(PYTHON, mode), ENVIRONMENT, **how)

    def test_collectives_give_the_right_values(self):
        output = self.launch(torchrun(PYTHON, "values"), ENVIRONMENT).stdout
        self.assertEqual(output.count("is right"), 2)

    def test_ddp_gains_what_was_predicted(self):
        before, after = self.run_mode("ddp"), self.run_mode("ddp-fixed")
        promised = self.assert_blames(before, SLOW_LINE)["lateness"][0]["step_gain_ns"]
        done = self.tracecp("diff", before.output, after.output, "--format", "json")
        diff = json.loads(done.stdout)
        self.assertEqual((diff["outcome"], diff["compared_by"]), ("faster", "step"))
        self.assertEqual(diff["lateness"][0]["status"], "gone")
        steps = diff["before"]["steps"]
        for predicted in promised * steps, diff["predicted_gain_ns"]:
            self.assertAlmostEqual(diff["achieved_gain_ns"], predicted, delta=0.05 * predicted)

    def test_a_line_that_computes(self):
        self.assert_blames(self.run_mode("ddp-busy"), place_of("parallel.py", "the busy line"))

    def test_fsdp(self):
        self.assert_blames(self.run_mode("fsdp"), SLOW_LINE)

    def test_fsdp2(self):
        self.assert_blames(self.run_mode("fsdp2"), SLOW_LINE)

    def test_time_in_gloo_is_waiting_for_peers(self):
        run = self.run_mode("gloo")
        document = self.job_report(run)
        in_steps = max(document["processes"][0]["host_sites"], key=itemgetter("step_on_path_ns"))
        self.assertEqual(in_steps["activity"], "peers")
        self.assertEqual(place(document["host_sites"][0]), SLOW_LINE)
        self.assertIn("{}:{}".format(*SLOW_LINE), run.stderr)
        self.assertIn("Only in rank 1:", run.stderr)
        self.assertEqual(document["straggler"]["rank"], 1)
        # gloo's own threads wait beside the program's.
        self.assertLess(
            document["straggler"]["peers_wait_ns"], 1.5 * document["host_sites"][0]["total_ns"]
        )

    def test_a_hang_names_the_missing_rank_and_its_line(self):
        run = self.run_mode("ddp-fixed-hang", fails=True)
        self.assert_hangs_at(run, place_of("parallel.py", "the stuck line"), arrived=[0])
