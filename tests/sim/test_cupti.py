"""What the simulated CUPTI gives a correct client, and that it stops each kind of wrong one."""

import ctypes
import sys

from tests.sim import harness
from tests.sim.test_runtime import REAL_LIBRARIES

VIOLATION_STATUS = 70
KERNEL = 10
ALL_KINDS = {1, 2, 4, 5, 8, 9, 10, 17, 22, 37}
LAZY_LOADING, FULL_QUEUE = 5, 6

# The mistake: the words that must name it, and what it needs to show.
MISTAKES = {
    "start_in_constructor": ("started by a constructor", {"LD_PRELOAD": harness.CLIENT}),
    "injection_returns_0": ("did not return 1", {}),
    "cuda_in_injection": ("from inside InitializeInjection", {}),
    "subscribe_twice": ("cuptiSubscribe was called twice", {}),
    "second_cupti": ("second copy of CUPTI", {}),
    "call_before_subscribe": ("before cuptiSubscribe", {}),
    "ignore_refusal": ("found another client", {"SIM_PRIOR_SUBSCRIBER": 1}),
    "clock_twice": ("clock was registered twice", {}),
    "pthread_ids": ("system thread ids", {}),
    "not_zeroed": ("zeroed buffers were not promised", {}),
    "per_thread_buffers": ("per-thread buffers", {}),
    "late_attribute": ("after the buffer callbacks", {}),
    "buffers_twice": ("buffer callbacks were registered twice", {}),
    "kind_before_buffers": ("enabled before the buffer callbacks", {}),
    "huge_buffer": ("far from 1 MB", {}),
    "dirty_buffer": ("promised to be zeroed", {}),
    "misaligned_buffer": ("not aligned", {}),
    "refused_buffer": ("was refused", {}),
    "serial_kernels": ("KERNEL serializes", {}),
    "event_timestamps": ("event timestamps", {}),
    "missing_kind": ("DEVICE was never enabled", {}),
    "missing_callback": ("FATAL_ERROR was never enabled", {}),
    "no_flush_on_reset": ("on entry to cudaDeviceReset", {"scenario": "reset"}),
    "early_atexit": ("no forced flush before CUDA's teardown", {}),
    "unforced_flush": ("no forced flush before CUDA's teardown", {}),
    "no_dropped_count": ("dropped count", {}),
    "no_flushing_thread": ("no thread flushed", {"SIM_FLUSH_WITHIN_S": 0}),
    "signals_unblocked": ("block all signals", {}),
    "thread_not_stopped": ("was not stopped", {}),
    "cuda_in_callback": ("inside a CUPTI callback", {}),
    "cuda_in_buffer_callback": ("inside a CUPTI callback", {}),
    "flush_in_buffer_callback": ("from a buffer callback", {}),
    "lock_held": ("with a lock held", {}),
    "call_in_child": ("in a forked child", {"scenario": "fork"}),
    "finalize": ("cuptiFinalize", {}),
    "dlclose": ("dlclose", {}),
    "no_next_record": ("cuptiActivityGetNextRecord", {}),
    "disable_when_displaced": ("taken over the buffers", {"SIM_DISPLACE_AFTER": 3}),
    "flush_when_displaced": ("taken over", {"SIM_DISPLACE_AFTER": 1, "scenario": "syncs"}),
}


def device_records(run):
    return run.printed("start")


class Rules(harness.TestCase):
    def test_a_correct_client_passes(self):
        for scenario in ("work", "reset", "fork", "graph", "unfinished"):
            with self.subTest(scenario):
                run = self.with_client(scenario, SIM_FLUSH_WITHIN_S=0)
                self.assertEqual(run.stderr, "")
                self.assertEqual(len(device_records(run)), len(run.log.operations))

    def test_each_mistake_is_caught(self):
        for mistake, (words, needs) in MISTAKES.items():
            with self.subTest(mistake):
                variables = dict(needs)
                scenario = variables.pop("scenario", "work")
                run = self.with_client(
                    scenario, MISTAKE=mistake, status=VIOLATION_STATUS, **variables
                )
                self.assertRegex(run.stderr, f"^sim: VIOLATION .*{words}")

    def test_the_program_itself_is_not_bound_and_starting_cupti_injects(self):
        code = """if True:
            import ctypes
            cupti = ctypes.CDLL("libcupti.so.13")
            assert cupti.cuptiActivityEnable(3) == 0
            assert cupti.cuptiSubscribe(ctypes.byref(ctypes.c_void_p()), None, None) == 0
        """
        run = self.with_client("-c", code, program=sys.executable)
        self.assertEqual(len(run.printed("version")), 1)


