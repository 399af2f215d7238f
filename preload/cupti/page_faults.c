#include "preload/cupti/page_faults.h"

#include "common/array.h"
#include "preload/cupti/clock.h"
#include "preload/system/system.h"

#define COUNTER(name) TC_CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_##name
#define CAUSE(name) TC_CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_##name

static uint32_t faulting_thread;
static bool is_enabled;

void tc_expect_page_faults(void)
{
    TC_STORE(faulting_thread, tc_thread_id());
}

int tc_trace_page_faults(const struct tc_cupti_functions *cupti, bool enable)
{
    struct tc_CUpti_ActivityUnifiedMemoryCounterConfig counters[] = {
        {COUNTER(SCOPE_PROCESS_SINGLE_DEVICE), COUNTER(KIND_CPU_PAGE_FAULT_COUNT), 0, 1},
        {COUNTER(SCOPE_PROCESS_SINGLE_DEVICE), COUNTER(KIND_BYTES_TRANSFER_DTOH), 0, 1}};

    if (!TC_LOAD(faulting_thread) || !cupti->ActivityConfigureUnifiedMemoryCounter ||
        TC_EXCHANGE(is_enabled, enable) == enable)
        return TC_CUPTI_SUCCESS;
    if (!enable)
        return cupti->ActivityDisable(TC_CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
    int result = cupti->ActivityConfigureUnifiedMemoryCounter(counters, TC_LENGTH(counters));
    return result == TC_CUPTI_SUCCESS
               ? cupti->ActivityEnable(TC_CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER)
               : result;
}

void tc_read_page_fault(const struct tc_CUpti_ActivityUnifiedMemoryCounter *counter,
                        union tc_record *to)
{
    bool is_fault = counter->counterKind == COUNTER(KIND_CPU_PAGE_FAULT_COUNT);
    /* The driver also fetches a page's neighbours. Evictions and the user's moves serve no fault.
     */
    bool serves_one = counter->counterKind == COUNTER(KIND_BYTES_TRANSFER_DTOH) &&
                      (counter->flags == CAUSE(COHERENCE) || counter->flags == CAUSE(PREFETCH));
    int64_t start_ns = tc_clock_convert(counter->start);
    int64_t end_ns = is_fault ? start_ns : tc_clock_convert(counter->end);

    if (start_ns > 0 && (is_fault || (serves_one && start_ns < end_ns)))
        to->span = (struct tc_span_record){.type = TC_RECORD_SPAN,
                                           .kind = TC_RECORDED_PAGE_FAULT,
                                           .thread = TC_LOAD(faulting_thread),
                                           .start_ns = start_ns,
                                           .end_ns = end_ns};
}
