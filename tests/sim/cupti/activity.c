/* The activity API's settings: kinds, attributes and the clock. */
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "tests/sim/cupti/internal.h"

enum choice {
    AS_ITS_KIND,
    ON,
    OFF
};

static _Atomic uint64_t kinds;
static _Atomic uint8_t api_choices[2][CUPTI_DRIVER_TRACE_CBID_SIZE]; /* driver, runtime */
static atomic_bool some_calls_chosen[2];
static atomic_bool system_thread_ids, zeroed_buffers, clock_is_registered, graphs_are_untraced;

/* The client's clock, as a line through one pair of readings. */
struct clock_line {
    uint64_t ours, theirs;
    double rate;
    const struct clock_line *replaced; /* kept, since another thread may be reading it */
};
static _Atomic(const struct clock_line *) client_clock;

bool sim_kind_enabled(CUpti_ActivityKind kind)
{
    return kinds >> kind & 1;
}

void sim_disable_all_kinds(void)
{
    kinds = 0;
}

bool sim_api_recorded(const struct sim_call *call)
{
    bool runtime = call->domain == CUPTI_CB_DOMAIN_RUNTIME_API;
    if (call->id >= (runtime ? sim_release.runtime_ids : sim_release.driver_ids))
        return false;
    enum choice choice = api_choices[runtime][call->id];
    return choice == AS_ITS_KIND ? sim_kind_enabled(runtime ? KIND(RUNTIME) : KIND(DRIVER))
                                 : choice == ON;
}

bool sim_correlation_promised(void)
{
    return !sim_cupti_settings.needs_call_records ||
           (sim_kind_enabled(KIND(DRIVER)) || some_calls_chosen[0]) ||
           (sim_kind_enabled(KIND(RUNTIME)) || some_calls_chosen[1]);
}

bool sim_buffers_are_zeroed(void)
{
    return zeroed_buffers;
}

bool sim_clock_is_registered(void)
{
    return clock_is_registered;
}

void sim_note_graph_built(void)
{
    graphs_are_untraced = graphs_are_untraced || !sim_kind_enabled(KIND(CONCURRENT_KERNEL));
}

bool sim_graphs_are_untraced(void)
{
    return graphs_are_untraced;
}

uint32_t sim_thread_id(void)
{
    static _Thread_local uint32_t system_id;
    if (!system_id)
        system_id = (uint32_t)sim_system_thread();
    return system_thread_ids ? system_id : (uint32_t)pthread_self();
}

uint64_t sim_client_time(uint64_t time)
{
    const struct clock_line *line = client_clock;
    return line->theirs + (uint64_t)(int64_t)((double)(int64_t)(time - line->ours) * line->rate);
}

static uint64_t real_time(void)
{
    return sim_read_clock(CLOCK_REALTIME);
}

/* Reads both clocks, trying again if something came between them. */
static struct clock_line read_both(CUpti_TimestampCallbackFunc clock)
{
    for (uint64_t allowed = 500;; allowed += 100) {
        uint64_t before = sim_now();
        uint64_t theirs = clock();
        uint64_t after = sim_now();
        if (theirs >= before && theirs <= after)
            return (struct clock_line){theirs, theirs, 1};
        if (after - before <= allowed)
            return (struct clock_line){after, theirs, 1};
    }
}

/* torch.profiler's clock counts processor cycles. */
static double measure_rate(CUpti_TimestampCallbackFunc clock, const struct clock_line *first)
{
    nanosleep(&(struct timespec){0, 5000000}, NULL);
    struct clock_line second = read_both(clock);
    double rate = (double)(second.theirs - first->theirs) / (double)(second.ours - first->ours);
    return rate > 0.999 && rate < 1.001 ? 1 : rate;
}

void sim_use_clock(CUpti_TimestampCallbackFunc clock)
{
    struct clock_line *line = sim_allocate(sizeof *line);
    sim_driver->count_callbacks(1);
    *line = read_both(clock ? clock : real_time);
    if (clock && line->ours != line->theirs)
        line->rate = measure_rate(clock, line);
    if (!clock)
        line->rate += (double)sim_cupti_settings.clock_ppm / 1e6;
    sim_driver->count_callbacks(-1);
    line->replaced = client_clock;
    client_clock = line;
}

SIM_EXPORT CUptiResult
cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc funcTimestamp)
{
    if (SIM_ENTER())
        sim_check_clock();
    if (!funcTimestamp)
        return CUPTI_ERROR_INVALID_PARAMETER;
    clock_is_registered = true;
    sim_use_clock(funcTimestamp);
    return CUPTI_SUCCESS;
}

SIM_EXPORT CUptiResult cuptiGetTimestamp(uint64_t *timestamp)
{
    SIM_ENTER();
    if (!timestamp)
        return CUPTI_ERROR_INVALID_PARAMETER;
    *timestamp = sim_client_time(sim_now());
    return CUPTI_SUCCESS;
}

SIM_EXPORT CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type)
{
    if (SIM_ENTER())
        sim_check_attribute(__func__, SIM_THREAD_ID_ATTRIBUTE, (uint8_t)type);
    system_thread_ids = type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
    return CUPTI_SUCCESS;
}

