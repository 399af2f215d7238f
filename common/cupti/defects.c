#include "common/cupti/defects.h"

#include <stddef.h>

#include "common/cupti/api.h"

/* Versions. 12.1 has the number of 12.0. */
enum {
    CUDA_11_8 = 18,
    CUDA_12_0 = 19,
    CUDA_12_3 = 21,
    CUDA_12_5 = 23,
    CUDA_12_6 = 24,
    CUDA_12_7 = 25,
    CUDA_13_0 = 130000,
    CUDA_13_1 = 130100,
    CUDA_13_2 = 130200,
    LATEST = INT32_MAX
};

/* From NVIDIA's release notes, except the hang, which meta-pytorch/tritonbench#413 reports. */
const struct tc_cupti_defect_row tc_cupti_defects[TC_DEFECT_COUNT] = {
    [TC_DEFECT_LATE_START_LOSES_GRAPHS] =
        {CUDA_11_8, CUDA_12_0,
         "may lose a graph's kernels, or fault, if it starts after the graph was built",
         "With a capture range, tracecp runs it from the start and discards what precedes the "
         "range.",
         true},
    [TC_DEFECT_OVERHEAD_NAMES_PTHREAD] =
        {CUDA_11_8, CUDA_12_3, "names threads by pthread_self() in its records of overhead",
         "tracecp translates them.", true},
    [TC_DEFECT_GRAPHS_MAY_HANG] = {CUDA_11_8, CUDA_12_5,
                                   "has been reported to hang programs that use CUDA graphs",
                                   "If yours does, use the CUPTI of CUDA 12.6 or later.", false},
    [TC_DEFECT_NO_CONDITIONAL_NODES] = {CUDA_11_8, CUDA_12_7,
                                        "does not trace the conditional nodes of a graph",
                                        "For those, use the CUPTI of CUDA 12.8 or later.", false},
    [TC_DEFECT_OWN_CLOCK_LOSES_TIMES] =
        {CUDA_12_6, CUDA_13_1 - 1, "may give kernels no times if its client registers a clock",
         "tracecp registers none.", true},
    [TC_DEFECT_UNSAFE_TO_FLUSH_OR_DISABLE] =
        {CUDA_13_0, CUDA_13_0, "can crash in a flush, and deadlock when kernels are switched off",
         "tracecp leaves kernels on, and flushes only at the end of the run or the capture range "
         "and "
         "before a device's reset, so a killed program loses its latest device records. Use the "
         "CUPTI of CUDA 13.0 Update 1 or later.",
         false},
    [TC_DEFECT_NEEDS_TURING] = {CUDA_13_0, LATEST, "does not support GPUs before Turing",
                                "For those, tracecp prefers the CUPTI of CUDA 12.", true},
    [TC_DEFECT_GREEN_CONTEXTS_APART] = {CUDA_13_2, LATEST,
                                        "leaves green contexts out of its records of contexts",
                                        "tracecp reads their own records.", true},
};

bool tc_cupti_has_defect(uint32_t version, enum tc_cupti_defect defect)
{
    return version >= tc_cupti_defects[defect].first_version &&
           version <= tc_cupti_defects[defect].last_version;
}

const char *tc_cupti_error_cause(int result)
{
    switch (result) {
    case TC_CUPTI_ERROR_INVALID_DEVICE:
        return "this CUPTI does not know the GPU, which is too new or too old for it";
    case TC_CUPTI_ERROR_NOT_INITIALIZED:
    case TC_CUPTI_ERROR_UNKNOWN:
        return "it needs a GPU and a driver as new as itself";
    case TC_CUPTI_ERROR_CDP_TRACING_NOT_SUPPORTED:
        return "it cannot trace a program that uses legacy dynamic parallelism";
    case TC_CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED:
    case TC_CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
        return "profiling is not enabled for this virtual GPU";
    case TC_CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
        return "on this system only root may trace";
    case TC_CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED:
        return "another profiler, such as Nsight, is using CUPTI";
    case TC_CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED:
        return "confidential computing forbids tracing";
    case TC_CUPTI_ERROR_CMP_DEVICE_NOT_SUPPORTED:
        return "CMP cards cannot be traced";
    default:
        return NULL;
    }
}
