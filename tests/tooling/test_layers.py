"""The product's folders depend on each other in one direction."""

import graphlib
import re
import unittest
from collections import defaultdict
from pathlib import PurePath

from tests.support.paths import ROOT

# Besides itself. The rest reach the analyzer and the importers only through include/.
MAY_INCLUDE = {
    "common": set(),
    "include": {"common"},
    "analyzer": {"common", "include"},
    "inputs": {"common", "include"},
    "preload": {"common", "include"},
    "cli": {"common", "include", "inputs"},
}


def includes():
    for top in MAY_INCLUDE:
        for path in sorted((ROOT / top).rglob("*.[ch]")) + sorted((ROOT / top).rglob("*.cc")):
            for name in re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE):
                target = f"include/{name}" if name.startswith("tracecp/") else name
                yield path.relative_to(ROOT), PurePath(target)


def forbidden(pairs):
    return [
        f"{source} includes {target}"
        for source, target in pairs
        if target.parts[0] not in MAY_INCLUDE[source.parts[0]] | {source.parts[0]}
    ]


def cycle(pairs):
    needs = defaultdict(set)
    for source, target in pairs:
        if source.parent != target.parent:
            needs[str(source.parent)].add(str(target.parent))
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return None


class LayersTest(unittest.TestCase):
    def test_parts_use_only_what_lies_below_them(self):
        self.assertEqual(forbidden(includes()), [])

    def test_no_folders_include_each_other(self):
        self.assertIsNone(cycle(includes()))

    def test_a_step_upwards_is_caught(self):
        upwards = (PurePath("analyzer/prepare/join.c"), PurePath("analyzer/graph/graph.h"))
        self.assertIsNotNone(cycle([*includes(), upwards]))
        self.assertTrue(forbidden([(PurePath("cli/main.c"), PurePath("analyzer/analysis.h"))]))
