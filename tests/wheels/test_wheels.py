"""Each manylinux wheel, installed outside the checkout, traces a program on glibc 2.28.

The one for aarch64 does so on an emulated machine, whose kernel has pages of 64 KiB. Emulation has
the host's memory ordering, so it cannot show a missing barrier.
"""

import json
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from tests.cli.job import READBACK_LINE, readbacks
from tests.html.traces import two_sites
from tests.sampling.harness import NATIVE_CAUSES, line_in
from tests.support.paths import BUILD, ROOT
from tests.support.tracing import TestCase, capture

SYSROOTS = ROOT / ".deps" / "wheels"
CHOSEN = os.environ.get("TRACECP_TEST_ARCHITECTURES", "").split()


class Wheel:
    """What both must do. `launch` runs a program on glibc 2.28, not on this system's."""

    @classmethod
    def setUpClass(cls):
        if cls.machine not in CHOSEN or platform.machine() != "x86_64":
            raise unittest.SkipTest("'make test-wheels' runs these, on x86-64")
        folder = tempfile.TemporaryDirectory(prefix="tracecp-test-")
        cls.addClassCleanup(folder.cleanup)
        cls.home = Path(folder.name).resolve()
        cls.prefix = cls.home / "installed"
        capture([sys.executable, "-m", "venv", "--without-pip", cls.prefix])
        pip = [sys.executable, "-m", "pip", "--python", cls.prefix]
        (wheel,) = ROOT.glob(f"dist/tracecp-*-manylinux_2_28_{cls.machine}.whl")
        done = capture(
            [*pip, "install", "--no-index", wheel],
            env={**os.environ, "_PYTHON_HOST_PLATFORM": f"linux-{cls.machine}"},
        )
        assert done.returncode == 0, done.stderr

        cls.root = cls.home / "root"
        libraries = cls.root / "lib64"
        tools = SYSROOTS / "tools"
        glibc = tools / f"{cls.machine}-conda-linux-gnu/sysroot/lib64"
        libraries.mkdir(parents=True)
        for pattern in "ld-linux*", "lib[cm].so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1":
            for library in glibc.glob(pattern):
                shutil.copy(library, libraries)
        shutil.copy(SYSROOTS / cls.machine / "lib/libgcc_s.so.1", libraries)
        (cls.root / "lib").symlink_to("lib64")
        shutil.copytree(BUILD / cls.machine / "sim", cls.home / "sim")
        for program in "rank", "causes":
            shutil.copy(BUILD / cls.machine / "tests/wheels" / program, cls.home)

    def must(self, *command, **variables):
        done = self.launch(command, {"LD_LIBRARY_PATH": self.home / "sim", **variables})
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def report(self, trace):
        return json.loads(self.must(self.prefix / "bin/tracecp", "report", trace, "--format=json"))

    def run_traced(self, program, *arguments):
        output = Path(tempfile.mkdtemp(dir=self.home))
        command = [self.prefix / "bin/tracecp", "run", "-o", output, "--", self.home / program]
        self.must(*command, *arguments)
        (report,) = output.glob("*/*/report.json")
        return json.loads(report.read_text())

    def test_glibc_is_2_28(self):
        self.assertIn("version 2.28", self.must(self.root / "lib64/libc.so.6"))

    def test_preloading(self):
        output = Path(tempfile.mkdtemp(dir=self.home))
        library = self.prefix / "lib/libtracecp.so"
        self.must(self.home / "rank", "3000", LD_PRELOAD=library, TRACECP_OUTPUT=output)
        (at_exit,) = output.glob("*/report.json")
        for report in json.loads(at_exit.read_text()), self.report(at_exit.parent):
            self.assertEqual(
                (report["evidence"], report["complete"]), ("simulated", True), report["warnings"]
            )
            self.assertEqual(readbacks(report), [(READBACK_LINE, 3000)], report["warnings"])

    def test_run(self):
        self.assertEqual(readbacks(self.run_traced("rank", "6")), [(READBACK_LINE, 6)])

    def test_host_time_has_its_lines(self):
        causes = "computing", "sleeping", "locking"
        report = self.run_traced("causes", "3", "300", *causes)
        if any("perf_event_open failed" in warning for warning in report["warnings"]):
            self.skipTest("perf_event_open is not allowed here")
        seen = {(site["line"], site["activity"]) for site in report["host_sites"]}
        for cause in causes:
            self.assertIn((line_in("causes.cc", cause), NATIVE_CAUSES[cause][0]), seen)

    def test_reading_a_pytorch_trace(self):
        trace = two_sites().write(self.home / "trace.json")
        self.assertEqual(len(self.report(trace)["findings"]), 2)

    def test_completion_and_the_man_page_come_along(self):
        shared = [path.name for path in (self.prefix / "share").rglob("*") if path.is_file()]
        self.assertEqual(sorted(shared), ["_tracecp", "tracecp", "tracecp.1"])


