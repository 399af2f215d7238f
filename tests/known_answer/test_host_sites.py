"""Host time gets its line and cause, and gains only what the device does not hide."""

from tests.known_answer import harness
from tests.known_answer.harness import MS, marked_line, steady_ns

SOURCE = "tests/programs/scenarios/host.c"
STEPS = 6
# Milliseconds a step: the sleep, and the gain without it.
SLEEPS = {"hidden": (10, 0), "partly hidden": (60, 20), "exposed": (30, 30)}


def sites_at(report, marker, activity):
    wanted = (marked_line(SOURCE, marker), activity)
    in_source = [s for s in report["host_sites"] if (s["file"] or "").endswith(SOURCE)]
    return [s for s in in_source if (s["line"], s["activity"]) == wanted]


class HostSites(harness.TestCase):
    def test_lines_causes_and_gains(self):
        for variant in "shared", "static":
            with self.subTest(variant):
                self.check(self.run_scenario("host_sites", variant).report)

    def check(self, report):
        limits = " ".join(n["text"] for n in report["notices"] if n["code"] == "sampling_limited")
        if "not sampled" in limits or "has no cause" in limits:
            self.skipTest(limits)
        sites = report["host_sites"]
        # On a busy machine, the thread or the sampler may have lacked a core at any line.
        unsure = sum(s["total_ns"] for s in sites if s["activity"] in ("preempted", "unknown"))
        margin = steady_ns(report) // 10 + unsure
        for marker, (length, gain) in SLEEPS.items():
            (site,) = sites_at(report, marker, "sleeping")
            self.assertAlmostEqual(site["total_ns"], STEPS * length * MS, delta=margin, msg=marker)
            self.assertAlmostEqual(site["gain_ns"], STEPS * gain * MS, delta=margin, msg=marker)
        (hidden,) = sites_at(report, "hidden", "sleeping")
        self.assertLessEqual(hidden["gain_ns"], unsure)
        if "perf_event_open failed" not in limits:
            (site,) = sites_at(report, "computing", "computing")
            self.assertAlmostEqual(site["gain_ns"], site["total_ns"], delta=MS)
