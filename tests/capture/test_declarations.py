"""The product builds without NVIDIA's headers. These tests hold what it declares against them."""

import os
import re

from tests.capture import releases, table
from tests.capture.harness import TestCase
from tests.support.paths import LIBRARY, ROOT
from tests.support.tracing import capture

# What NVIDIA's declaration of a parameter must look like, for each kind that is read.
POINTER_OR_HANDLE = r"\*|CUdeviceptr|CUarray|cudaArray"
DECLARATIONS = {
    "STREAM": r"^(cudaStream_t|CUstream) \w",
    "EVENT": r"^(cudaEvent_t|CUevent) \w",
    "NEW_STREAM": r"^(cudaStream_t|CUstream) \*",
    "NEW_EVENT": r"^(cudaEvent_t|CUevent) \*",
    "STREAM_FLAGS": r"^unsigned int [Ff]lags$",
    "CONTEXT": r"^(cudaExecutionContext_t|CUcontext) \w",
    "IPC_HANDLE": r"^(cudaIpcEventHandle_t|CUipcEventHandle) \w",
    "ADDRESS": "^CUdeviceptr addr$",
    "VALUE32": "^cuuint32_t value$",
    "VALUE64": "^cuuint64_t value$",
    "BATCH_SIZE": "^unsigned int count$",
    "BATCH": r"^CUstreamBatchMemOpParams \*",
    "FOREIGN": r"\*",
    "NEW_MANAGED": r"\*",
    "CONFIG": r"(cudaLaunchConfig_t|CUlaunchConfig) \*",
    "KIND": "cudaMemcpyKind",
    "BYTES": r"(?i)^size_t (count|\w*size|bytecount|width\w*|height|n)$",
    "FROM_HOST": "srcHost",
    "TO_HOST": "dstHost",
    "ON_DEVICE": POINTER_OR_HANDLE,
    "HOST_FUNCTION": "^cudaHostFn_t",
    "STREAM_CALLBACK": "^cudaStreamCallback_t",
    "USER_DATA": "userData",
    "DIM3": "^dim3 ",
    "EXTENT": r"cudaExtent \w",
    "PITCHED": r"cudaPitchedPtr \w",
}
PREAMBLE = """
#include <cupti.h>
#include "preload/calls/arguments.h"
#include "common/cupti/api.h"
#include "preload/nvtx/api.h"
#define SAME_VALUE(name) _Static_assert((long)TC_##name == (long)(name), #name);
#define SAME_PLACE(ours, member, theirs, their_member) \\
    _Static_assert(offsetof(struct ours, member) == offsetof(theirs, their_member), #theirs);
#define SAME_MEMBER(ours, theirs, member) SAME_PLACE(ours, member, theirs, member) \\
    _Static_assert(sizeof ((struct ours *)0)->member == sizeof ((theirs *)0)->member, #member);
SAME_PLACE(tc_launch_config, stream, cudaLaunchConfig_t, stream)
SAME_PLACE(tc_launch_config, stream, CUlaunchConfig, hStream)
SAME_PLACE(tc_memory_operation, address, CUstreamBatchMemOpParams, waitValue.address)
SAME_PLACE(tc_memory_operation, value64, CUstreamBatchMemOpParams, waitValue.value64)
_Static_assert(sizeof(struct tc_memory_operation) == sizeof(CUstreamBatchMemOpParams), "");
SAME_VALUE(CU_STREAM_MEM_OP_WAIT_VALUE_32)
SAME_VALUE(CU_STREAM_MEM_OP_WAIT_VALUE_64)
_Static_assert(TC_RESULT_NOT_READY == cudaErrorNotReady, "");
_Static_assert(TC_STREAM_FLAG_NON_BLOCKING == cudaStreamNonBlocking, "");
"""
# Those that CUPTI gained after 11.8.
LATER_CONSTANTS = r"STATE|PER_THREAD|_LOADING|BUFFER_REQUEST|GREEN"


def code_of(path):
    return re.sub(r"/\*.*?\*/|//[^\n]*", "", path.read_text(errors="replace"), flags=re.S)


def members(text, struct):
    body = re.search(rf"struct {struct} {{(.*?)}};", text, re.S)[1]
    return [name for name in re.findall(r"(\w+)(?:\[\d+\])?;", body) if "unused" not in name]


