"""The jobs, and their true answers: each gain is found by running the job again with the fix."""

import math
import random
from dataclasses import dataclass, field
from functools import cached_property, partial

from tests.distributed.model import programs, traces
from tests.distributed.model.machine import Job
from tests.distributed.model.programs import MB, Fault
from tests.distributed.model.traces import Recording


@dataclass
class Case:
    program: object
    size: int
    fault: Fault = field(default_factory=Fault)
    recording: Recording = field(default_factory=Recording)
    steps: int = 12
    eager_size: int = 0
    seed: int = 0

    def __str__(self):
        recording = self.recording
        return (
            f"{self.program.__name__} on {self.size} ranks, fault {self.fault.kind} "
            f"{self.fault.rank}, labels {recording.labels}, begins {recording.begins}"
        )

    def run(self, *fixed, fixed_from=0):
        program = partial(self.program, fault=self.fault)
        return Job(program, self.size, self.steps, self.seed, fixed, fixed_from, self.eager_size)

    @cached_property
    def job(self):
        return self.run()

    def write(self, folder):
        traces.write(self.job, self.recording, folder)

    def gain_ns(self, *fixed):
        """The least and the most. They differ only where ranks begin to record at different steps:
        no trace says what a fix would have done to a rank before its recording."""
        firsts = math.ceil(max(self.recording.begins.values(), default=0)), 0
        ends = {first: self.run(*fixed, fixed_from=first).end for first in set(firsts)}
        return sorted(round(1000 * (self.job.end - ends[first])) for first in firsts)

    def step_gain_ns(self, *fixed):
        """In a mean step of the second half, which all ranks record."""

        def mean_step(job):
            events = job.ranks[0].events
            starts = [event.start.time for event in events if event.name == "optimizer_kernel"]
            starts = starts[self.steps // 2 - 1 :]
            return 1000 * (starts[-1] - starts[0]) / (len(starts) - 1)

        return round(mean_step(self.job) - mean_step(self.run(*fixed)))

    @cached_property
    def truth(self):
        job, fault = self.job, self.fault
        if fault.kind == "hang":
            return {"missing_rank": fault.rank}
        cure = {"host": "write_log", "moving": "collect_garbage"}.get(fault.kind, fault.kind)
        return {
            "window_ns": round(1000 * (job.end - min(map(self.recording.begin, job.ranks)))),
            "collectives": len(job.meetings),
            "clock_offsets_ns": [
                round(1000 * self.recording.offset_us(i)) for i in range(self.size)
            ],
            "waits": {site: self.gain_ns(site) for site in sorted(job.wait_sites)},
            "joint_gain_ns": self.gain_ns(*job.wait_sites),
            "host_sites": {site: self.gain_ns(site) for site in sorted(job.host_sites)},
            "fault": fault.kind,
            "late_rank": None if fault.kind == "link" else fault.rank,
            "gain_without_fault_ns": self.gain_ns(cure),
        }


def skewed(**others):
    return Recording(skew_us=5e6, drift_ppm=200, **others)


def bare(**others):
    """As the profiler recorded before 2024, and with its defaults."""
    return skewed(labels="none", stacks=False, sync_records=False, **others)


def host(rank):
    return Fault("host", rank)


CASES = {
    "healthy-2": Case(programs.data_parallel, 2),
    "healthy-8": Case(programs.data_parallel, 8, recording=skewed()),
    "late-2": Case(programs.data_parallel, 2, host(1)),
    "late-16": Case(programs.data_parallel, 16, host(11), skewed()),
    "late-bare": Case(programs.data_parallel, 4, host(2), bare()),
    "late-groups": Case(programs.data_parallel, 4, host(0), skewed(labels="groups")),
    "longer-batch": Case(programs.data_parallel, 4, Fault("longer_batch", 3), skewed()),
    "slower-kernels": Case(programs.data_parallel, 4, Fault("kernels", 1), skewed()),
    "moving": Case(programs.data_parallel, 4, Fault("moving"), skewed(), steps=24),
    "two-waits": Case(programs.one_bucket, 3, host(1), bare()),
    "sharded": Case(programs.sharded, 4, host(3), skewed()),
    "sharded-bare": Case(programs.sharded, 4, Fault("kernels", 0), bare()),
    "serving": Case(programs.serving, 4, host(2), bare()),
    "tensor-data": Case(programs.tensor_and_data, 8, host(5), skewed()),
    "tensor-data-groups": Case(
        programs.tensor_and_data,
        4,
        Fault("kernels", 2),
        skewed(labels="groups", sync_records=False),
    ),
    "tensor-slow-link": Case(programs.tensor_and_data, 8, Fault("link", 4), skewed()),
    "pipeline": Case(programs.pipeline, 4, host(0), skewed()),
    "pipeline-slow-stage": Case(programs.pipeline, 4, Fault("kernels", 2), skewed(labels="groups")),
    "pipeline-alone": Case(programs.bare_pipeline, 3, host(0), skewed()),
    "pipeline-buffered": Case(programs.pipeline, 4, host(0), skewed(), eager_size=4 * MB),
    "three-axes-8": Case(programs.three_axes, 8, Fault("kernels", 6), skewed(), steps=8),
    "three-axes-16": Case(programs.three_axes, 16, host(2), skewed(labels="groups"), steps=8),
    "ring": Case(programs.ring, 4, host(1), skewed()),
    "begins-apart": Case(programs.data_parallel, 4, host(1), skewed(begins={0: 2, 3: 1})),
    "begins-apart-groups": Case(
        programs.data_parallel, 4, host(1), skewed(labels="groups", begins={1: 1, 2: 2})
    ),
    "begins-apart-bare": Case(programs.one_bucket, 4, host(3), bare(begins={0: 3, 2: 1})),
    "begins-in-a-step": Case(programs.sharded, 3, host(0), bare(begins={1: 1.7, 2: 0.5}), steps=40),
}

# Their traces do not hold the whole truth. A report may decline to join them, if it says so.
DOUBTFUL = {
    "tensor-data-bare": Case(programs.tensor_and_data, 4, host(1), bare()),
    "pipeline-bare": Case(programs.pipeline, 4, host(0), bare()),
    "missing-bystander": Case(programs.data_parallel, 4, host(1), skewed(missing=(2,))),
    "missing-late-rank": Case(programs.data_parallel, 4, host(1), skewed(missing=(1,))),
}

# With one communicator, a slow link has no like to be compared with.
ONLY_LINK = Case(programs.data_parallel, 4, Fault("link", 2), skewed())
HANG = Case(programs.data_parallel, 4, Fault("hang", 2), skewed())

SIZES = {
    programs.data_parallel: (2, 3, 5, 8, 16),
    programs.one_bucket: (2, 4, 7),
    programs.sharded: (2, 4, 8),
    programs.serving: (2, 4, 8),
    programs.tensor_and_data: (4, 6, 8, 16),
    programs.pipeline: (2, 3, 4, 8),
    programs.bare_pipeline: (2, 4),
    programs.three_axes: (8, 12, 16),
    programs.ring: (3, 4, 6),
}


def random_case(seed):
    chance = random.Random(seed)
    program = chance.choice(list(SIZES))
    size = chance.choice(SIZES[program])
    kind = chance.choice([None, "host", "host", "longer_batch", "kernels", "moving"])
    late_starters = chance.sample(range(size), chance.choice([0, 0, size // 2]))
    recording = Recording(
        labels=chance.choice(["none", "groups", "sequences"]),
        stacks=chance.random() < 0.5,
        sync_records=chance.random() < 0.5,
        skew_us=chance.choice([0, 3000, 5e6]),
        drift_ppm=chance.choice([0, 200]),
        begins={rank: chance.randint(1, 2) for rank in late_starters},
    )
    fault = Fault(kind, None if kind in (None, "moving") else chance.randrange(size))
    steps = 24 if kind == "moving" else 12
    return Case(program, size, fault, recording, steps, chance.choice([0, 0, 4 * MB]), seed)
