"""`tracecp run` stands in for its program: the same streams, signals and status."""

import json
import os
import pty
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from tests.support.paths import LIBRARY, TRACECP
from tests.support.tracing import TestCase, capture

PRINT_ENVIRONMENT = [sys.executable, "-c", "import json, os; print(json.dumps(dict(os.environ)))"]
# Says when it is ready, then names each signal that it gets, until SIGTERM.
SIGNAL_ECHO = """
import signal, sys
wanted = {signal.SIGINT, signal.SIGHUP, signal.SIGUSR1, signal.SIGTERM}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
if sys.argv[1:]:
    import os
    os.setpgid(0, 0)
print("ready", flush=True)
while (number := signal.sigwait(wanted)) != signal.SIGTERM:
    print(number.name, flush=True)
sys.exit(42)
"""


def copy_command(folder):
    """With the libraries that it has beside it, if it was built from unpacked packages."""
    if (TRACECP.parent / "deps").exists():
        (folder / "deps").symlink_to(TRACECP.parent / "deps")
    return shutil.copy(TRACECP, folder)


class RunCase(TestCase):
    def setUp(self):
        self.folder = self.scratch().resolve()

    def run_program(self, *arguments, command=TRACECP, env=None, **options):
        variables = {**os.environ, **(env or {})}
        return capture([command, "run", *arguments], cwd=self.folder, env=variables, **options)

    def environment(self, *flags, **options):
        done = self.run_program(*flags, "--", *PRINT_ENVIRONMENT, **options)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertNotIn("ld.so", done.stderr)
        return json.loads(done.stdout)

    def assert_refused(self, done, *words):
        self.assertEqual((done.returncode, done.stdout), (2, ""))
        self.assertEqual(len(done.stderr.splitlines()), 1, done.stderr)
        for word in words:
            self.assertIn(word, done.stderr)
        self.assertEqual(list(self.folder.iterdir()), [])


class Transparency(RunCase):
    def test_streams_and_arguments_are_the_programs(self):
        script = 'cat; printf "[%s]" "$@"; echo oops >&2'
        done = self.run_program("sh", "-c", script, "sh", "--quiet", "a b", "", input="in")
        self.assertEqual(done.stdout, "in[--quiet][a b][]")
        self.assertTrue(done.stderr.startswith("oops\n"), done.stderr)

    def test_status_is_the_programs(self):
        for status in 0, 1, 2, 127, 255:
            self.assertEqual(self.run_program("sh", "-c", f"exit {status}").returncode, status)

    def test_death_by_a_signal_is_passed_on(self):
        for number in signal.SIGTERM, signal.SIGKILL, signal.SIGSEGV:
            done = self.run_program("sh", "-c", f"ulimit -c 0; kill -{number:d} $$")
            self.assertEqual(done.returncode, -number)

    def test_ignored_and_blocked_signals_are_inherited(self):
        def set_up_signals():
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR2})

        script = (
            "import signal as s; print(s.getsignal(s.SIGHUP), s.getsignal(s.SIGCHLD),"
            "s.pthread_sigmask(s.SIG_BLOCK, [])); raise SystemExit(5)"
        )
        bare = capture([sys.executable, "-c", script], preexec_fn=set_up_signals)
        done = self.run_program(sys.executable, "-c", script, preexec_fn=set_up_signals)
        self.assertIn("SIGUSR2", bare.stdout)
        self.assertEqual((done.returncode, done.stdout), (5, bare.stdout))

    def test_no_cuda_is_said_and_leaves_nothing(self):
        done = self.run_program("-o", "new/deep", "--", "true")
        self.assertIn("no process used CUDA", done.stderr)
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_an_output_folder_that_was_there_stays(self):
        (self.folder / "mine").mkdir()
        self.run_program("-o", "mine", "true")
        self.assertEqual(list(self.folder.rglob("*")), [self.folder / "mine"])

    def test_unwritable_output_costs_one_line_and_the_program_runs(self):
        (self.folder / "file").touch()
        done = self.run_program("-o", "file/out", "sh", "-c", "echo ran; exit 3")
        self.assertEqual((done.returncode, done.stdout), (3, "ran\n"))
        self.assertRegex(done.stderr, r"\Atracecp: cannot write to file/out: Not a directory.*\n\Z")