class Declarations(TestCase):
    def compile(self, release, lines):
        source = self.scratch() / "check.c"
        source.write_text(PREAMBLE + "\n".join(lines) + "\n")
        folders = [*releases.folders(self, release, "include"), releases.TOOLKIT / "include"]
        includes = [f"-isystem{folder}" for folder in folders]
        compiler = os.environ.get("CC", "cc").split()
        done = capture(
            [*compiler, "-fsyntax-only", "-I.", "-Iinclude", *includes, source], cwd=ROOT
        )
        self.assertEqual(done.returncode, 0, done.stderr[:3000])

    def header(self, release, *names):
        return "".join(code_of(releases.find(self, release, "include", name)) for name in names)

    def record_checks(self, release):
        ours = code_of(ROOT / "common" / "cupti" / "api.h")
        theirs = self.header(
            release, "cupti_activity.h", "cupti_callbacks.h", "cupti_result.h",
            "cupti_runtime_cbid.h", "cupti_driver_cbid.h",
        )  # fmt: skip
        for name in re.findall(r"TC_(CUPTI_\w+) =", ours):
            if name in theirs or not re.search(LATER_CONSTANTS, name):
                yield f"SAME_VALUE({name})"
        if "CUpti_StateData" in theirs:
            member = "notification.message"
            yield f"SAME_PLACE(tc_cupti_notification, message, CUpti_StateData, {member})"
        for struct in re.findall(r"struct tc_(CUpti_\w+) {", ours):
            versions = re.findall(rf"}}\s*{struct}(\d*);", theirs)
            if not versions and "Green" in struct:
                continue
            newest = struct + max(versions, key=lambda version: int(version or 0))
            for member in members(ours, f"tc_{struct}"):
                yield f"SAME_MEMBER(tc_{struct}, {newest}, {member})"

    def call_checks(self, release):
        ids = {
            (domain, int(number)): name
            for domain, name, number in re.findall(
                r"CUPTI_(\w+?)_TRACE_CBID_(cu\w+|__cu\w+)\s*= (\d+)",
                self.header(release, "cupti_runtime_cbid.h", "cupti_driver_cbid.h"),
            )
        }
        meta = self.header(release, "generated_cuda_runtime_api_meta.h", "generated_cuda_meta.h")
        structs = {name: body for body, name in re.findall(r"{([^{}]*)}\s*(\w+)_params;", meta)}
        first_form = None
        for row in table.rows():
            if not re.search("_pt(ds|sz)$", row.symbol):
                first_form = f"tc_parameters_{row.symbol}_{row.id}"
            name = ids.get(("DRIVER" if row.way == "DRIVER" else "RUNTIME", row.id))
            # Some releases keep an id's name back.
            if not name or re.fullmatch(r"cu(da)?\d+.*", name):
                self.assertTrue(row.id == 0 or release != "13.5", row)
                continue
            unversioned = [re.sub(r"_v\d+", "", text) for text in (name, row.symbol)]
            self.assertEqual(*unversioned)
            if row.kinds != ["NONE"] and name in structs:
                yield from self.parameter_checks(row, first_form, name, structs[name])

    def parameter_checks(self, row, ours, theirs, body):
        parameters = [" ".join(text.split()) for text in body.split(";")[:-1]]
        self.assertEqual(len(parameters), len(row.kinds), row)
        for index, (kind, parameter) in enumerate(zip(row.kinds, parameters, strict=True)):
            self.assertRegex(parameter, DECLARATIONS.get(kind, "."), row)
            member = re.search(r"\w+$", parameter)[0]
            yield f"SAME_PLACE({ours}, a{len(parameters) - index}, {theirs}_params, {member})"
        yield f'_Static_assert(sizeof(struct {ours}) == sizeof({theirs}_params), "{theirs}");'

    def test_cupti_records_ids_and_parameters(self):
        for release in releases.NAMES:
            with self.subTest(release=release):
                checks = [*self.record_checks(release), *self.call_checks(release)]
                self.assertGreater(len(checks), 1000)
                self.compile(release, checks)

    def test_nvtx(self):
        ours = code_of(ROOT / "preload" / "nvtx" / "api.h")
        checks = ["#include <nvtx3/nvToolsExtPayload.h>"]
        checks += [
            f"SAME_MEMBER(tc_{struct}, {struct}, {member})"
            for struct in re.findall(r"struct tc_(nvtx\w+_t) {", ours)
            for member in members(ours, f"tc_{struct}")
        ]
        checks += [
            "_Static_assert(sizeof(struct tc_nvtxPayloadSchemaEntry_t)"
            ' == sizeof(nvtxPayloadSchemaEntry_t), "");'
        ]
        checks += [f"SAME_VALUE({name})" for name in re.findall(r"TC_(NVTX\w+) =", ours)]
        checks += [
            f"SAME_MEMBER(tc_nvtx_attributes, nvtxEventAttributes_t, {member})"
            for member in members(ours, "tc_nvtx_attributes")
        ]
        checks += [
            "SAME_MEMBER(tc_nvtx_callbacks, NvtxExportTableCallbacks, GetModuleFunctionTable)"
        ]
        self.compile("toolkit", checks)

    def exports(self, library):
        lines = capture(["nm", "-D", "--defined-only", library]).stdout.splitlines()
        return {line.split()[-1].split("@")[0] for line in lines}

    def test_exports_are_the_wrappers_and_the_entry_points(self):
        wrappers = {row.symbol for row in table.rows() if row.way in ("RUNTIME", "WRAPPER")}
        self.assertEqual(
            self.exports(LIBRARY) - wrappers,
            {
                "InitializeInjection",
                "InitializeInjectionNvtx2",
                "InitializeInjectionNvtxExtension",
                "_Exit",
                "_exit",
                "cuptiActivityEnable",
                "cuptiActivityRegisterCallbacks",
                "cuptiActivityRegisterTimestampCallback",
                "cuptiSetThreadIdType",
                "cuptiSubscribe",
                "cuptiSubscribe_v2",
                "dlclose",
                "quick_exit",
            },
        )

    def test_every_copy_memset_and_launch_of_the_real_runtimes_is_wrapped(self):
        ours = self.exports(LIBRARY)
        for release in releases.NAMES:
            with self.subTest(release=release):
                theirs = self.exports(releases.find(self, release, "lib", "libcudart.so.*"))
                wanted = {n for n in theirs if re.match("_*cuda(Memcpy|Memset|Launch|Free)", n)}
                self.assertGreater(len(wanted), 60)
                self.assertEqual(wanted - ours, set())

    def test_library_needs_libc_alone(self):
        needed = re.findall(r"NEEDED\s+(\S+)", capture(["objdump", "-p", LIBRARY]).stdout)
        others = [name for name in needed if not re.match(r"lib(c|dl|pthread)\.so|ld-linux", name)]
        self.assertEqual((others, "libc.so.6" in needed), ([], True))

    def test_list_in_the_docs_is_current(self):
        self.assertEqual(table.DOCUMENT.read_text(), table.document())
