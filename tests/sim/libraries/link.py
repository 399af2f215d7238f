"""Links stand-ins for the cuBLAS and cuDNN that this interpreter's packages use.

usage: link.py OUTPUT_FOLDER LINK_COMMAND...

Frameworks import hundreds of their functions, some of them private, so the list of names comes
from the real files. Those that the sources here lack say so when they are called. Frameworks also
check the versions, which are therefore the real files' too.
"""

import ctypes
import importlib.util
import re
import subprocess
import sys
import tempfile
from pathlib import Path

SONAME = r"lib(?:cublas|cublasLt|cudnn)\.so\.\d+"
VERSIONS = ("cublasLtGetVersion", "cudnnGetVersion", "cudnnGetCudartVersion")


def real_libraries():
    """Those of NVIDIA's wheels, and those that PyTorch finds elsewhere."""
    found = {
        path.name: path
        for folder in reversed(sys.path)
        for path in Path(folder).glob("nvidia/*/lib/*")
        if re.fullmatch(SONAME, path.name)
    }
    torch = importlib.util.find_spec("torch")
    loaded = torch and Path(torch.origin).parent / "lib" / "libtorch_cuda.so"
    if loaded and loaded.exists():
        listing = subprocess.check_output(["ldd", loaded], text=True)
        found.update(re.findall(rf"({SONAME}) => (/.*) \(", listing))
    return found


def functions_of(library):
    listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return re.findall(r" T (\w+)", listing)


def stub(library, function):
    if function in VERSIONS:
        version = getattr(ctypes.CDLL(str(library)), function)()
        return f"unsigned long {function}(void) {{ return {version}; }}\n"
    if function == "cublasGetVersion_v2":
        version = ctypes.c_int()
        ctypes.CDLL(str(library))[function](None, ctypes.byref(version))
        return f"int {function}(void *handle, int *to) {{ *to = {version.value}; return 0; }}\n"
    body = f'return sim_not_simulated("{function}");'
    return f"__attribute__((weak)) int {function}(void) {{ {body} }}\n"


def link(name, library, output, command):
    functions = functions_of(library)
    with tempfile.TemporaryDirectory() as folder:
        stubs, versions = Path(folder, "stubs.c"), Path(folder, "versions.map")
        stubs.write_text(
            "int sim_not_simulated(const char *name);\n"
            + "".join(stub(library, function) for function in functions)
        )
        versions.write_text(f"{name} {{ global: {'; '.join(functions)}; local: *; }};\n")
        options = [f"-Wl,-soname,{name}", f"-Wl,--version-script={versions}", "-ldl"]
        subprocess.run([*command, stubs, *options, "-o", output / name], check=True)


if __name__ == "__main__":
    for soname, path in real_libraries().items():
        link(soname, path, Path(sys.argv[1]), sys.argv[2:])
