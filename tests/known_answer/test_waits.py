"""What a wait costs depends on what surrounds it."""

from tests.known_answer import harness
from tests.known_answer.harness import MS, Site, describe, marked_line, steady_ns, worth_fixing

SOURCE = "tests/programs/scenarios/waits.c"


def sync_site(marker, function, count, kernel):
    return Site(SOURCE, marker, "explicit_sync", "cudaStreamSynchronize", function, count, kernel)


class Waits(harness.TestCase):
    def test_two_uploads_in_a_row_pay_only_together(self):
        report = self.run_scenario("two_uploads").report
        first, second = (
            self.assert_finding(
                report,
                Site(SOURCE, marker, "blocking_copy", "cudaMemcpy", "two_uploads", 10, kernel),
            )
            for marker, kernel in (("first", "work_spin_ns"), ("second", None))
        )
        self.assertEqual(worth_fixing(report), [first, second], describe(report))
        self.assertEqual((first["fix_with"], second["fix_with"]), ([1], [0]))
        for finding in (first, second):
            self.assertGreater(finding["potential_ns"], 50 * MS)
            self.assertLess(finding["gain_ns"], finding["potential_ns"] // 2)

    def test_copy_and_its_sync_are_one_finding(self):
        report = self.run_scenario("copy_then_sync").report
        (finding,) = report["findings"]
        self.assertEqual((finding["kind"], finding["count"]), ("scalar_readback", 10))
        self.assertIn(finding["line"], [marked_line(SOURCE, marker) for marker in ("copy", "sync")])
        self.assertTrue(finding["worth_fixing"], describe(report))

    def test_same_syncs_cost_with_a_busy_host_and_not_with_a_busy_device(self):
        site = sync_site("step", "sync_each_step", 4, "work_spin_ns")
        costly = self.assert_the_fix(self.run_scenario("busy_host").report, site)

        report = self.run_scenario("busy_device").report
        free = self.assert_finding(report, site)
        self.assertGreater(free["blocked_ns"], costly["blocked_ns"])
        self.assertLess(free["gain_ns"], steady_ns(report) // 10)

    def test_full_queue_limits_the_gain(self):
        site = sync_site("before launches", "launch_after_sync", 1, "produce_spin_ns")
        unlimited = self.assert_finding(self.run_scenario("short_queue").report, site)
        self.assertGreater(unlimited["gain_ns"], 200 * MS)

        run = self.run_scenario("full_queue")
        limited, launching_ns = self.assert_finding(run.report, site), int(run.stdout)
        self.assertLess(limited["gain_ns"], launching_ns + 150 * MS)

    def test_launches_blocked_by_a_full_queue_put_the_path_on_the_device(self):
        report = self.run_scenario("blocked_launches").report
        self.assertEqual(report["counts"]["kernels"], 1101)
        self.assertGreater(self.operation(report, "cudaLaunchKernel")["total_ns"], 100 * MS)
        self.assertGreater(self.operation(report, "produce_spin_ns")["on_path_ns"], 299 * MS)
        self.assert_nothing_to_fix(report)

    def test_polling(self):
        for variant in ("shared", "static"):
            with self.subTest(variant):
                run = self.run_scenario("polling", variant)
                loops = range(int(run.stdout), 11)
                site = Site(
                    SOURCE, "poll", "polling", "cudaEventQuery", "polling", loops, "work_spin"
                )
                self.assert_the_fix(run.report, site)

    def test_managed_memory(self):
        run = self.run_scenario("managed_memory")
        self.assertEqual(run.stdout, "45\n")
        api = "cudaDeviceSynchronize"
        site = Site(SOURCE, "managed", "explicit_sync", api, "managed_memory", 10, "work_spin_ns")
        self.assert_the_fix(run.report, site)
