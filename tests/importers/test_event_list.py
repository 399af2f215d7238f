"""`tracecp path`."""

import functools
import gzip
import itertools
import json
import random
from decimal import Decimal

from tests.importers.support import ImporterTest
from tests.support.paths import FIXTURES

EXAMPLE = FIXTURES / "importers" / "events.json"


def event(name, start=0, end=1, after=(), resource=None):
    return {
        "event_id": name,
        "resource": resource or f"of {name}",
        "start_ms": start,
        "end_ms": end,
        "predecessors": list(after),
    }


def random_events(rng):
    """Quarters of a millisecond are exact as floats, and few enough to tie often."""
    starts = sorted((rng.randrange(40) / 4, f"e{i}") for i in range(rng.randrange(1, 25)))
    events = []
    for start, name in starts:
        earlier = [other["event_id"] for other in events]
        after = rng.choices(earlier, k=rng.randrange(4)) if earlier else []
        events.append(event(name, start, start + rng.randrange(8) / 4, after, rng.choice("abcd")))
    return events


def by_definition(events):
    """The edges and each completion, for events that are in order."""
    named = {e["event_id"]: e for e in events}
    edges = {(before, e["event_id"]) for e in events for before in e["predecessors"]}
    for resource in {e["resource"] for e in events}:
        names = [e["event_id"] for e in events if e["resource"] == resource]
        edges |= set(itertools.pairwise(names))

    @functools.cache
    def completion(name):
        ready = max((completion(a) for a, b in edges if b == name), default=0)
        start, end = named[name]["start_ms"], named[name]["end_ms"]
        return ready + max(start - ready, 0) + end - start

    return sorted(map(list, edges)), {name: completion(name) for name in named}


