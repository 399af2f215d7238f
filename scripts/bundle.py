"""Copies the libraries that tracecp uses, all but libc's, into one folder, with their licences.

The copies get private sonames. The loader reuses a library by its soname, so under the usual
ones our libz or libelf would stand in for the traced program's own.
"""

from __future__ import annotations

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

DEPS = Path(__file__).resolve().parents[1] / ".deps"
# Opened by file name when they are needed, so no binary lists them.
OPENED_LATE = ["libunwind.so.8", "libdw.so.1"]
# glibc, and libgcc_s, which glibc itself loads.
SYSTEM = re.compile(r"(lib(c|m|dl|rt|pthread|gcc_s)\.so|ld-linux)")
CXX_RUNTIME = "libstdc++.so.6"
COMPILER = shlex.split(os.environ.get("CC", "cc"))


@dataclass
class Origin:
    package: str
    version: str
    copyright: Path


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def needed_by(binary: Path) -> list[str]:
    names = output_of("patchelf", "--print-needed", binary).split()
    return [name for name in names if not SYSTEM.match(name)]


def locate(soname: str) -> Path:
    path = Path(output_of(*COMPILER, f"-print-file-name={soname}"))
    if not path.is_absolute():
        sys.exit(f"tracecp: cannot bundle {soname}: it is not installed; 'make deps' gets it")
    return path.resolve()


def origin_of(library: Path) -> Origin | None:
    if library.is_relative_to(DEPS.resolve()):
        for listing in DEPS.glob("contents/*"):
            if f"/{library.name}\n" in listing.read_text():
                package, version = listing.name.split("_", 1)
                return Origin(package, version, DEPS / "root/usr/share/doc" / package / "copyright")
    try:
        # The package may list it under /lib or under /usr/lib.
        owner = output_of("dpkg-query", "-S", f"*/lib/{library.parent.name}/{library.name}")
        name = owner.split(": ")[0]
        version = output_of("dpkg-query", "-W", "-f", "${Version}", name)
    except (OSError, subprocess.CalledProcessError):
        return None
    package = name.split(":")[0]
    return Origin(package, version, Path("/usr/share/doc", package, "copyright"))


def copy_licence(soname: str, origin: Origin, folder: Path) -> None:
    text = origin.copyright.read_text(errors="replace")
    change = "unchanged but for its soname and search path"
    if soname == CXX_RUNTIME:
        change = "cut down to the parts that are used"
    heading = (
        f"{soname} is from the package {origin.package} {origin.version} of the system that built\n"
        f"this copy, {change}. The source is that package's.\n\n"
    )
    (folder / f"{origin.package}.txt").write_text(heading + text)
    for cited in set(re.findall(r"/usr/share/common-licenses/[\w.-]*\w", text)):
        if Path(cited).exists():
            shutil.copyfile(cited, folder / Path(cited).name)


def private_name(soname: str) -> str:
    return "libtracecp-" + soname.removeprefix("lib")


def use_private_names(binary: Path, bundled: set[str]) -> None:
    for soname in bundled.intersection(needed_by(binary)):
        output_of("patchelf", "--replace-needed", soname, private_name(soname), binary)


def link_cxx_runtime(target: Path, users: list[Path]) -> None:
    """Only the parts that are used, since the whole library needs a newer glibc than they do."""
    imports = output_of("nm", "--dynamic", "--undefined-only", "--with-symbol-versions", *users)
    used = sorted(set(re.findall(r"(\w+)@((?:GLIBCXX|CXXABI)_\S+)", imports)))
    names_in: dict[str, str] = {}
    for name, version in used:
        names_in[version] = names_in.get(version, "") + f"{name}; "
    with tempfile.NamedTemporaryFile("w") as script:
        for version, names in names_in.items():
            script.write(f"{version} {{ global: {names} local: *; }};\n")
        script.flush()
        flags = [f"-Wl,--gc-sections,-z,defs,--version-script={script.name}", "-shared-libgcc"]
        flags += [f"-Wl,--require-defined={name}" for name, _ in used]
        output_of(*COMPILER, "-shared", "-s", *flags, locate("libstdc++.a"), "-o", target)


def bundle(command: Path, folder: Path) -> None:
    licences = folder / "licenses"
    licences.mkdir(parents=True, exist_ok=True)
    copies: dict[str, Path] = {}
    wanted = [*OPENED_LATE, *needed_by(command)]
    while wanted:
        if (soname := wanted.pop()) in copies:
            continue
        library = locate(soname)
        origin = origin_of(library)
        if not origin or not origin.copyright.exists():
            print(f"tracecp: {soname} is not bundled: its licence was not found", file=sys.stderr)
            continue
        copy_licence(soname, origin, licences)
        copies[soname] = folder / (soname if soname in OPENED_LATE else private_name(soname))
        copies[soname].unlink(missing_ok=True)
        shutil.copyfile(library, copies[soname])
        wanted += needed_by(library)

    if runtime := copies.get(CXX_RUNTIME):
        link_cxx_runtime(runtime, [command, *(copy for copy in copies.values() if copy != runtime)])
    for soname, copy in copies.items():
        use_private_names(copy, set(copies))
        output_of("patchelf", "--set-soname", private_name(soname), copy)
        output_of("patchelf", "--set-rpath", "$ORIGIN", copy)
    use_private_names(command, set(copies))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", type=Path, help="the tracecp binary, which is edited in place")
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    try:
        bundle(options.command, options.folder)
    except subprocess.CalledProcessError as error:
        sys.exit(f"tracecp: {shlex.join(map(str, error.cmd))}: {error.stderr.strip()}")


if __name__ == "__main__":
    main()
