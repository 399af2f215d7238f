#!/usr/bin/env bash
# Gets what packaging/wheel-packages.txt lists, into FOLDER/tools or FOLDER/ARCHITECTURE.
set -euo pipefail
[ $# = 2 ] || { echo "usage: $0 FOLDER tools|x86_64|aarch64" >&2 && exit 2; }
part=$2
home=$(realpath -m "$1/$part")
list=$(dirname "$0")/wheel-packages.txt
mirror=${DEBIAN_MIRROR:-http://deb.debian.org/debian}
keyring=/usr/share/keyrings/debian-archive-keyring.gpg

packages_from() {
    awk -v part="$part" -v source="$1" \
        '$1 == part && $2 == source { for (i = 3; i <= NF; i++) print $i }' "$list"
}

from_conda() {
    local conda
    conda=$(command -v micromamba || command -v mamba || command -v conda) ||
        { echo "tracecp: the wheels need micromamba, mamba or conda" >&2 && exit 1; }
    [ "$part" = tools ] || export CONDA_SUBDIR=linux-${part/x86_64/64}
    CONDA_OVERRIDE_GLIBC=2.28 "$conda" create --quiet --yes --prefix "$home" --override-channels \
        --channel conda-forge "$@"
}

# As scripts/deps.sh unpacks them, so that scripts/bundle.py finds their licences.
from_debian() {
    local apt=$home/apt architecture=${part/aarch64/arm64} archive
    local options=(-qq -o "Dir::State::Lists=$apt/lists" -o "Dir::Cache=$apt"
        -o "Dir::Etc::SourceList=$apt/sources" -o Dir::Etc::SourceParts=/dev/null
        -o Dir::State::Status=/dev/null -o "APT::Architecture=$architecture"
        -o "APT::Architectures=$architecture" -o "APT::Sandbox::User=$(id -un)")
    mkdir -p "$apt/lists/partial" "$home/contents"
    echo "deb [signed-by=$keyring] $mirror bullseye main" >"$apt/sources"
    apt-get "${options[@]}" update
    (cd "$apt" && apt-get "${options[@]}" download "$@")
    for archive in "$apt"/*.deb; do
        dpkg-deb -X "$archive" "$home/root" \
            >"$home/contents/$(dpkg-deb -f "$archive" Package)_$(dpkg-deb -f "$archive" Version)"
    done
    rm -r "$apt"
}

rm -rf "$home"
for source in conda debian; do
    mapfile -t packages < <(packages_from "$source")
    [ ${#packages[@]} = 0 ] || "from_$source" "${packages[@]}"
done
# conda's compilers write the path of their own folder into all that they link.
[ "$part" != tools ] || sed -i -E 's/%\{!static:-rpath [^}]*\}//' "$home"/lib/gcc/*/*/specs