class Records(harness.TestCase):
    def test_records_match_the_log_within_the_skew_and_come_unordered(self):
        run = self.with_client("work")
        records = device_records(run)
        by_id = {r["runtime_correlation"] or r["correlation"]: r for r in records}
        errors = [by_id[o["correlation"]]["start"] - o["start_ns"] for o in run.log.operations]
        self.assertEqual(errors[0], -10_000)
        self.assertLessEqual(max(map(abs, errors)), 10_000)
        self.assertNotEqual(records, sorted(records, key=lambda record: record["start"]))
        self.assertEqual(sum(bool(record["runtime_correlation"]) for record in records), 4)

    def test_the_real_cupti_walks_the_buffers(self):
        saved = self.scratch() / "buffers"
        run = self.with_client("work", BUFFERS=saved, SIM_DEVICES=2)
        real = ctypes.CDLL(str(REAL_LIBRARIES / "libcupti.so.13"))
        data = saved.read_bytes()
        buffer = ctypes.create_string_buffer(data, len(data))
        record = ctypes.POINTER(ctypes.c_int)()
        kinds = []
        size = ctypes.c_size_t(len(data))
        while (result := real.cuptiActivityGetNextRecord(buffer, size, ctypes.byref(record))) == 0:
            kinds.append(record[0])
        self.assertEqual(result, 12)  # no more records
        self.assertEqual(kinds, [record["kind"] for record in run.printed("kind")])
        self.assertEqual(set(kinds), ALL_KINDS)

    def test_only_a_forced_flush_gives_unfinished_work_and_without_times(self):
        blank = [r for r in device_records(self.with_client("unfinished")) if not r["end"]]
        self.assertEqual([(r["kind"], r["start"]) for r in blank], [(KERNEL, 0)])
        run = self.with_client("unfinished", MISTAKE="unforced_flush", status=VIOLATION_STATUS)
        self.assertEqual(device_records(run), [])

    def test_overhead_records(self):
        # On a slow machine the kernel may end before the queue fills, so the log is the judge.
        run = self.with_client("overfill_queue", 200_000_000, SIM_LAUNCH_NS=0)
        kinds = [record["overhead"] for record in run.printed("overhead")]
        blocked = [call for call in run.log.calls("cudaLaunchKernel") if call["blocked_ns"]]
        self.assertEqual(kinds.count(LAZY_LOADING), 2)
        self.assertEqual(kinds.count(FULL_QUEUE), len(blocked))

    def test_dropped_and_damaged_records(self):
        run = self.with_client("work", SIM_DROP_EVERY=9)
        self.assertEqual((len(device_records(run)), run.printed("dropped")), (32, [{"dropped": 4}]))
        records = device_records(self.with_client("work", SIM_BAD_TIMES_EVERY=9))
        self.assertEqual(sum(record["end"] == 0 for record in records), 2)
        self.assertEqual(sum(record["end"] < record["start"] for record in records), 2)

    def test_a_displaced_client_loses_its_records_but_not_its_callbacks(self):
        run = self.with_client("work", SIM_DISPLACE_AFTER=3)
        self.assertEqual(device_records(run), [])
        self.assertIn("cudaDeviceSynchronize", [call["call"] for call in run.printed("call")])

    def test_a_fatal_error_ends_the_records(self):
        run = self.with_client("work", SIM_FATAL_ERROR_AFTER=3)
        self.assertEqual((len(device_records(run)), run.printed("fatal")), (3, [{"fatal": 1}]))

    def test_releases(self):
        for release, version, can_trim in (("11.8", 18, 0), ("12", 28, 1)):
            run = self.with_client("work", SIM_CUPTI=release)
            self.assertEqual(run.printed("version"), [{"version": version, "can_trim": can_trim}])
            self.assertEqual(len(device_records(run)), 36)
        self.assertEqual(self.with_client("work", SIM_CUPTI="none").stdout, "")


class Callbacks(harness.TestCase):
    def entries_of_last_launch(self, **switches):
        calls = [c for c in self.with_client("launch", **switches).printed("call") if c["entry"]]
        after = max(i for i, call in enumerate(calls) if call["call"] == "cuLibraryGetKernel")
        return [call for call in calls[after:] if "Launch" in call["call"]]

    def test_the_three_ways_to_report_a_launch(self):
        own, plain, driver = (505, 0), (211, 1), (307, 1)
        for way, expected in (("505", [own]), ("211", [plain]), ("both", [own, plain])):
            entries = self.entries_of_last_launch(SIM_LAUNCH_IDS=way)
            self.assertEqual([(e["id"], e["params"]) for e in entries], [*expected, driver])
            self.assertEqual(entries[-1]["correlation"], entries[-2]["correlation"])

    def test_the_first_call_has_an_exit_and_no_entry(self):
        for whole, entries in ((0, [0, 1, 0]), (1, [1, 0, 1, 0])):
            calls = self.with_client("work", SIM_WHOLE_FIRST_CALL=whole).printed("call")
            self.assertEqual([c["entry"] for c in calls if c["call"] == "cudaMalloc"], entries)
