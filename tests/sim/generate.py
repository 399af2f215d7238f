"""Writes the stand-ins' entry points from NVIDIA's own headers.

usage: generate.py CUDA_INCLUDE_FOLDER OUTPUT_FOLDER

The sources define only what a call does: `DRIVER_CALL(cuMemAlloc_v2) { ... p->bytesize ... }`.
Its signature, parameter struct, callback id and per-thread twin all come from CUPTI's headers.
Every other function that those headers name gets an entry point which says that it is missing.
"""

import re
import sys
from pathlib import Path

HERE = Path(__file__).parent
PER_THREAD = re.compile(r"_pt(?:ds|sz)")
RUNTIME_VERSION = re.compile(r"_v\d{4,}$")
# CUDA 13 took over the plain names of these. In CUDA 12 they have a suffix.
CUDA_12_SUFFIXES = {
    "cudaEventElapsedTime_v12080": "_v2",
    "cudaMemAdvise_v12020": "_v2",
    "cudaMemPrefetchAsync_v12020": "_v2",
    "cudaStreamGetCaptureInfo_v12030": "_v3",
}
# These work before cuInit.
NEED_NO_INIT = (
    "cuInit",
    "cuDriverGetVersion",
    "cuGetError",
    "cuGetProcAddress",
    "cuGetExport",
    "cuLogs",
)


class Headers:
    def __init__(self, folder):
        def read(name):
            return (folder / name).read_text()

        self.ids = {
            api: re.findall(rf"CUPTI_{api}_TRACE_CBID_(\w+) += \d+,", read(name))[1:-1]
            for api, name in (
                ("RUNTIME", "cupti_runtime_cbid.h"),
                ("DRIVER", "cupti_driver_cbid.h"),
            )
        }
        self.fields = {}
        for name in ("cuda_meta", "cuda_runtime_api_meta", "cudart_removed_meta"):
            for body, call in re.findall(
                r"\{([^{}]*)\} (\w+)_params;", read(f"generated_{name}.h")
            ):
                fields = [field.removesuffix("__dv").strip() for field in body.split(";")[:-1]]
                self.fields[call] = [field for field in fields if field != "int dummy"]
        self.removed = set(re.findall(r"(\w+)_params;", read("generated_cudart_removed_meta.h")))
        self.declared = set(re.findall(r"\bcu\w+", read("cuda.h")))
        self.since = {}
        for name, version in re.findall(r"\*PFN_(\w+)_v(\d+)\)", read("cudaTypedefs.h")):
            self.since.setdefault(name, set()).add(int(version))

    def signature(self, call):
        return ", ".join(self.fields.get(call, [])) or "void"

    def twin(self, api, call):
        """The per-thread form of a call: the first that is no older than the call itself."""
        for other in self.ids[api][self.ids[api].index(call) + 1 :]:
            if PER_THREAD.search(other) and symbol_of(PER_THREAD.sub("", other)) == symbol_of(call):
                return other
        return None


def symbol_of(call):
    return RUNTIME_VERSION.sub("", call)


def defined(folder, macro):
    text = "".join(path.read_text() for path in sorted((HERE / folder).glob("*.c")))
    return re.findall(rf"^{macro}(?:_VOID)?\((\w+)\)", text, re.MULTILINE)


def entry(headers, api, call, form, symbol):
    """The entry point `symbol`, traced as `form`, which does what `call` defines."""
    names = [re.findall(r"\w+", field)[-1] for field in headers.fields.get(call, [])]
    kernel = next((name for name in names if name in ("f", "func")), None)
    result = "CUresult" if api == "DRIVER" else "cudaError_t"
    side = api.lower()
    head = f"{result} entry_{form}({headers.signature(call)})"
    members = [
        f".domain = CUPTI_CB_DOMAIN_{api}_API",
        f".id = CUPTI_{api}_TRACE_CBID_{form}",
        f'.name = "{symbol}"',
        f".per_thread = {int(form != call)}",
    ]
    if names:
        members.append(".params = &params")
    if kernel and "Launch" in call:
        members.append(f".kernel_name = sim_{side}_kernel_name({kernel})")
    needs_init = f", {int(not call.startswith(NEED_NO_INIT))}" if api == "DRIVER" else ""
    return f"""
{result} sim_{call}({f"const {call}_params *p" if names else "void"});
SIM_EXPORT {head} __asm__("{symbol}");
{head}
{{
    {f"const {call}_params params = {{{', '.join(names)}}};" if names else ""}
    struct sim_call call = {{{", ".join(members)}}};
    if (sim_{side}_enter(&call{needs_init}))
        call.result = (int)sim_{call}({"&params" if names else ""});
    return sim_{side}_leave(&call);
}}
"""


