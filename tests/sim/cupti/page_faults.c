/* The counters of unified memory: a fault has only a start, and the transfer that serves it both.
 */
#include "tests/sim/cupti/internal.h"

#define COUNTER(name) CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_##name

static atomic_uint counters;

SIM_EXPORT CUptiResult cuptiActivityConfigureUnifiedMemoryCounter(
    CUpti_ActivityUnifiedMemoryCounterConfig *config, uint32_t count)
{
    SIM_ENTER();
    if (sim_driver->status() != CUDA_SUCCESS)
        return CUPTI_ERROR_NOT_INITIALIZED;
    if (sim_switch("SIM_NO_FAULT_RECORDS", 0))
        return CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED;
    for (uint32_t i = 0; i < count; i++)
        counters |= (config[i].enable ? 1U : 0) << config[i].kind;
    return CUPTI_SUCCESS;
}

static void emit(CUpti_ActivityUnifiedMemoryCounter3 counter)
{
    counter.kind = KIND(UNIFIED_MEMORY_COUNTER);
    if (sim_kind_enabled(counter.kind) && counters & 1U << counter.counterKind)
        sim_emit(&(union sim_record){.counter = counter}, 0);
}

void sim_record_page_fault(uint64_t start, uint64_t end)
{
    emit((CUpti_ActivityUnifiedMemoryCounter3){.counterKind = COUNTER(CPU_PAGE_FAULT_COUNT),
                                               .start = sim_client_time(start)});
    emit((CUpti_ActivityUnifiedMemoryCounter3){
        .counterKind = COUNTER(BYTES_TRANSFER_DTOH),
        .start = sim_client_time(end - (end - start) / 4),
        .end = sim_client_time(end),
        .flags = CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_COHERENCE});
}
