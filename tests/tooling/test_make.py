"""What make says on a machine that lacks something. Nothing here builds or fetches."""

import os
import shutil

from tests.support.paths import ROOT
from tests.support.tracing import TestCase, capture, without_make_settings


class Make(TestCase):
    def make(self, *arguments, **variables):
        command = ["make", f"BUILD={self.scratch()}", *arguments]
        return capture(command, cwd=ROOT, env={**without_make_settings(), **variables})

    def test_without_a_toolkit_the_product_is_still_built(self):
        plan = self.make("--dry-run", "NVCC=/no/nvcc", "V=1")
        self.assertEqual(plan.returncode, 0, plan.stderr)
        self.assertIn("/libtracecp.so", plan.stdout)
        self.assertIn("cli/main.c", plan.stdout)
        self.assertNotIn("/no/nvcc", plan.stdout)

    def test_without_a_toolkit_the_demo_says_what_to_install(self):
        done = self.make("demo", "NVCC=/no/nvcc")
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("cuda-toolkit", done.stderr)

    def toolkit(self, folder, *files):
        for name in files:
            (folder / name).parent.mkdir(parents=True)
            (folder / name).touch(mode=0o755)
        return folder

    def test_a_whole_toolkit_comes_first_and_else_the_fetched_one(self):
        home = self.scratch()
        whole = self.toolkit(home / "whole", "bin/nvcc", "include/cuda_runtime_api.h")
        runtime = self.toolkit(home / "runtime", "include/cuda_runtime_api.h")
        script = self.toolkit(home / "script", "bin/nvcc")
        variables = {"CUDA_HOME": str(runtime), "CUDA_PATH": ""}
        variables["PATH"] = f"{script}/bin:{os.environ['PATH']}"
        for system, chosen in (whole, whole), (home, ROOT / ".deps/toolkit"):
            show = ["--eval=show: ; @echo $(CUDA_HOME)", "show", f"SYSTEM_TOOLKIT={system}"]
            self.assertEqual(self.make(*show, **variables).stdout, f"{chosen}\n")

    def test_without_a_gpu_test_gpu_refuses(self):
        done = self.make("test-gpu", CUDA_VISIBLE_DEVICES="")
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("no NVIDIA GPU", done.stderr)
        self.assertEqual(done.stdout, "")

    def test_another_compilers_warnings_are_errors_only_if_strict(self):
        lenient = self.make("--dry-run", "product", "CC=true")
        self.assertIn("-Wconversion", lenient.stdout)
        self.assertNotIn("-Werror", lenient.stdout)
        self.assertIn("-Werror", self.make("--dry-run", "product", "CC=true", "STRICT=1").stdout)

    def test_an_unknown_benchmark_gets_the_list(self):
        done = self.make("bench", "BENCH=nothing")
        self.assertNotEqual(done.returncode, 0)
        self.assertRegex(done.stderr, r"no benchmark 'nothing'; there are: .*\bgains\b")

    def test_the_loaders_cache_is_updated_only_for_a_folder_that_it_covers(self):
        home = self.scratch()
        ldconfig = home / "ldconfig"
        ldconfig.write_text(f'[ $# = 0 ] && echo updated || echo "{home}/system/lib: (from x:1)"')
        for name in "system", "private":
            (home / name).mkdir()
        for where, said in [
            ([f"PREFIX={home}/system/"], "updated\n"),
            ([f"PREFIX={home}/private"], ""),
            ([f"DESTDIR={home}", "PREFIX=/system"], ""),
        ]:
            done = self.make("uninstall", f"LDCONFIG=sh {ldconfig}", *where)
            self.assertEqual((done.returncode, done.stdout), (0, said), done.stderr)

    def test_missing_packages_are_named(self):
        scripts = self.scratch() / "scripts"
        scripts.mkdir()
        (scripts / "packages.txt").write_text(
            "a present header stdio.h\n"
            "a libnone-dev header none.h\n"
            "a libnone1 library libnone.so.1\n"
            "a none-tool program none-tool\n"
            "b unasked header none.h\n"
        )
        done = capture([shutil.copy(ROOT / "scripts/deps.sh", scripts), "check", "a"])
        self.assertEqual(done.returncode, 1)
        self.assertIn("missing: libnone-dev libnone1 none-tool\n", done.stderr)