class Signals(RunCase):
    def start(self, *arguments, **options):
        command = [TRACECP, "run", sys.executable, "-c", SIGNAL_ECHO, *arguments]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, **options}
        process = subprocess.Popen(command, cwd=self.folder, text=True, **options)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        self.assertEqual(process.stdout.readline(), "ready\n")
        return process

    def test_signals_are_forwarded(self):
        process = self.start()
        for number in signal.SIGUSR1, signal.SIGINT, signal.SIGHUP:
            process.send_signal(number)
            self.assertEqual(process.stdout.readline(), f"{number.name}\n")
        process.terminate()
        self.assertEqual(process.wait(), 42)

    def test_the_program_does_not_outlive_a_killed_command(self):
        process = self.start()
        process.kill()
        self.assertEqual(process.stdout.read(), "")

    def test_ctrl_c_is_not_sent_a_second_time(self):
        """The program leaves the terminal's group, so any SIGINT that it gets came through us."""
        keyboard, terminal = pty.openpty()
        self.addCleanup(os.close, keyboard)
        self.addCleanup(os.close, terminal)
        name = os.ttyname(terminal)
        process = self.start(
            "own-group", start_new_session=True, preexec_fn=lambda: os.open(name, os.O_RDWR)
        )
        os.write(keyboard, b"\x03x\n")
        self.assertEqual(os.read(terminal, 2), b"x\n")
        process.terminate()
        self.assertEqual((process.stdout.read(), process.wait()), ("", 42))


class Environment(RunCase):
    def test_the_library_is_preloaded_and_injected(self):
        found = self.environment()
        for name in "LD_PRELOAD", "CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH":
            self.assertEqual(Path(found[name]).name, LIBRARY.name)
        self.assertEqual(Path(found["TRACECP_OUTPUT"]).parent, self.folder / "tracecp-out")
        self.assertEqual(found.get("LD_LIBRARY_PATH"), os.environ.get("LD_LIBRARY_PATH"))

    def test_the_callers_preloads_come_first_and_ours_only_once(self):
        found = self.environment(env={"LD_PRELOAD": f"libm.so.6 {LIBRARY}:libdl.so.2"})
        names = [Path(entry).name for entry in found["LD_PRELOAD"].split(":")]
        self.assertEqual(names, ["libm.so.6", "libdl.so.2", LIBRARY.name])

    def test_another_tools_injection_is_kept(self):
        found = self.environment(env={"CUDA_INJECTION64_PATH": "/opt/other.so"})
        self.assertEqual(found["CUDA_INJECTION64_PATH"], "/opt/other.so")

    def test_each_option_sets_its_variable(self):
        (self.folder / "cupti.so").touch()
        flags = "-l new --capture all --range step --delay 1.5 --duration=2 --max-size 64M"
        found = self.environment(
            *flags.split(), "--cupti", "./cupti.so", env={"TRACECP_LABEL": "old"}
        )
        expected = {
            "TRACECP_LABEL": "new",
            "TRACECP_CAPTURE": "all",
            "TRACECP_RANGE": "step",
            "TRACECP_DELAY": "1.5",
            "TRACECP_DURATION": "2",
            "TRACECP_MAX_SIZE": "64M",
            "TRACECP_CUPTI": str(self.folder / "cupti.so"),
        }
        self.assertEqual({name: found.get(name) for name in expected}, expected)

    def test_the_library_is_found_wherever_the_files_are(self):
        for home, library in ("plain", "."), ("a b", "../lib"), ("a:b", "."), ("$LIB", "../lib"):
            with self.subTest(home):
                binaries = self.scratch().resolve() / home / "bin"
                binaries.mkdir(parents=True)
                (binaries / library).mkdir(exist_ok=True)
                copy = Path(shutil.copy(LIBRARY, binaries / library)).resolve()
                link = self.scratch() / "link"
                link.symlink_to(copy_command(binaries))
                temporary = self.scratch()
                done = self.run_program(
                    "cat", "/proc/self/maps", command=link, env={"TMPDIR": str(temporary)}
                )
                self.assertIn(str(copy), done.stdout, done.stderr)
                self.assertEqual(list(temporary.iterdir()), [])


class Refusals(RunCase):
    def test_bad_usage(self):
        for arguments, words in [
            ([], ["no program"]),
            (["--"], ["no program"]),
            (["--frobnicate", "true"], ["--frobnicate"]),
            (["--label"], ["--label needs a value"]),
            (["--output=", "true"], ["--output is empty"]),
            (["--capture", "some", "true"], ["--capture some", "profiler"]),
            (["--capture", "profiler", "--range", "step", "true"], ["together"]),
            (["--delay", "soon", "true"], ["--delay soon"]),
            (["--duration", "-1", "true"], ["--duration -1"]),
            (["--max-size", "12Q", "true"], ["--max-size 12Q"]),
            (["--cupti", "/no/such.so", "true"], ["/no/such.so", "No such file"]),
            (["no-such\nprogram"], ["no-such\\x0aprogram", "No such file"]),
            (["/etc/passwd"], ["/etc/passwd", "Permission denied"]),
        ]:
            with self.subTest(arguments):
                self.assert_refused(self.run_program(*arguments), *words)

    def test_a_missing_library_is_named(self):
        alone = self.scratch() / "bin"
        alone.mkdir()
        done = self.run_program("true", command=copy_command(alone))
        self.assert_refused(done, "libtracecp.so", str(alone))
