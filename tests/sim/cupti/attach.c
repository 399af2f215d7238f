/* Joins the driver, and plays the mishaps that the switches ask for. */
#include <pthread.h>
#include <string.h>

#include "tests/sim/cupti/internal.h"

struct sim_cupti_settings sim_cupti_settings;
const struct sim_interface *sim_driver;

static atomic_bool attached, forked;

static void request_for_rival(uint8_t **buffer, size_t *size, size_t *record_limit)
{
    static _Alignas(8) uint8_t never_read[1 << 20];
    *buffer = never_read;
    *size = sizeof never_read;
    *record_limit = 0;
}

static void complete_for_rival(SIM_UNUSED CUcontext context, SIM_UNUSED uint32_t stream,
                               SIM_UNUSED uint8_t *buffer, SIM_UNUSED size_t size,
                               SIM_UNUSED size_t used)
{
}

static void on_operation(const struct sim_operation *operation)
{
    static _Atomic int64_t operations;
    const struct sim_cupti_settings *s = &sim_cupti_settings;
    int64_t earlier =
        s->displace_after >= 0 || s->fail_after >= 0 || s->warn_after >= 0 ? operations++ : 0;
    if (earlier == s->displace_after) {
        /* As torch.profiler does: its own clock and buffers, without subscribing. */
        sim_use_clock(NULL);
        sim_use_buffers(request_for_rival, complete_for_rival, false);
    }
    if (earlier == s->warn_after)
        sim_call_back_warning();
    if (earlier == s->fail_after) {
        sim_note(SIM_FAILED);
        sim_disable_all_kinds();
        sim_call_back_fatal_error();
    }
    sim_record_operation(operation);
}

static void on_call(struct sim_call *call, CUpti_ApiCallbackSite site)
{
    sim_call_back_api(call, site);
    /* A nested call has callbacks but no record: torch.profiler fails on a repeated id. */
    if (site == CUPTI_API_EXIT && !call->outer && sim_api_recorded(call))
        sim_record_call(call);
    if (site == CUPTI_API_EXIT && sim_cupti_settings.version <= SIM_CUPTI_12_0 &&
        strstr(call->name, "GraphInstantiate"))
        sim_note_graph_built();
    if (!call->outer)
        sim_check_cuda_call(call, site);
}

static void on_resource(const struct sim_resource *resource)
{
    sim_call_back_resource(resource);
    sim_record_resource(resource);
    if (resource->event == SIM_CONTEXT_ENDING)
        sim_check_context_end();
}

static void on_teardown(void)
{
    sim_check_teardown();
    sim_stop_delivering();
}

static void after_fork(void)
{
    forked = attached;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, after_fork);
}

static uint32_t claimed_version(void)
{
    return (uint32_t)sim_switch("SIM_CUPTI_VERSION", sim_release.version);
}

static void attach(void)
{
    static const struct sim_observer observer = {on_call, on_operation, on_resource,
                                                 sim_record_overhead, on_teardown};
    sim_cupti_settings = (struct sim_cupti_settings){
        .skew = sim_switch("SIM_SKEW_NS", sim_switch("SIM_FAST", 0) ? 0 : 10000),
        .drop_every = sim_switch("SIM_DROP_EVERY", 0),
        .bad_times_every = sim_switch("SIM_BAD_TIMES_EVERY", 0),
        .displace_after = sim_switch("SIM_DISPLACE_AFTER", -1),
        .fail_after = sim_switch("SIM_FATAL_ERROR_AFTER", -1),
        .flush_within = (uint64_t)sim_switch("SIM_FLUSH_WITHIN_S", 20) * SIM_SECOND,
        .size_untold = sim_switch("SIM_BUFFER_SIZE_UNTOLD", 0),
        .prior_subscriber = sim_switch("SIM_PRIOR_SUBSCRIBER", 0),
        .clock_bug_every = sim_switch("SIM_CLOCK_BUG_EVERY", 0),
        .clock_ppm = sim_switch("SIM_CLOCK_PPM", 0),
        .half_written_at = sim_switch("SIM_HALF_WRITTEN_AT", 0),
        .warn_after = sim_switch("SIM_WARNING_AFTER", -1),
        .flush_time = (uint64_t)sim_switch("SIM_FLUSH_NS", 0),
        .version = claimed_version(),
        .refusal = (CUptiResult)sim_switch("SIM_CUPTI_REFUSES", 0),
        .unknown_device = sim_switch("SIM_UNKNOWN_DEVICE", 0),
        .no_device_records = sim_switch("SIM_NO_DEVICE_RECORDS", 0),
        .early_dump_is_empty = sim_switch("SIM_EARLY_DUMP_IS_EMPTY", 0),
        .green_contexts = sim_switch("SIM_GREEN_CONTEXTS", 0),
        .needs_call_records = sim_switch("SIM_IDS_NEED_CALL_RECORDS", 0),
    };
    sim_driver = sim_open_driver();
    if (!sim_driver)
        sim_violation("the simulated CUPTI needs the simulated driver: use tests/sim/run");
    sim_use_clock(NULL);
    if (!sim_driver->observe(&observer))
        sim_violation("a second copy of CUPTI was started: take the one that is already loaded");
    attached = true;
}

