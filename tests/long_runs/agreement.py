"""What must be the same in a report on a whole run and one on its parts."""

from tests.support.tracing import TestCase

WHOLE = 500_000_000
ACCURATE_FROM = 30_000
TOLERANCE = 0.005
IN_PARTS = "analyzed_in_parts"


def codes(report):
    return {notice["code"] for notice in report["notices"]}


def counts_of(report):
    return {
        "window": report["window_ns"],
        "events": report["counts"],
        "busy": report["device_busy_ns"],
        "steps": report["steps"] and report["steps"]["count"],
        "notices": codes(report) - {IN_PARTS},
        "operations": {
            (row["kind"], row["name"]): (row["count"], row["total_ns"], row["self_ns"])
            for row in report["operations"]
        },
        # Whether a free is worth listing goes by its gain.
        "waits": {
            finding["site"]: (finding["count"], finding["blocked_ns"])
            for finding in report["findings"]
            if finding["kind"] != "implicit_sync"
        },
    }


def times_of(report):
    times = {
        **report["critical_path"]["by_category"],
        **{name: report[name] for name in ("floor_ns", "joint_gain_ns", "joint_gain_low_ns")},
        **{("what if", i): edit["window_ns"] for i, edit in enumerate(report["what_if"])},
    }
    for finding in report["findings"]:
        for gain in ("gain_ns", "gain_low_ns", "potential_ns"):
            times[finding["site"], gain] = finding[gain]
    for site in report["host_sites"]:
        times[site["site"], "gain_ns"] = site["gain_ns"]
    return {name: time for name, time in times.items() if time is not None}


class AgreementTest(TestCase):
    maxDiff = 4000

    def reports_of(self, path, part_size, *options):
        document = self.report_of(path, "--part-size", part_size, "--what-if=e=0.5", *options)
        return document.get("processes", [document])

    def assert_same_counts(self, whole, cut):
        self.assertNotIn(IN_PARTS, codes(whole))
        self.assertEqual(sum(cut["critical_path"]["by_category"].values()), cut["window_ns"])
        expected, found = counts_of(whole), counts_of(cut)
        for name in expected:
            self.assertEqual(expected[name], found[name], name)

    def assert_same_times(self, whole, cut):
        expected, found = times_of(whole), times_of(cut)
        for name in expected.keys() & found.keys():
            error = abs(expected[name] - found[name]) / whole["window_ns"]
            self.assertLessEqual(error, TOLERANCE, name)
