"""Runs each fuzz target, under the sanitizers, on its seeds and on fixed mutations of them."""

import json
import random
import re

from tests.fuzz import seeds
from tests.importers.builders import training_loop
from tests.support.paths import BUILD
from tests.support.tracing import TestCase, capture

MUTATIONS = 200
EXTREMES = [b"0", b"-1", b"4294967295", b"4611686018427387", b"-4611686018427387", b"1e400", b"[]"]


def mutate(data, rng):
    """Mostly small changes to what the file says, which get past the first checks."""
    data = bytearray(data)
    numbers = [m.span() for m in re.finditer(rb"(?<=[: ])[\d.]+", data)] if data[0] in b"[{" else []
    in_use = [at for at, byte in enumerate(data) if byte]
    choice = rng.random()
    if choice < 0.1:
        return data[: rng.randrange(len(data))]
    if numbers and choice < 0.7:
        for start, end in sorted(rng.sample(numbers, rng.choice([1, 1, 3])), reverse=True):
            data[start:end] = rng.choice([*EXTREMES, data[slice(*rng.choice(numbers))] or b"1"])
        return data
    for at in rng.sample(in_use, rng.randint(1, 4)):
        data[min(at + rng.randrange(4), len(data) - 1)] = rng.choice([0, 1, 127, 255, at % 256])
    return data


class ReplayTest(TestCase):
    def accepted(self, target, inputs):
        folder = self.scratch()
        paths = [folder / str(number) for number in range(len(inputs))]
        for path, data in zip(paths, inputs, strict=True):
            path.write_bytes(data)
        done = capture([BUILD / "tests" / "fuzz" / f"replay_{target}", *paths], timeout=600)
        self.assertEqual(done.returncode, 0, done.stderr[done.stderr.rfind("replaying") :])
        return int(done.stdout)

    def test_seeds_and_their_mutations(self):
        for target, make in seeds.TARGETS.items():
            with self.subTest(target):
                sound, rng = make(), random.Random(target)
                self.assertGreaterEqual(self.accepted(target, sound), len(sound))
                mutations = [mutate(rng.choice(sound), rng) for _ in range(MUTATIONS)]
                self.assertGreater(self.accepted(target, mutations), MUTATIONS // 20)

    def test_a_trace_of_several_chunks(self):
        data, rng = json.dumps(training_loop(200).document()).encode(), random.Random(1)
        self.assertGreater(
            self.accepted("kineto", [data, *(mutate(data, rng) for _ in range(9))]), 1
        )