bool sim_cupti_enter(const char *function, void *caller)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (forked)
        sim_violation("%s was called in a forked child", function);
    pthread_once(&once, attach);
    if (!sim_is_tracer(caller))
        return false;
    /* Looking at the stack and the locks is too slow for calls that are made often. */
    bool frequent =
        strstr(function, "Get") || strstr(function, "EnableCallback") || strstr(function, "Api");
    if (!frequent && !strstr(function, "Flush") && sim_called_for_another_client())
        return false;
    if (!frequent && sim_holds_static_mutex(caller))
        sim_violation("%s was called with a lock held", function);
    sim_check_call(function);
    return true;
}

SIM_EXPORT CUptiResult cuptiGetVersion(uint32_t *version)
{
    if (!version)
        return CUPTI_ERROR_INVALID_PARAMETER;
    *version = claimed_version();
    return CUPTI_SUCCESS;
}

SIM_EXPORT CUptiResult cuptiGetResultString(CUptiResult result, const char **str)
{
#define NAME(code) [code] = #code
    static const char *const names[] = {
        NAME(CUPTI_SUCCESS),
        NAME(CUPTI_ERROR_INVALID_PARAMETER),
        NAME(CUPTI_ERROR_INVALID_CONTEXT),
        NAME(CUPTI_ERROR_INVALID_OPERATION),
        NAME(CUPTI_ERROR_PARAMETER_SIZE_NOT_SUFFICIENT),
        NAME(CUPTI_ERROR_MAX_LIMIT_REACHED),
        NAME(CUPTI_ERROR_NOT_INITIALIZED),
        NAME(CUPTI_ERROR_INVALID_STREAM),
        NAME(CUPTI_ERROR_INVALID_KIND),
        NAME(CUPTI_ERROR_HARDWARE),
        NAME(CUPTI_ERROR_INVALID_DEVICE),
        NAME(CUPTI_ERROR_OUT_OF_MEMORY),
        NAME(CUPTI_ERROR_CMP_DEVICE_NOT_SUPPORTED),
        NAME(CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED),
    };
    if (!str)
        return CUPTI_ERROR_INVALID_PARAMETER;
    *str = result < SIM_COUNT(names) && names[result] ? names[result] : "CUPTI_ERROR_UNKNOWN";
    return CUPTI_SUCCESS;
}

SIM_EXPORT CUptiResult cuptiDeviceSupported(SIM_UNUSED CUdevice dev, int *support)
{
    if (!support)
        return CUPTI_ERROR_INVALID_PARAMETER;
    *support = !sim_switch("SIM_UNKNOWN_DEVICE", 0);
    return CUPTI_SUCCESS;
}

SIM_EXPORT CUptiResult cuptiFinalize(void)
{
    if (SIM_ENTER())
        sim_violation("cuptiFinalize was called");
    sim_note(SIM_DISPLACED);
    sim_disable_all_kinds();
    return CUPTI_SUCCESS;
}

static CUptiResult find_id(CUcontext context, CUstream stream, const uint32_t *answer,
                           struct sim_place *place)
{
    if (!answer)
        return CUPTI_ERROR_INVALID_PARAMETER;
    if (sim_driver->locate(context, stream, place))
        return CUPTI_SUCCESS;
    return stream ? CUPTI_ERROR_INVALID_STREAM : CUPTI_ERROR_INVALID_CONTEXT;
}

#define ANSWER_ID(context, stream, answer, member)                 \
    struct sim_place place;                                        \
    SIM_ENTER();                                                   \
    CUptiResult result = find_id(context, stream, answer, &place); \
    if (result == CUPTI_SUCCESS)                                   \
        *(answer) = place.member;                                  \
    return result

SIM_EXPORT CUptiResult cuptiGetContextId(CUcontext context, uint32_t *contextId)
{
    ANSWER_ID(context, NULL, contextId, context);
}

SIM_EXPORT CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *deviceId)
{
    ANSWER_ID(context, NULL, deviceId, device);
}

SIM_EXPORT CUptiResult cuptiGetStreamId(CUcontext context, CUstream stream, uint32_t *streamId)
{
    ANSWER_ID(context, stream ? stream : CU_STREAM_LEGACY, streamId, stream);
}

SIM_EXPORT CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream stream,
                                          uint8_t perThreadStream, uint32_t *streamId)
{
    CUstream by_default = perThreadStream ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
    ANSWER_ID(context, stream ? stream : by_default, streamId, stream);
}