class X86(Wheel, TestCase):
    machine = "x86_64"

    def launch(self, command, variables):
        mounts = ["--bind", self.root, "/", "--bind", self.home, self.home]
        mounts += ["--ro-bind", "/proc", "/proc", "--dev", "/dev"]
        settings = [word for pair in variables.items() for word in ("--setenv", *pair)]
        return capture(["bwrap", *mounts, "--clearenv", *settings, *command], 600, cwd=self.home)


class Arm(Wheel, TestCase):
    machine = "aarch64"

    def launch(self, command, variables):
        """Boots a machine for this one command, with our folders as its file systems.

        Only with cache=loose does 9p show a read what a mapping holds, as other file systems do.
        """
        settings = [f"{name}={value}" for name, value in variables.items()]
        home = shlex.quote(str(self.home))
        shutil.copy(SYSROOTS / "aarch64/root/bin/busybox", self.root)
        (self.root / "dev").mkdir(exist_ok=True)
        (self.root / "init").write_text(f"""
            /busybox mkdir -p /proc {home}
            /busybox mount -t proc proc /proc
            /busybox mount -t 9p -o trans=virtio,cache=loose home {home}
            cd {home}
            /busybox env {shlex.join(map(str, [*settings, *command]))} >/stdout 2>/stderr
            echo $? >/status
            /busybox sync
            /busybox poweroff -f
        """)
        (self.root / "status").unlink(missing_ok=True)

        qemu = "qemu-system-aarch64 -M virt -cpu neoverse-n1 -smp 2 -m 2G -nographic -nic none"
        boot = "rootfstype=9p rootflags=trans=virtio rw panic=-1 init=/busybox -- sh /init"
        options = ["-no-reboot", "-kernel", SYSROOTS / "linux-aarch64", "-append"]
        options += [f"console=ttyAMA0 root=/dev/root {boot}"]
        for name, tag, folder in ("root", "/dev/root", self.root), ("home", "home", self.home):
            options += ["-fsdev", f"local,id={name},path={folder},security_model=none"]
            options += ["-device", f"virtio-9p-device,fsdev={name},mount_tag={tag}"]
        console = capture([*qemu.split(), *options], 600, stdin=subprocess.DEVNULL)
        self.assertTrue((self.root / "status").exists(), console.stdout + console.stderr)
        status, *output = (
            (self.root / name).read_text() for name in ("status", "stdout", "stderr")
        )
        return subprocess.CompletedProcess(command, int(status), *output)

    def test_a_page_is_64_kib(self):
        maps = self.must("/busybox", "cat", "/proc/self/maps").splitlines()
        ranges = [[int(end, 16) for end in line.split()[0].split("-")] for line in maps]
        self.assertEqual(min(end - start for start, end in ranges), 64 << 10)

    def test_a_snapshot_of_a_flight_recorder_that_has_dropped_some(self):
        script = """
            "$0" run -q --keep 3600 --max-size 1M -o live -- ./rank 2000000000 &
            for try in $(seq 40); do
                sleep 5; rm -rf copy
                "$0" snapshot live -q -o copy && grep -qr only_latest_kept copy && break
            done
            kill -KILL $!
        """
        self.must("/busybox", "sh", "-c", script, self.prefix / "bin/tracecp")
        for folder in "copy", "live":
            report = self.report(self.home / folder)
            self.assertIn("only_latest_kept", [notice["code"] for notice in report["notices"]])
            self.assertEqual([line for line, _ in readbacks(report)], [READBACK_LINE])
            self.assertGreater(report["counts"]["memsets"], 0)

    def test_unit_tests(self):
        """Under qemu-user, which is faster, and sees the checkout."""
        folders = [SYSROOTS / "aarch64/lib", *SYSROOTS.glob("aarch64/root/**/aarch64-linux-gnu")]
        path = "LD_LIBRARY_PATH=" + ":".join(map(str, folders))
        for source in sorted(ROOT.glob("tests/unit/test_*.c")):
            with self.subTest(source.stem):
                program = BUILD / "aarch64/tests/unit" / source.stem
                done = capture(["qemu-aarch64", "-L", self.root, "-E", path, program], 600)
                self.assertEqual(done.returncode, 0, done.stderr)
