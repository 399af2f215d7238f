"""The inputs whose whole reports are pinned, by the name of each one's golden file."""

import random

from tests.gate.support import Program, after_set_up, training
from tests.support.fixtures import unpack
from tests.support.paths import RECORDINGS


def many_small_waits():
    def step(program, _):
        for line in range(10, 70):
            program.host(40)
            program.launch(40, f"layer{line}")
            program.item(line)

    return Program().steps(4, step)


def launch_bound():
    def step(program, _):
        for layer in range(50):
            program.host(20)
            program.launch(3, f"layer{layer % 5}")

    return Program().steps(8, step)


def uploads(memory):
    def step(program, _):
        program.host(500)
        program.upload_without_waiting(12, memory)
        program.launch(900)

    return Program().steps(8, step)


def at_random(seed):
    chance = random.Random(seed).random  # The one method whose sequence Python promises to keep.
    actions = [(chance(), int(10 ** (1 + 3 * chance()))) for _ in range(12)]

    def step(program, _):
        for line, (choice, usual) in enumerate(actions, 1):
            length = int(usual * (0.8 + 0.4 * chance()))
            if choice < 0.35:
                program.host(length)
            elif choice < 0.8:
                program.launch(length, f"kernel_{chr(96 + line)}")
            elif choice < 0.92:
                program.item(line)
            else:
                program.upload(line)

    return Program().steps(12, step, "ProfilerStep#{}" if seed % 2 else "iteration {}")


def generated(folder):
    programs = {
        "one-readback": training(),
        "two-readbacks": training(lines=(20, 30)),
        "rare-readback": training(steps=20, every=5),
        "gpu-bound": training(lines=(), host=100, kernel=5000),
        "host-bound": training(host=20_000, kernel=500),
        "long-set-up": after_set_up(400_000, set_up_waits=True),
        "many-small-waits": many_small_waits(),
        "launch-bound": launch_bound(),
        "pageable-uploads": uploads("Pageable"),
        "pinned-uploads": uploads("Pinned"),
    } | {f"random-{seed}": at_random(seed) for seed in range(8)}
    return {
        f"generated-{name}": program.trace.write(folder / f"{name}.json")
        for name, program in programs.items()
    }


def recorded_on_h200(folder):
    runs = unpack("recording/h200.tar.xz", folder).iterdir()
    return {f"h200-{run.name}": run for run in sorted(runs)}


def real(_):
    paths = [*RECORDINGS.glob("*.gz"), *RECORDINGS.glob("*.json"), *RECORDINGS.glob("*-ranks")]
    return {
        f"real-{path.name.split('.')[0]}": path
        for path in sorted(paths)
        if path.name != "manifest.json"
    }
