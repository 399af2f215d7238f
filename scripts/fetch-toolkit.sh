#!/usr/bin/env bash
# Makes a CUDA Toolkit in FOLDER from NVIDIA's wheels: nvcc, the headers, the runtime, CUPTI and NCCL.
set -euo pipefail
home=${1:?usage: $0 FOLDER}
part=$home.part
read -ra cc <<<"${CC:-cc}"
trap 'rm -rf "$part"' EXIT

echo "No CUDA Toolkit here: getting nvcc, the headers and CUPTI from NVIDIA's wheels into $home"
rm -rf "$part"
"${PYTHON:-python3}" -m pip install --quiet --disable-pip-version-check --no-deps --no-compile \
    --only-binary :all: --target "$part" -r "$(dirname "$0")/toolkit-requirements.txt" \
    2>&1 | { grep -v "as the 'root' user" >&2 || true; }

toolkit=$part/nvidia/cu13
ln -s lib "$toolkit/lib64"
mv "$part"/nvidia/nccl/include/* "$toolkit/include"
mv "$part"/nvidia/nccl/lib/* "$toolkit/lib"
for library in libcudart.so.13 libcupti.so.13 libnccl.so.2; do
    ln -s "$library" "$toolkit/lib/${library%.*}"
done

# The wheels have no driver to link with. Like the toolkit's stub, this one only gives error 34.
mkdir "$toolkit/lib/stubs"
sed -n 's/.*_TRACE_CBID_\(cu[A-Z]\w*\) .*/int \1(void) { return 34; }/p' \
    "$toolkit/include/cupti_driver_cbid.h" |
    "${cc[@]}" -shared -fPIC -Wl,-soname,libcuda.so.1 -x c - -o "$toolkit/lib/stubs/libcuda.so"

mkdir "$toolkit/dist-info"
mv "$part"/*.dist-info "$toolkit/dist-info"
rm -rf "$home"
mv "$toolkit" "$home"
