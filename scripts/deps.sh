#!/usr/bin/env bash
# Finds, and on Debian and Ubuntu fetches, the packages that scripts/packages.txt lists.
#
#   deps.sh check GROUP...    names what is missing, and fails if anything is
#   deps.sh fetch GROUP...    installs it with apt as root or with sudo, and otherwise unpacks it
#   deps.sh unpack GROUP...   unpacks it under .deps/, and never touches the system
#   deps.sh install GROUP...  installs it with apt, for programs that do not work unpacked
set -euo pipefail
cd "$(dirname "$0")/.."
deps=$PWD/.deps
python=${PYTHON:-python3}
read -ra cc <<<"${CC:-cc}"

fail() {
    printf 'tracecp: %s\n' "$@" >&2
    exit 1
}

# Makes what was unpacked visible to this script and, through paths.mk, to make.
use_unpacked() {
    [ -d "$deps/root" ] || [ -d "$deps/bin" ] || return 0
    local root=$deps/root arch variable folders
    arch=$("${cc[@]}" -print-multiarch)
    while read -r variable folders; do
        export "$variable=$folders${!variable:+:${!variable}}"
        echo "export $variable := $folders\$(if \$($variable),:\$($variable))"
    done >"$deps/paths.mk.$$" <<END
PATH $deps/bin:$root/usr/bin
C_INCLUDE_PATH $root/usr/include:$root/usr/include/$arch
CPLUS_INCLUDE_PATH $root/usr/include:$root/usr/include/$arch
LIBRARY_PATH $root/usr/lib/$arch:$root/lib/$arch
LD_LIBRARY_PATH $root/usr/lib/$arch:$root/lib/$arch
PYTHONPATH $root/usr/lib/python3/dist-packages
END
    # Before version 4.4, make does not pass exported variables to the probes in its makefiles.
    echo "override CPPFLAGS += -isystem .deps/root/usr/include" >>"$deps/paths.mk.$$"
    mv "$deps/paths.mk.$$" "$deps/paths.mk"
}

is_present() {
    case $1 in
    program) command -v "${2/#cc/${cc[0]}}" ;;
    header) printf '#if !__has_include(<%s>)\n#error\n#endif\n' "$2" | "${cc[@]}" -E -x c - ;;
    library) [ -e "$("${cc[@]}" -print-file-name="$2")" ] ;;
    module) "$python" -c "import $2" ;;
    esac >/dev/null 2>&1
}

# Sets `missing` to the packages of these groups that are not there.
find_missing() {
    local group package kind name
    missing=()
    while read -r group package kind name; do
        if [[ " $* " == *" $group "* ]] && ! is_present "$kind" "$name"; then
            missing+=("$package")
        fi
    done <scripts/packages.txt
}

may_sudo() {
    command -v sudo >/dev/null || return 1
    sudo -n true 2>/dev/null && return
    [ -t 0 ] && id -nG | grep -qwE 'sudo|admin' && sudo -v
}

# Runs a command, and shows its output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        echo "$output" >&2
        return 1
    }
}

# Arguments go before apt-get: nothing, or sudo.
install_with_apt() {
    echo "Installing ${missing[*]}"
    # A third party's broken source need not stop us.
    quietly "$@" apt-get update || true
    quietly "$@" env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        "${missing[@]}"
}

