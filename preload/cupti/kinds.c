#include "preload/cupti/kinds.h"

#include "common/array.h"
#include "common/cupti/defects.h"
#include "preload/cupti/page_faults.h"
#include "preload/system/settings.h"
#include "preload/system/system.h"

struct kinds {
    uint32_t at[8];
    size_t count;
};

static bool work_is_enabled;

static struct kinds setup_kinds(const struct tc_cupti_library *library)
{
    struct kinds kinds = {{TC_CUPTI_ACTIVITY_KIND_DEVICE, TC_CUPTI_ACTIVITY_KIND_CONTEXT,
                           TC_CUPTI_ACTIVITY_KIND_STREAM},
                          3};
    if (tc_cupti_has_defect(library->version, TC_DEFECT_GREEN_CONTEXTS_APART))
        kinds.at[kinds.count++] = TC_CUPTI_ACTIVITY_KIND_GREEN_CONTEXT;
    return kinds;
}

/* They cost time, but only from version 13 has a GPU shown that work gets its ids without them. */
static bool wants_call_records(const struct tc_cupti_library *library)
{
    return tc_settings()->chose_call_records ? tc_settings()->call_records
                                             : library->version < 130000;
}

static struct kinds work_kinds_besides_kernels(const struct tc_cupti_library *library)
{
    struct kinds kinds = {{TC_CUPTI_ACTIVITY_KIND_MEMCPY, TC_CUPTI_ACTIVITY_KIND_MEMCPY2,
                           TC_CUPTI_ACTIVITY_KIND_MEMSET, TC_CUPTI_ACTIVITY_KIND_OVERHEAD},
                          4};
    if (tc_settings()->whole_graphs)
        kinds.at[kinds.count++] = TC_CUPTI_ACTIVITY_KIND_GRAPH_TRACE;
    if (wants_call_records(library)) {
        kinds.at[kinds.count++] = TC_CUPTI_ACTIVITY_KIND_RUNTIME;
        kinds.at[kinds.count++] = TC_CUPTI_ACTIVITY_KIND_DRIVER;
    }
    return kinds;
}

static void apply(int (*set)(uint32_t kind), struct kinds kinds)
{
    for (size_t i = 0; i < kinds.count; i++)
        set(kinds.at[i]);
}

/* PyTorch makes a dozen of these for each launch, and none of them leads to work. */
static void trim_call_records(const struct tc_cupti_functions *cupti)
{
    static const uint32_t runtime[] = {
        TC_CUPTI_RUNTIME_TRACE_CBID_cudaGetLastError_v3020,
        TC_CUPTI_RUNTIME_TRACE_CBID_cudaPeekAtLastError_v3020,
        TC_CUPTI_RUNTIME_TRACE_CBID_cudaSetDevice_v3020,
        TC_CUPTI_RUNTIME_TRACE_CBID_cudaGetDevice_v3020,
        TC_CUPTI_RUNTIME_TRACE_CBID_cudaEventQuery_v3020,
        TC_CUPTI_RUNTIME_TRACE_CBID_cudaStreamIsCapturing_v10000,
    };
    static const uint32_t driver[] = {TC_CUPTI_DRIVER_TRACE_CBID_cuCtxGetCurrent,
                                      TC_CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxGetState};
    for (size_t i = 0; cupti->ActivityEnableRuntimeApi && i < TC_LENGTH(runtime); i++)
        cupti->ActivityEnableRuntimeApi(runtime[i], 0);
    for (size_t i = 0; cupti->ActivityEnableDriverApi && i < TC_LENGTH(driver); i++)
        cupti->ActivityEnableDriverApi(driver[i], 0);
}

void tc_enable_setup_kinds(const struct tc_cupti_library *library, bool driver_has_started)
{
    const struct tc_cupti_functions *cupti = &library->call;
    struct kinds kinds = setup_kinds(library);
    for (size_t i = 0; i < kinds.count; i++) {
        /* Dumping what exists already is documented only for a driver that has started. */
        if (!driver_has_started || !cupti->ActivityEnableAndDump ||
            cupti->ActivityEnableAndDump(kinds.at[i]) != TC_CUPTI_SUCCESS)
            cupti->ActivityEnable(kinds.at[i]);
    }
}

void tc_disable_setup_kinds(const struct tc_cupti_library *library)
{
    apply(library->call.ActivityDisable, setup_kinds(library));
}

int tc_enable_work_kinds(const struct tc_cupti_library *library)
{
    if (TC_EXCHANGE(work_is_enabled, true))
        return TC_CUPTI_SUCCESS;
    int result = library->call.ActivityEnable(TC_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    if (result != TC_CUPTI_SUCCESS)
        return result;
    apply(library->call.ActivityEnable, work_kinds_besides_kernels(library));
    if (wants_call_records(library))
        trim_call_records(&library->call);
    tc_trace_page_faults(&library->call, true);
    return TC_CUPTI_SUCCESS;
}

int tc_enable_page_faults(const struct tc_cupti_library *library)
{
    tc_expect_page_faults();
    return TC_LOAD(work_is_enabled) ? tc_trace_page_faults(&library->call, true) : TC_CUPTI_SUCCESS;
}

void tc_disable_work_kinds(const struct tc_cupti_library *library)
{
    if (!TC_EXCHANGE(work_is_enabled, false))
        return;
    if (!tc_cupti_has_defect(library->version, TC_DEFECT_UNSAFE_TO_FLUSH_OR_DISABLE))
        library->call.ActivityDisable(TC_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    apply(library->call.ActivityDisable, work_kinds_besides_kernels(library));
    tc_trace_page_faults(&library->call, false);
}