// NOLINTNEXTLINE(readability-non-const-parameter): NVIDIA's signature
SIM_EXPORT CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attr, size_t *valueSize,
                                                 void *value)
{
    bool tracer = SIM_ENTER();
    CUpti_ActivityAttribute last = sim_release.version > SIM_CUPTI_11_8
                                       ? CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_SIZE_DEVICE_GRAPHS
                                       : CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED;
    if (!valueSize || !value || attr > last)
        return CUPTI_ERROR_INVALID_PARAMETER;
    if (*valueSize < 1)
        return CUPTI_ERROR_PARAMETER_SIZE_NOT_SUFFICIENT;
    if (tracer)
        sim_check_attribute(__func__, (int)attr, *(uint8_t *)value);
    if (attr == CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER)
        zeroed_buffers = *(uint8_t *)value;
    return CUPTI_SUCCESS;
}

static CUptiResult set_kind(bool tracer, CUpti_ActivityKind kind, bool enable)
{
    bool knows_green =
        kind == SIM_KIND_GREEN_CONTEXT && sim_cupti_settings.version >= SIM_CUPTI_13_2;
    if (kind == KIND(INVALID) || (kind >= KIND(COUNT) && !knows_green) || kind >= 64)
        return CUPTI_ERROR_INVALID_KIND;
    if (enable && sim_cupti_settings.refusal)
        return sim_cupti_settings.refusal;
    if (tracer && enable)
        sim_check_kind(kind);
    else if (tracer)
        sim_check_disabling(kind);
    if (kind == KIND(RUNTIME) || kind == KIND(DRIVER))
        for (size_t id = 0; id < SIM_COUNT(api_choices[0]); id++)
            api_choices[kind == KIND(RUNTIME)][id] = AS_ITS_KIND;
    if (enable)
        kinds |= 1ULL << kind;
    else
        kinds &= ~(1ULL << kind);
    return CUPTI_SUCCESS;
}

SIM_EXPORT CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    return set_kind(SIM_ENTER(), kind, true);
}

SIM_EXPORT CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    return set_kind(SIM_ENTER(), kind, false);
}

static _Thread_local CUpti_ActivityKind dumped_kind;

static void dump(const struct sim_resource *resource)
{
    static const CUpti_ActivityKind kind_of[] = {[SIM_DEVICE_FOUND] = KIND(DEVICE),
                                                 [SIM_CONTEXT_CREATED] = KIND(CONTEXT),
                                                 [SIM_STREAM_CREATED] = KIND(STREAM)};
    if (kind_of[resource->event] == dumped_kind)
        sim_record_resource(resource);
}

SIM_EXPORT CUptiResult cuptiActivityEnableAndDump(CUpti_ActivityKind kind)
{
    bool tracer = SIM_ENTER();
    if (sim_cupti_settings.early_dump_is_empty && sim_driver->status() != CUDA_SUCCESS)
        return CUPTI_SUCCESS;
    CUptiResult result = set_kind(tracer, kind, true);
    dumped_kind = kind;
    if (result == CUPTI_SUCCESS && sim_driver->status() == CUDA_SUCCESS)
        sim_driver->list_resources(dump);
    return result;
}

static CUptiResult choose_call(bool tracer, bool runtime, CUpti_CallbackId id, bool enable)
{
    if (id >= (runtime ? sim_release.runtime_ids : sim_release.driver_ids))
        return CUPTI_ERROR_INVALID_PARAMETER;
    if (tracer && enable)
        sim_check_kind(runtime ? KIND(RUNTIME) : KIND(DRIVER));
    api_choices[runtime][id] = enable ? ON : OFF;
    if (enable)
        some_calls_chosen[runtime] = true;
    return CUPTI_SUCCESS;
}

SIM_EXPORT CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId cbid, uint8_t enable)
{
    return choose_call(SIM_ENTER(), true, cbid, enable);
}

SIM_EXPORT CUptiResult cuptiActivityEnableDriverApi(CUpti_CallbackId cbid, uint8_t enable)
{
    return choose_call(SIM_ENTER(), false, cbid, enable);
}

SIM_EXPORT CUptiResult cuptiActivityEnableCudaEventDeviceTimestamps(uint8_t enable)
{
    if (SIM_ENTER() && enable)
        sim_check_kind(KIND(CUDA_EVENT));
    return CUPTI_SUCCESS;
}

/* It would only wake the worker, which hands over full buffers and no others. */
SIM_EXPORT CUptiResult cuptiActivityFlushPeriod(SIM_UNUSED uint32_t time)
{
    SIM_ENTER();
    return CUPTI_SUCCESS;
}

/* torch.profiler needs these two to succeed. They leave no records here. */
SIM_EXPORT CUptiResult cuptiActivityPushExternalCorrelationId(
    SIM_UNUSED CUpti_ExternalCorrelationKind kind, SIM_UNUSED uint64_t id)
{
    SIM_ENTER();
    return CUPTI_SUCCESS;
}

SIM_EXPORT CUptiResult cuptiActivityPopExternalCorrelationId(
    SIM_UNUSED CUpti_ExternalCorrelationKind kind, uint64_t *lastId)
{
    SIM_ENTER();
    if (lastId)
        *lastId = 0;
    return CUPTI_SUCCESS;
}
