"""Where LD_PRELOAD cannot work, `tracecp run` says why in one line, and still runs the program."""

import os
import shutil

from tests.support.paths import BUILD
from tests.support.tracing import TestCase, capture

NO_CUDA = "no process used CUDA"


class Obstacles(TestCase):
    def program(self, *compiler):
        source = self.scratch() / "program.c"
        source.write_text('#include <stdio.h>\nint main(void) { puts("ran"); return 3; }\n')
        if (
            not shutil.which(compiler[0])
            or capture([*compiler, source, "-o", source.with_suffix("")]).returncode
        ):
            self.skipTest(f"'{' '.join(compiler)}' does not work here")
        return source.with_suffix("")

    def assert_says(self, command, words, **variables):
        run = [BUILD / "tracecp", "run", "-o", self.scratch(), "--", *command]
        done = capture(run, env={**os.environ, **variables})
        self.assertEqual((done.returncode, done.stdout), (3, "ran\n"), done.stderr)
        (line,) = done.stderr.splitlines()
        self.assertIn(words, line)

    def test_static(self):
        for flag in "-static", "-static-pie":
            program = self.program("cc", flag)
            self.assert_says([program], f"{program} is statically linked")

    def test_musl(self):
        self.assert_says([self.program("musl-gcc")], "uses musl")

    def test_interpreter_of_a_script_on_the_path(self):
        program = self.program("cc", "-static")
        script = program.with_name("script")
        script.write_text(f"#! {program} -x\n")
        script.chmod(0o755)
        self.assert_says(["script"], f"{program} is static", PATH=f"/none:{script.parent}")

    def test_setuid_matters_only_if_it_changes_the_user(self):
        program = self.program("cc")
        program.chmod(0o4755)
        self.assert_says([program], NO_CUDA)
        with open("/proc/self/status") as status:
            is_ignored = (
                "NoNewPrivs:\t1" in status.read() or os.statvfs(program).f_flag & os.ST_NOSUID
            )
        if os.getuid() != 0 or is_ignored:
            self.skipTest("a setuid program of another user cannot be made here")
        os.chown(program, 65534, -1)
        program.chmod(0o4755)
        self.assert_says([program], "is setuid")

    def test_the_loader_run_by_hand_is_not_static(self):
        program = self.program("cc")
        loader = capture(["ldd", program]).stdout.split()[-2]
        self.assert_says([loader, program], NO_CUDA)