class EventListTest(ImporterTest):
    def written(self, events):
        return self.file(events if isinstance(events, str | bytes) else json.dumps(events))

    def path_of(self, events):
        done = self.tracecp("path", self.written(events), "--format", "json")
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout, parse_float=Decimal)

    def test_example(self):
        result = self.path_of(EXAMPLE.read_text())
        self.assertEqual(result["critical_path"], ["load", "prepare", "h2d", "compute"])
        self.assertEqual(str(result["critical_path_ms"]), "12.0")
        self.assertEqual(result["exposed_wait_ms"], {"prepare": 0.5, "compute": 1})
        self.assertEqual(
            [(e["event_id"], str(e["duration_ms"])) for e in result["events"]],
            [
                ("load", "2.0"),
                ("prepare", "1.5"),
                ("h2d", "2.0"),
                ("log", "0.8"),
                ("compute", "5.0"),
            ],
        )
        self.assertEqual(
            result["edges"],
            [["h2d", "compute"], ["load", "prepare"], ["prepare", "h2d"], ["prepare", "log"]],
        )
        self.assertEqual(result["warnings"], [])

    def test_example_as_text_from_standard_input(self):
        self.assertEqual(
            self.tracecp("path", "-", input=EXAMPLE.read_text()).stdout,
            "Critical path: 12.0 ms through 4 of 5 events, with 1.5 ms of exposed wait\n\n"
            "  event    resource  start ms  end ms  duration ms  exposed wait ms\n"
            "  load     cpu            0.0     2.0          2.0              0.0\n"
            "  prepare  cpu            2.5     4.0          1.5              0.5\n"
            "  h2d      copy           4.0     6.0          2.0              0.0\n"
            "  compute  gpu            7.0    12.0          5.0              1.0\n",
        )

    def test_other_ways_to_save_it(self):
        text = EXAMPLE.read_text()
        events = json.loads(text)
        variants = {
            "in an object": {"note": {"events": 1}, "events": events},
            "mark and CRLF": "\ufeff" + text.replace("\n", "\r\n"),
            "keys reordered": json.dumps(events, sort_keys=True, indent="\t"),
            "more keys": [{**e, "tags": [{"event_id": 1}]} for e in events],
            "numbers": text.replace("2.5", "25E-1").replace("4.2", "4.20").replace("12", "1.2e+1"),
            "quoted numbers": text.replace("2.5", '"2.5"'),
            "no predecessors": text.replace(', "predecessors": []', ""),
            "null predecessors": text.replace("[]", "null"),
            "gzipped": gzip.compress(text.encode()),
        }
        clean = self.path_of(text)
        for name, variant in variants.items():
            with self.subTest(name):
                self.assertEqual(self.path_of(variant), clean)

    def test_arithmetic_is_decimal(self):
        text = json.dumps([event("a", "S", "E"), event("b", 0.1, 0.3)])
        text = text.replace('"S"', "1700000000000.000001").replace('"E"', "1700000000000.000004")
        durations = [str(e["duration_ms"]) for e in self.path_of(text)["events"]]
        self.assertEqual(durations, ["0.2", "0.000003"])

    def test_rounding_is_told(self):
        result = self.path_of([event("a", 1e-30, 1)])
        self.assertEqual(result["warnings"], ["Times rounded to 21 decimal places: 1."])

    def test_overlap_counts_twice_and_warns(self):
        result = self.path_of([event("a", 0, 5), event("b", 3, 6, ["a"])])
        self.assertEqual(result["critical_path_ms"], 8)
        self.assertIn("'b' starts at 3.0 ms, before it is ready at 5.0", result["warnings"][0])

    def test_predecessor_that_starts_later(self):
        result = self.path_of([event("a", 0, 1, ["b"]), event("b", 2, 3)])
        self.assertEqual((result["critical_path"], result["critical_path_ms"]), (["b", "a"], 4))

    def test_ties_go_to_the_first(self):
        events = [event("b"), event("a"), event("z", 1, 2, "ba"), event("y", 1, 2, "ba")]
        self.assertEqual(self.path_of(events)["critical_path"], ["a", "y"])

    def test_whole_numbers_as_ids(self):
        result = self.path_of([event(1), event("2", 1, 2, [1.0])])
        self.assertEqual(result["critical_path"], ["1", "2"])

    def test_no_events(self):
        result = self.path_of([])
        self.assertEqual((result["critical_path"], result["critical_path_ms"]), ([], 0))

    def test_names_stay_text(self):
        events = [event('\x1b[2J"</script>', 1, 2)]
        self.assertEqual(self.path_of(events)["exposed_wait_ms"], {events[0]["event_id"]: 1})
        self.assertNotIn("\x1b", self.tracecp("path", self.written(events)).stdout)

    def test_long_chain_and_long_cycle(self):
        events = [event(f"e{i}", i, i + 1, resource="cpu") for i in range(100_000)]
        done = self.tracecp("path", self.written(events))
        self.assertIn("100000.0 ms through 100000 of 100000 events", done.stdout[:100])
        events[0]["predecessors"] = ["e99999"]
        path = self.written(events)
        self.assert_refusal(self.tracecp("path", path), path, "e0 -> e1", "(100000 events)")

    def test_refusals(self):
        cases = {
            "event_id is empty": [event("")],
            "event_id 'a' is repeated": [event("a"), event("a", 5, 6)],
            "end_ms 1.0 is before start_ms 2.0": [event("a", 2, 1)],
            "'a' has the unknown predecessor 'x'": [event("a", after="x")],
            "cycle: a -> a": [event("a", after="a")],
            "cycle: b -> c -> d -> b\n": [
                event("a", after="d"),
                event("b", after="d"),
                event("c", after="b"),
                event("d", after="c"),
            ],
            "a -> b (next on its resource) -> a": [
                event("a", 0, 1, "b", "cpu"),
                event("b", 1, 2, "", "cpu"),
            ],
            "event 1 ('a') at byte 1: resource is missing": [{"event_id": "a"}],
            "start_ms must be a number": [event("a", "soon")],
            "end_ms must be a number": [event("a", 0, True)],
            "event_id must be a string": [event(None, resource="cpu")],
            "NUL": [event("a\0b")],
            "predecessors must be an array": [{**event("a"), "predecessors": "b"}],
            "limit of 1e15 ms": [event("a", 0, 1e15)],
            "start_ms is given twice": '[{"start_ms": 1, "start_ms": 2}]',
            "event 2 at byte": [event("a"), 7],
            "not an event list": {"items": []},
            "tracecp report": {"traceEvents": []},
            "not valid JSON at byte 14 ('NaN}]')": '[{"start_ms": NaN}]',
            "cut short at byte 200": EXAMPLE.read_text()[:200],
            "the file is empty": "",
            "limit of 64 levels": '{"x":' + "[" * 100_000,
        }
        for cause, events in cases.items():
            with self.subTest(cause):
                path = self.written(events)
                done = self.tracecp("path", path)
                self.assert_refusal(done, path, cause)
                self.assertEqual(done.stdout, "")

    def test_usage(self):
        for words in ([], [EXAMPLE, EXAMPLE], [EXAMPLE, "--format", "html"], ["--format"], ["-x"]):
            self.assert_refusal(self.tracecp("path", *words), "tracecp: ")
        self.assertIn("Usage: tracecp path", self.tracecp("path", "--help").stdout)

    def test_random_lists_follow_the_definition(self):
        for seed in range(100):
            with self.subTest(seed=seed):
                rng = random.Random(seed)
                events = random_events(rng)
                edges, completions = by_definition(events)
                result = self.path_of(events)
                found = {e["event_id"]: e for e in result["events"]}
                path = result["critical_path"]
                self.assertEqual(result["edges"], edges)
                self.assertEqual({n: e["completion_ms"] for n, e in found.items()}, completions)
                self.assertEqual(result["critical_path_ms"], max(completions.values()))
                self.assertEqual(
                    sum(found[name]["duration_ms"] for name in path)
                    + sum(result["exposed_wait_ms"].values()),
                    result["critical_path_ms"],
                )
                for pair in itertools.pairwise(path):
                    self.assertIn(list(pair), edges)
                self.assertEqual(self.path_of(rng.sample(events, len(events))), result)
                later = [
                    {**e, "start_ms": e["start_ms"] + 64, "end_ms": e["end_ms"] + 64}
                    for e in events
                ]
                self.assertEqual(self.path_of(later)["critical_path"], path)