def missing(symbols):
    return "".join(
        f'SIM_EXPORT int missing_{name}(void) __asm__("{name}");\n'
        f'int missing_{name}(void) {{ return sim_not_simulated("{name}"); }}\n'
        for name in sorted(symbols)
    )


def runtime_entries(headers, major):
    calls = {symbol_of(call): call for call in defined("runtime", "RUNTIME_CALL")}
    if major == 12:
        for call, suffix in CUDA_12_SUFFIXES.items():
            calls[symbol_of(call) + suffix] = calls.pop(symbol_of(call))
        calls.update({symbol_of(call): call for call in defined("runtime", "RUNTIME_12_CALL")})
        calls["cudaGetDeviceProperties_v2"] = calls["cudaGetDeviceProperties"]
    text = '#include "tests/sim/runtime/runtime.h"\n#include "cuda_12_params.h"\n'
    text += f"const int sim_runtime_version = {13000 if major == 13 else 12090};\n"
    known = {symbol_of(call) for call in headers.ids["RUNTIME"] if not call.startswith("__")}
    known -= {"cudaGetErrorName", "cudaGetErrorString", "cudaCreateChannelDesc"}
    aliased = set()
    for symbol, call in calls.items():
        known.discard(symbol)
        if call in aliased:
            text += f'__asm__(".globl {symbol}; .set {symbol}, {symbol_of(call)}");\n'
            continue
        aliased.add(call)
        text += entry(headers, "RUNTIME", call, call, symbol)
        if twin := headers.twin("RUNTIME", call):
            twin_symbol = symbol + PER_THREAD.findall(twin)[0]
            known.discard(twin_symbol)
            text += entry(headers, "RUNTIME", call, twin, twin_symbol)
    return text + missing(known)


def first_version(headers, call):
    """The CUDA version from which cuGetProcAddress answers with this revision of a call."""
    base = re.sub(r"_v\d$", "", call)
    revisions = sorted(c for c in headers.declared | {call} if re.fullmatch(rf"{base}(_v\d)?", c))
    versions = sorted(headers.since.get(base, ()))
    from_last = len(revisions) - revisions.index(call)
    return base, versions[-from_last] if from_last <= len(versions) else 0


def driver_entries(headers):
    text = '#include "tests/sim/driver/driver.h"\n'
    members = table = lookup = ""
    known = {call for call in headers.ids["DRIVER"] if not call.startswith("cu64")}
    for call in defined("driver", "DRIVER_CALL"):
        twin = headers.twin("DRIVER", call) or call
        for form in dict.fromkeys((call, twin)):
            known.discard(form)
            text += entry(headers, "DRIVER", call, form, form)
        members += f"    CUresult (*call_{call}[2])({headers.signature(call)});\n"
        table += f"    {{entry_{call}, entry_{twin}}},\n"
        base, version = first_version(headers, call)
        lookup += f'    {{"{base}", {version}, {{(void *)entry_{call}, (void *)entry_{twin}}}}},\n'
    text += missing(known)
    for call in sorted(known):
        if call in headers.declared and not PER_THREAD.search(call):
            base, version = first_version(headers, call)
            lookup += f'    {{"{base}", {version}, {{(void *)missing_{call}}}}},\n'
    text += f"const struct sim_driver_api sim_driver_api = {{\n{table}}};\n"
    text += f"const struct sim_entry_point sim_entry_points[] = {{\n{lookup}    {{0}}}};\n"
    return text, f"struct sim_driver_api {{\n{members}}};\n"


def cuda_12_params(headers):
    """CUPTI's header of removed calls includes one that NVIDIA does not ship."""
    return "".join(
        f"typedef struct {{ {'; '.join(headers.fields[call])}; }} {call}_params;\n"
        for call in defined("runtime", "RUNTIME_12_CALL")
        if headers.fields.get(call) and call in headers.removed
    )


def callback_names(headers):
    return '#include "tests/sim/cupti/internal.h"\n' + "".join(
        f"const char *const sim_{api.lower()}_names[CUPTI_{api}_TRACE_CBID_SIZE] = {{\n"
        + "".join(f'    [CUPTI_{api}_TRACE_CBID_{c}] = "{c}",\n' for c in ["INVALID", *calls])
        + "};\n"
        for api, calls in headers.ids.items()
    )


def main(include, output):
    headers = Headers(include)
    entries, api = driver_entries(headers)
    for name, text in (
        ("driver_entries.c", entries),
        ("runtime_13_entries.c", runtime_entries(headers, 13)),
        ("runtime_12_entries.c", runtime_entries(headers, 12)),
        ("callback_names.c", callback_names(headers)),
        ("cuda_12_params.h", cuda_12_params(headers)),
        ("driver_api.h", api),
    ):
        # An unchanged file keeps its time, so that make does not rebuild what includes it.
        if not (output / name).exists() or (output / name).read_text() != text:
            (output / name).write_text(text)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
