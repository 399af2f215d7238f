"""What holds for every report, whatever the program."""

import json
import re
from collections import Counter

CATEGORIES = {
    "host",
    "api",
    "launch_latency",
    "kernel",
    "communication",
    "memcpy",
    "memset",
    "device_gap",
    "sync_latency",
    "startup",
    "overhead",
}
KINDS = {
    "scalar_readback",
    "blocking_copy",
    "pageable_copy",
    "explicit_sync",
    "implicit_sync",
    "polling",
}
CLOCK_SKEW_NS = 20_000
GAINS = ("gain_ns", "gain_low_ns", "potential_ns")


def check_report(test, report):
    test.assertEqual(report["schema"], "tracecp.report/1")
    test.assertEqual(report["source"], "tracecp")
    test.assertGreater(report["window_ns"], 0)
    _check_path(test, report["critical_path"], report["window_ns"])
    for operation in report["operations"]:
        _check_operation(test, operation, report["window_ns"])
    for index, finding in enumerate(report["findings"]):
        _check_finding(test, finding, index, report)
    if report["evidence"] == "host-only":
        _check_no_gains(test, report)
    else:
        _check_gains(test, report)


def check_against_log(test, report, log):
    """The simulator keeps its own account of the run, with no code in common with the product."""
    entries = [json.loads(line) for line in log.read_text().splitlines()]
    work = [entry for entry in entries if entry["type"] in ("kernel", "memcpy", "memset")]
    logged = Counter(entry["type"] + "s" for entry in work)
    for count in ("kernels", "memcpys", "memsets"):
        test.assertEqual(report["counts"][count], logged[count], count)

    kernels = [entry for entry in work if "spin_ns" in entry["name"]]
    test.assertAlmostEqual(
        sum(o["total_ns"] for o in report["operations"] if "spin_ns" in o["name"]),
        sum(kernel["end_ns"] - kernel["start_ns"] for kernel in kernels),
        delta=CLOCK_SKEW_NS * len(kernels),
    )

    names = (entry["name"] for entry in entries if entry["type"] == "call")
    calls = Counter(re.sub(r"(_v\d+|_pt[sd][sz])+$", "", name) for name in names)
    for operation in report["operations"]:
        if re.match(r"cuda(Mem|.*Synchronize|Free)", operation["name"]):
            test.assertEqual(operation["count"], calls[operation["name"]], operation["name"])


def _check_path(test, path, window):
    test.assertEqual(path["total_ns"], window)
    test.assertEqual(set(path["by_category"]), CATEGORIES)
    shares = {name: ns or 0 for name, ns in path["by_category"].items()}
    test.assertEqual(sum(shares.values()), window)
    test.assertGreaterEqual(min(shares.values()), 0)

    reached, tiled = 0, dict.fromkeys(CATEGORIES, 0)
    for segment in path["segments"]:
        test.assertEqual(segment["start_ns"], reached, f"the path does not tile at {segment}")
        test.assertGreaterEqual(segment["end_ns"], reached, segment)
        test.assertGreaterEqual(segment["exposed_wait_ns"] or 0, 0, segment)
        tiled[segment["category"]] += segment["end_ns"] - reached
        reached = segment["end_ns"]
    if path["segments_total"] == len(path["segments"]):
        test.assertEqual(tiled, shares)


def _check_operation(test, operation, window):
    test.assertGreater(operation["count"], 0, operation)
    test.assertLessEqual(
        operation["on_path_ns"] or 0, min(window, operation["total_ns"]), operation
    )
    if operation["self_ns"] is not None:
        test.assertTrue(0 <= operation["self_ns"] <= operation["total_ns"], operation)


def _check_finding(test, finding, index, report):
    test.assertIn(finding["kind"], KINDS)
    test.assertGreater(finding["count"], 0)
    test.assertTrue(0 <= finding["blocked_ns"] <= report["window_ns"] * report["counts"]["threads"])
    test.assertTrue(finding["advice"])
    others = set(range(len(report["findings"]))) - {index}
    test.assertLessEqual(set(finding["fix_with"]), others)


def _check_no_gains(test, report):
    test.assertIsNone(report["joint_gain_ns"])
    for finding in report["findings"]:
        test.assertEqual([finding[name] for name in GAINS], [None] * len(GAINS))


def _check_gains(test, report):
    joint = report["joint_gain_ns"]
    test.assertTrue(0 <= joint <= report["window_ns"])
    for finding in report["findings"]:
        gain, low, potential = (finding[name] for name in GAINS)
        test.assertTrue(0 <= low <= gain <= joint, f"{low} <= {gain} <= {joint}")
        test.assertTrue(0 <= potential <= joint, f"{potential} <= {joint}")
    worth = [finding["worth_fixing"] for finding in report["findings"]]
    test.assertEqual(worth, sorted(worth, reverse=True), "the most valuable come first")