# A package's links are absolute, or lead to files of a package that the system already has.
repair_links() {
    local link target
    while IFS= read -r -d '' link; do
        target=$(readlink "$link")
        if [[ $target != /* ]]; then
            [ -e "$link" ] && continue
            target=$(realpath -ms "$(dirname "${link#"$deps/root"}")/$target")
        fi
        if [ -e "$deps/root$target" ]; then
            ln -sfnr "$deps/root$target" "$link"
        elif [ -e "$target" ]; then
            ln -sfn "$target" "$link"
        fi
    done < <(find "$deps/root" -type l -print0)
}

unpack() {
    local apt=$deps/apt archive package
    local options=(-o "Dir::State::Lists=$apt/lists" -o "Dir::Cache=$apt/cache"
        -o Debug::NoLocking=1 -o "APT::Sandbox::User=$(id -un)")
    if [[ " ${missing[*]} " =~ \ (gcc|g\+\+|libc6-dev)\  ]]; then
        fail "a compiler cannot be unpacked; as root, run: apt-get install build-essential"
    fi
    echo "Unpacking ${missing[*]} under .deps/"
    mkdir -p "$apt/lists/partial" "$apt/cache/archives/partial" "$deps/root" "$deps/contents"
    quietly apt-get "${options[@]}" update || true
    quietly apt-get "${options[@]}" install -y --download-only --no-install-recommends \
        "${missing[@]}"
    for archive in "$apt"/cache/archives/*.deb; do
        [ -e "$archive" ] || continue
        package=$(dpkg-deb -f "$archive" Package)
        # A newer copy of an installed package, libc above all, must not shadow the system's.
        if [[ $(dpkg-query -W -f '${db:Status-Abbrev}' "$package" 2>/dev/null) != ii* ]]; then
            dpkg-deb -X "$archive" "$deps/root" \
                >"$deps/contents/${package}_$(dpkg-deb -f "$archive" Version)"
        fi
        rm "$archive"
    done
    repair_links
    use_unpacked
}

# Debian has no ruff, and each release of either tool has other opinions.
fetch_python_linters() {
    local tool version wanted=()
    while IFS='=' read -r tool _ version; do
        [[ $("$tool" --version 2>/dev/null) == "$tool $version"* ]] || wanted+=("$tool==$version")
    done <scripts/lint-requirements.txt
    [ ${#wanted[@]} -gt 0 ] || return 0
    fetch python pip
    echo "Unpacking ${wanted[*]} under .deps/"
    quietly "$python" -m pip install --upgrade --target "$deps/python" "${wanted[@]}"
    mkdir -p "$deps/bin"
    for tool in "${wanted[@]%%=*}"; do
        printf '#!/usr/bin/env bash\nPYTHONPATH=%q exec %q "$@"\n' "$deps/python" \
            "$deps/python/bin/$tool" >"$deps/bin/$tool"
        chmod +x "$deps/bin/$tool"
    done
    use_unpacked
}

fetch() {
    find_missing "$@"
    [ ${#missing[@]} -gt 0 ] || return 0
    command -v apt-get >/dev/null ||
        fail "missing: ${missing[*]} (Debian's names); install your system's equivalents"
    if [[ " ${missing[*]} " == *" chromium "* ]] && ! grep -qx ID=debian /etc/os-release; then
        fail "not installing chromium, which outside Debian may bring in snapd"
    elif [ "$mode" != unpack ] && [ "$(id -u)" = 0 ]; then
        install_with_apt
    elif [ "$mode" != unpack ] && may_sudo; then
        install_with_apt sudo
    elif [ "$mode" = install ]; then
        fail "only root can install these: ${missing[*]}"
    else
        unpack
    fi
    find_missing "$@"
    [ ${#missing[@]} -eq 0 ] || fail "could not get: ${missing[*]}"
}

[ $# -ge 2 ] || fail "usage: scripts/deps.sh check|fetch|unpack|install GROUP..."
mode=$1
shift
for group; do
    grep -q "^$group " scripts/packages.txt || fail "scripts/packages.txt has no group '$group'"
done
use_unpacked
case $mode in
check)
    find_missing "$@"
    [ ${#missing[@]} -eq 0 ] || fail "missing: ${missing[*]}" \
        "on Debian or Ubuntu, 'make deps' gets what is missing, with or without root"
    ;;
fetch | unpack | install)
    # Headers and libraries can only be looked for once there is a compiler.
    fetch compiler
    fetch "$@"
    if [[ " $* " == *" lint "* ]]; then fetch_python_linters; fi
    ;;
*) fail "unknown action '$mode'" ;;
esac
