"""Each way to install gives a tracecp that traces and reports, once the checkout is gone."""

import json
import re
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

from tests.cli.job import RANK, READBACK_LINE, readbacks
from tests.html.traces import two_sites
from tests.support.paths import ROOT
from tests.support.tracing import TestCase, capture, without_make_settings


def must(*command, **options):
    done = capture(command, timeout=800, env=without_make_settings(), **options)
    assert done.returncode == 0, f"{command} failed:\n{done.stdout}{done.stderr}"
    return done.stdout


def make_checkout(checkout):
    """A repository of the working tree, so that what is tested need not be committed."""
    ignored = shutil.ignore_patterns(".git", "build", "dist", ".deps", ".*_cache", "tracecp-out")
    shutil.copytree(ROOT, checkout, ignore=ignored, symlinks=True)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in ["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "Test"]:
        must("git", *arguments, cwd=checkout)
    for unpacked in ".deps/root", ".deps/contents":
        if (ROOT / unpacked).exists():
            shutil.copytree(ROOT / unpacked, checkout / unpacked, symlinks=True)


def pip_install(environment, requirement):
    must(sys.executable, "-m", "venv", "--without-pip", environment)
    must(sys.executable, "-m", "pip", "--python", environment, "install", requirement)


class Installed(TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="tracecp-test-")
        cls.addClassCleanup(folder.cleanup)
        cls.home = home = Path(folder.name).resolve()
        checkout = home / "checkout"
        make_checkout(checkout)

        must("make", "dist", cwd=checkout)
        must("make", "install", f"DESTDIR={home}/stage area", "PREFIX=/opt/t", cwd=checkout)
        must("make", "install", f"PREFIX={home}/removed", "BUNDLE=1", cwd=checkout)
        must("make", "uninstall", f"PREFIX={home}/removed", cwd=checkout)
        shutil.move(checkout / "dist", home)
        (cls.wheel,) = home.glob("dist/*.whl")
        pip_install(home / "from-wheel", cls.wheel)
        pip_install(home / "from-git", f"git+file://{checkout}")
        shutil.rmtree(checkout)

    def assert_traces(self, prefix):
        command = prefix / "bin" / "tracecp"
        run = self.trace(command, "run", RANK, "6", preload=False)
        self.assertEqual(run.status, 0, run.stderr)
        self.assertEqual(readbacks(run.report), [(READBACK_LINE, 6)])
        again = json.loads(must(command, "report", run.output, "--format", "json"))
        self.assertEqual(readbacks(again), [(READBACK_LINE, 6)])

    def test_the_wheel_reads_a_pytorch_trace(self):
        """Which takes the bundled importers, and our part of the C++ runtime."""
        trace = two_sites().write(self.scratch() / "trace.json")
        reports = [
            json.loads(must(self.home / prefix / "bin/tracecp", "report", trace, "--format=json"))
            for prefix in ("from-wheel", "stage area/opt/t")
        ]
        self.assertEqual(len(reports[0]["findings"]), 2)
        self.assertEqual(*reports)

    def test_make_install(self):
        self.assert_traces(self.home / "stage area/opt/t")

    def test_wheel(self):
        self.assert_traces(self.home / "from-wheel")

    def test_git_url(self):
        self.assert_traces(self.home / "from-git")

    def test_moved(self):
        moved = self.scratch() / "moved: here"
        shutil.copytree(self.home / "from-wheel", moved, symlinks=True)
        self.assert_traces(moved)

    def test_uninstall_leaves_no_file(self):
        self.assertEqual([p for p in (self.home / "removed").rglob("*") if not p.is_dir()], [])

    def test_source_archive_holds_the_build(self):
        (archive,) = self.home.glob("dist/*.tar.gz")
        self.assertRegex(must("tar", "-tf", archive), r"(?m)^tracecp-[\d.]+/Makefile$")

    def test_man_page_covers_every_command(self):
        page = (self.home / "from-wheel/share/man/man1/tracecp.1").read_text()
        usage = must(self.home / "from-wheel/bin/tracecp", "--help")
        commands = re.findall(r"(?m)^  tracecp (\w+)", usage)
        self.assertEqual(re.findall(r'\.SS "tracecp (\w+)"', page), commands)
        self.assertIn(r"\-\-max\-size", page)

    def test_wheel_needs_only_glibc(self):
        self.assertRegex(self.wheel.name, r"-py3-none-manylinux_2_\d+_")
        prefix = self.home / "from-wheel"
        for binary in prefix / "bin/tracecp", *prefix.glob("lib/tracecp/*.so*"):
            for name, path in re.findall(r"(\S+) => (\S+)", must("ldd", binary)):
                if not path.startswith(str(prefix)):
                    self.assertRegex(name, r"^lib(c|m|dl|rt|pthread|gcc_s)\.so", binary)

    def test_no_bundled_library_can_stand_in_for_the_programs_own(self):
        libraries = list(self.home.glob("from-wheel/lib/tracecp/*.so*"))
        self.assertLessEqual({"libdw.so.1", "libunwind.so.8"}, {path.name for path in libraries})
        for library in libraries:
            self.assertRegex(must("readelf", "-d", library), r"\(SONAME\).*\[libtracecp-")
        maps = must(
            self.home / "from-wheel/bin/tracecp", "run", "cat", "/proc/self/maps", cwd=self.home
        )
        self.assertIn("/libtracecp.so", maps)
        self.assertNotIn("/lib/tracecp/", maps)

    def test_each_bundled_library_has_its_licence(self):
        with zipfile.ZipFile(self.wheel) as wheel:
            names = [name for name in wheel.namelist() if "/lib/tracecp/" in name]
            notices = b"".join(wheel.read(name) for name in names if name.endswith(".txt"))
        for library in (Path(name).name for name in names if ".so" in name):
            self.assertIn(f"{library.replace('tracecp-', '')} is from".encode(), notices)
        self.assertIn("LGPL-3", [Path(name).name for name in names])
