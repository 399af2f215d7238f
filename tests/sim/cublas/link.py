"""Links stand-ins for the cuBLAS libraries that this interpreter's PyTorch uses.

usage: link.py OUTPUT_FOLDER LINK_COMMAND...

PyTorch and its other libraries import hundreds of their functions, some of them private, so the
list of names comes from the real files. Those that cublas.c lacks say so when they are called.
"""

import importlib.util
import re
import subprocess
import sys
import tempfile
from pathlib import Path


def real_libraries():
    torch = importlib.util.find_spec("torch")
    if not torch:
        return []
    loaded = Path(torch.origin).parent / "lib" / "libtorch_cuda.so"
    if not loaded.exists():
        return []
    listing = subprocess.run(["ldd", loaded], capture_output=True, text=True, check=True).stdout
    return re.findall(r"(libcublas(?:Lt)?\.so\.\d+) => (/.*) \(", listing)


def functions_of(library):
    listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return re.findall(r" T (\w+)", listing)


def link(name, functions, output, command):
    with tempfile.TemporaryDirectory() as folder:
        stubs, versions = Path(folder, "stubs.c"), Path(folder, "versions.map")
        stubs.write_text(
            "int sim_not_simulated(const char *name);\n"
            + "".join(
                f'__attribute__((weak)) int {f}(void) {{ return sim_not_simulated("{f}"); }}\n'
                for f in functions
            )
        )
        versions.write_text(f"{name} {{ global: {'; '.join(functions)}; local: *; }};\n")
        options = [f"-Wl,-soname,{name}", f"-Wl,--version-script={versions}", "-ldl"]
        subprocess.run([*command, stubs, *options, "-o", output / name], check=True)


if __name__ == "__main__":
    for soname, path in real_libraries():
        link(soname, functions_of(path), Path(sys.argv[1]), sys.argv[2:])
