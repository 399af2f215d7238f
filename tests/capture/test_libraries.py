"""Runtimes as they are really loaded: privately, renamed, two at once, and NVIDIA's own."""

import os

from tests.capture import recording as rec
from tests.capture import releases
from tests.capture.harness import PROGRAMS, TestCase
from tests.support.paths import BUILD
from tests.support.tracing import capture

HOST = PROGRAMS / "plugin_host"
PLUGIN_12, PLUGIN_13 = PROGRAMS / "plugin-12.so", PROGRAMS / "plugin-13.so"
PLUGIN_OBJECT = BUILD / "obj" / "plain" / "tests" / "capture" / "programs" / "plugin.o"


def elf_hash(name):
    value = 0
    for byte in name.encode():
        value = (value << 4) + byte
        value = (value ^ (value & 0xF0000000) >> 24) & 0x0FFFFFFF
    return value.to_bytes(4, "little")


class Libraries(TestCase):
    def plugin_for(self, runtime):
        plugin = self.scratch() / "plugin.so"
        options = ["-shared", f"-Wl,-rpath,{runtime.parent}", "-o", plugin]
        done = capture([*os.environ.get("CC", "cc").split(), PLUGIN_OBJECT, runtime, *options])
        self.assertEqual(done.returncode, 0, done.stderr)
        return plugin

    def check(self, *plugins, versions):
        run = self.unharmed(HOST, *plugins)
        for version in versions:
            self.assertIn(f"version {version}\ntoo much: 2, last 2\n", run.stdout)
        recording = self.recording(run)
        self.assertEqual(len(recording.calls("cudaFree")), len(versions))
        self.assertEqual(sum(op.kind == rec.MEMSET for op in recording.ops), 2 * len(versions))
        self.assertEqual(
            [call.stream for call in recording.calls("cudaMemPrefetchAsync")],
            [call.stream for call in recording.calls("cudaStreamCreate")],
        )

    def test_private_runtime_used_from_constructor_to_dlclose(self):
        self.check(PLUGIN_13, versions=[13])

    def test_two_private_runtimes(self):
        self.check(PLUGIN_12, PLUGIN_13, versions=[12, 13])

    def test_plugin_loaded_where_one_with_another_runtime_was(self):
        self.check(PLUGIN_12, "then", PLUGIN_13, "then", PLUGIN_12, versions=[12, 13, 12])

    def test_private_runtime_beside_a_global_one_of_another_version(self):
        self.check(f"+{PLUGIN_13}", PLUGIN_12, versions=[13, 12])

    def test_runtime_under_a_hashed_name(self):
        original = (BUILD / "sim" / "libcudart.so.13").read_bytes()
        runtime = self.scratch() / "libcudart-8f.so"  # as long as the name that it replaces
        # The soname shares its bytes with the symbols' version, whose hash has to follow it.
        renamed = original.replace(b"libcudart.so.13", runtime.name.encode())
        runtime.write_bytes(renamed.replace(elf_hash("libcudart.so.13"), elf_hash(runtime.name)))
        self.check(PLUGIN_13, self.plugin_for(runtime), versions=[13, 13])

    def test_library_that_calls_cuda_before_our_constructor_and_after_our_exit(self):
        bare = self.trace("env", f"LD_PRELOAD={PLUGIN_13}", "true", preload=False)
        both = f"LD_PRELOAD={BUILD / 'libtracecp.so'} {PLUGIN_13}"
        traced = self.trace("env", both, "true", preload=False)
        self.assertEqual((traced.status, traced.stdout), (0, bare.stdout))
        self.assertEqual(self.recording(traced).calls()[0].name, "cudaMallocManaged")

    def test_real_runtimes_behave_the_same(self):
        for release in releases.NAMES:
            with self.subTest(release=release):
                plugin = self.plugin_for(releases.find(self, release, "lib", "libcudart.so.*"))
                run = self.unharmed(HOST, plugin, device=False, env={"CUDA_VISIBLE_DEVICES": ""})
                recording = self.recording(run)
                self.assertEqual(len(recording.calls("cudaMemset")), 2)
                self.assertTrue(all(call.result for call in recording.calls()))
                # The CUPTI that belongs to this runtime was found without being told where.
                if release != "toolkit":
                    self.assertRegex(recording.warnings, rf"cuda/{release}/\S*libcupti")

    def test_two_real_runtimes_at_once(self):
        plugins = [
            self.plugin_for(releases.find(self, release, "lib", "libcudart.so.*"))
            for release in ("12.9", "13.5")
        ]
        run = self.unharmed(HOST, *plugins, device=False, env={"CUDA_VISIBLE_DEVICES": ""})
        self.assertEqual(len(self.recording(run).calls("cudaMemset")), 4)
