"""Taking stacks leaves the program as it was."""

import shutil
from pathlib import Path

from tests.stacks.harness import PROGRAMS, StackTest, line_of

AWKWARD = PROGRAMS / "awkward"
PLUGIN = PROGRAMS / "plugin-512.so"


class Harmless(StackTest):
    def run_two_calls(self, *arguments):
        run, dump = self.stacks_of(AWKWARD, *arguments)
        self.assertEqual(run.stdout, "2\n")
        return dump

    def last_frames(self, dump):
        self.assertEqual(dump["stacks"][-1]["user"]["line"], line_of("awkward.c", "sync"))
        return dump["stacks"][-1]["frames"]

    def plugins_in(self, dump):
        frames = [frame for stack in dump["stacks"] for frame in stack["frames"]]
        return [Path(frame["module"]) for frame in frames if frame["function"] == "call_back"]

    def test_exceptions_stay_the_programs_own(self):
        run, dump = self.stacks_of(AWKWARD, "exceptions", PLUGIN)
        self.assertRegex(run.stdout, r"^destroyed\ncaught\ndestroyed\n.*/libgcc_s\.so\.1\n2\n$")
        self.assertIn("unwind", [frame["function"] for frame in self.last_frames(dump)])

    def test_descriptors_that_the_program_reuses_are_not_touched(self):
        dump = self.run_two_calls("reuse_descriptors", self.scratch() / "file")
        self.assertEqual([f["function"] for f in self.last_frames(dump)].count("descend"), 21)

    def test_a_small_thread_stack_is_unwound(self):
        frames = self.last_frames(self.run_two_calls("thread_with_stack", "64"))
        self.assertIn("wait_on_thread", [frame["function"] for frame in frames])

    def test_the_smallest_thread_stack_goes_without(self):
        dump = self.run_two_calls("thread_with_stack", "16")
        self.assertEqual(len(dump["stacks"]), 1)
        self.assert_warns(dump, "too little stack")

    def test_a_fiber_is_unwound(self):
        dump = self.run_two_calls("fiber")
        self.assertEqual(len(dump["stacks"]), 2)
        self.assertNotIn("main", [frame["function"] for frame in self.last_frames(dump)])

    def test_a_deep_stack_keeps_its_inner_frames(self):
        self.assertIn(len(self.last_frames(self.run_two_calls("deep"))), range(100, 129))

    def test_a_library_loaded_in_the_place_of_another_is_told_apart(self):
        folder = self.scratch().resolve()
        copies = [Path(shutil.copy(PLUGIN, folder / name)) for name in ("a.so", "b.so")]
        self.assertEqual(self.plugins_in(self.stacks_of(AWKWARD, "reload", *copies)[1]), copies)

    def test_a_rebuilt_library_in_the_place_of_the_old_is_unwound_by_its_own_tables(self):
        _, dump = self.stacks_of(AWKWARD, "reload", PLUGIN, PROGRAMS / "plugin-768.so")
        old, new = ([frame["function"] for frame in s["frames"]] for s in dump["stacks"][1:])
        self.assertIn("main", old)
        self.assertEqual(new, old)

    def test_a_library_opened_by_a_relative_name_is_found_from_another_directory(self):
        _, dump = self.stacks_of(
            "env", "-C", PROGRAMS, AWKWARD, "change_directory", f"./{PLUGIN.name}"
        )
        self.assertEqual(self.plugins_in(dump), [PLUGIN.resolve()])
