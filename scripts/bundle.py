"""Copies the libraries that tracecp uses, all but libc's, into one folder, with their licences.

The copies get private sonames. The loader reuses a library by its soname, so under the usual
ones our libz or libelf would stand in for the traced program's own.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shlex
import shutil
import struct
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

# Opened by file name when they are needed, so no binary lists them.
OPENED_LATE = ["libunwind.so.8", "libdw.so.1"]
# glibc, and libgcc_s, which glibc itself loads.
SYSTEM = re.compile(r"(lib(c|m|dl|rt|pthread|gcc_s)\.so|ld-linux)")
CXX_RUNTIME = "libstdc++.so.6"
CXX_VERSION = r"(?:GLIBCXX|CXXABI)_\S+"
COMPILER = shlex.split(os.environ.get("CC", "cc"))


@dataclass
class Origin:
    package: str
    version: str
    source: str
    licence: str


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


def debian_origin(root: Path, package: str, version: str) -> Origin | None:
    licence = root / "usr/share/doc" / package / "copyright"
    if not licence.exists():
        return None
    return Origin(package, version, "Debian or its kin", licence.read_text(errors="replace"))


def conda_origin(environment: Path, library: Path) -> Origin | None:
    for listing in environment.glob("conda-meta/*.json"):
        package = json.loads(listing.read_text())
        if str(library.relative_to(environment)) in package["files"]:
            texts = [
                *Path(package["link"]["source"]).glob("info/licenses/**/*"),
                *environment.glob(f"share/licenses/{library.name.split('.')[0]}/*"),
            ]
            licence = f"Licence: {package['license']}\n\n" + "\n".join(
                text.read_text(errors="replace") for text in texts if text.is_file()
            )
            return Origin(package["name"], package["version"], "conda-forge", licence)
    return None


def origin_of(library: Path) -> Origin | None:
    for folder in library.parents:
        if library.is_relative_to(folder / "root"):
            for listing in folder.glob("contents/*"):
                if f"/{library.name}\n" in listing.read_text():
                    return debian_origin(folder / "root", *listing.name.split("_", 1))
        if origin := conda_origin(folder, library):
            return origin
    try:
        # The package may list it under /lib or under /usr/lib.
        owner = output_of("dpkg-query", "-S", f"*/lib/{library.parent.name}/{library.name}")
        name = owner.split(": ")[0]
        version = output_of("dpkg-query", "-W", "-f", "${Version}", name)
    except (OSError, subprocess.CalledProcessError):
        return None
    return debian_origin(Path("/"), name.split(":")[0], version)


def copy_licence(soname: str, origin: Origin, folder: Path) -> None:
    text = origin.licence
    change = "unchanged but for its soname and search path"
    if soname == CXX_RUNTIME:
        change = "cut down to the parts that are used"
    heading = (
        f"{soname} is from the package {origin.package} {origin.version} of {origin.source},\n"
        f"{change}. The source is that package's.\n\n"
    )
    (folder / f"{origin.package}.txt").write_text(heading + text)
    for name in set(re.findall(r"(?:(?<=common-licenses/)[\w.-]*\w|L?GPL-\d)", text)):
        if (cited := Path("/usr/share/common-licenses", name)).exists():
            shutil.copyfile(cited, folder / name)


def private_name(soname: str) -> str:
    return "libtracecp-" + soname.removeprefix("lib")


def use_private_names(binary: Path, bundled: set[str]) -> None:
    for soname in bundled.intersection(needed_by(binary)):
        output_of("patchelf", "--replace-needed", soname, private_name(soname), binary)


def elf_hash(name: bytes) -> int:
    value = 0
    for byte in name:
        value = (value << 4) + byte
        value = (value ^ (value >> 24 & 0xF0)) & 0x0FFFFFFF
    return value


def use_private_versions(binary: Path) -> None:
    """Puts the C++ runtime's versions in lower case, as link_cxx_runtime() defines them.

    Under their usual names, auditwheel takes them for a need of the system's runtime.
    """
    needs = output_of("readelf", "--version-info", binary).partition(".gnu.version_r")[2]
    data = bytearray(binary.read_bytes())
    for place, version in re.findall(rf"(\w+): +Name: ({CXX_VERSION})", needs):
        name = version.encode()
        entry = int(re.findall(r"Offset: (\w+)", needs)[0], 16) + int(place, 16)
        struct.pack_into("=I", data, entry, elf_hash(name.lower()))
        data = data.replace(name + b"\0", name.lower() + b"\0")
    binary.write_bytes(data)


def link_cxx_runtime(target: Path, users: list[Path]) -> None:
    """Only the parts that are used, since the whole library needs a newer glibc than they do."""
    imports = output_of("nm", "--dynamic", "--undefined-only", "--with-symbol-versions", *users)
    used = sorted(set(re.findall(rf"(\w+)@({CXX_VERSION})", imports)))
    names_in: dict[str, str] = {}
    for name, version in used:
        names_in[version] = names_in.get(version, "") + f"{name}; "
    with tempfile.NamedTemporaryFile("w") as script:
        for version, names in names_in.items():
            script.write(f"{version.lower()} {{ global: {names} local: *; }};\n")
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
        if not origin:
            print(f"tracecp: {soname} is not bundled: its licence was not found", file=sys.stderr)
            continue
        copy_licence(soname, origin, licences)
        copies[soname] = folder / (soname if soname in OPENED_LATE else private_name(soname))
        copies[soname].unlink(missing_ok=True)
        shutil.copyfile(library, copies[soname])
        wanted += needed_by(library)

    if runtime := copies.get(CXX_RUNTIME):
        users = [command, *(copy for copy in copies.values() if copy != runtime)]
        link_cxx_runtime(runtime, users)
        for user in users:
            use_private_versions(user)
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
