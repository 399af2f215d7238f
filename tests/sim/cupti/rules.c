/* The rules for a CUPTI client. On a GPU a breach of most gives no error, only lost or wrong
 * records, a stall or a rare crash. Here it ends the run. README.md lists them. */
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "tests/sim/cupti/internal.h"

#define REQUIRE(condition, ...)         \
    do {                                \
        if (!(condition))               \
            sim_violation(__VA_ARGS__); \
    } while (0)

enum {
    SMALLEST_BUFFER = 256 << 10,
    LARGEST_BUFFER = 4 << 20,
    /* Flushes that show work to be missing, before a displaced client must have noticed. */
    FLUSHES_TO_NOTICE = 150
};

static const struct {
    CUpti_ActivityKind kind;
    const char *name;
} needed_kinds[] = {
#define NEEDED(name)      \
    {                     \
        KIND(name), #name \
    }
    NEEDED(CONCURRENT_KERNEL), NEEDED(MEMCPY), NEEDED(MEMCPY2), NEEDED(MEMSET),
    NEEDED(OVERHEAD),          NEEDED(STREAM), NEEDED(CONTEXT), NEEDED(DEVICE),

};

static const struct {
    CUpti_CallbackDomain domain;
    uint32_t id;
    const char *name;
} needed_callbacks[] = {
    {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaDeviceReset_v3020,
     "cudaDeviceReset"},
    {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaProfilerStart_v4000,
     "cudaProfilerStart"},
    {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaProfilerStop_v4000,
     "cudaProfilerStop"},
    {CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, "CUPTI_CBID_STATE_FATAL_ERROR"},
};

static struct {
    atomic_bool subscribed, refused, started_by_loader, has_clock, has_buffers;
    atomic_bool system_thread_ids, zeroed_buffers, shared_buffers;
    _Atomic uint64_t kinds, callbacks, first_work;
    atomic_bool owes_flush, owes_dropped_count, got_records, read_records, flushed_periodically;
    atomic_bool displaced, synced_since_displaced, failed, torn_down, forked;
    atomic_uint flushes, fruitless_flushes, flushes_under_way, flushes_in_capture;
    atomic_int captures;
    _Atomic uint64_t time_at_work;
} tracer;

static _Thread_local bool calls_cuda;
static _Thread_local unsigned flushes_at_last_return;

static bool is_one_of(const char *function, const char *const *names)
{
    while (*names && strcmp(*names, function) != 0)
        names++;
    return *names != NULL;
}

void sim_check_call(const char *function)
{
    /* A displaced client can only find out by flushing, and by reading what it still has. */
    static const char *const harmless[] = {
        "cuptiActivityFlushAll", "cuptiActivityGetNumDroppedRecords",
        "cuptiGetTimestamp",     "cuptiGetContextId",
        "cuptiGetDeviceId",      "cuptiGetStreamId",
        "cuptiGetStreamIdEx",    NULL};
    REQUIRE(!tracer.refused, "%s was called after cuptiSubscribe found another client", function);
    REQUIRE(tracer.subscribed || strstr(function, "cuptiSubscribe"),
            "%s was called before cuptiSubscribe", function);
    if (tracer.displaced)
        REQUIRE(is_one_of(function, harmless) && tracer.fruitless_flushes <= FLUSHES_TO_NOTICE,
                "%s was called after another client had taken over the buffers", function);
}

void sim_check_subscribe(CUptiResult result)
{
    REQUIRE(!tracer.subscribed, "cuptiSubscribe was called twice: start once");
    tracer.subscribed = result == CUPTI_SUCCESS;
    tracer.refused = result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    tracer.started_by_loader = !sim_driver->current_call() && sim_called_by_loader();
}

void sim_check_callback_enabled(CUpti_CallbackDomain domain, uint32_t id)
{
    /* The runtime's profiler calls make the driver's, so either will do. */
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API && id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStart)
        sim_check_callback_enabled(CUPTI_CB_DOMAIN_RUNTIME_API,
                                   CUPTI_RUNTIME_TRACE_CBID_cudaProfilerStart_v4000);
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API && id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStop)
        sim_check_callback_enabled(CUPTI_CB_DOMAIN_RUNTIME_API,
                                   CUPTI_RUNTIME_TRACE_CBID_cudaProfilerStop_v4000);
    for (size_t i = 0; i < SIM_COUNT(needed_callbacks); i++)
        if (needed_callbacks[i].domain == domain && needed_callbacks[i].id == id)
            tracer.callbacks |= 1ULL << i;
}

void sim_check_clock(void)
{
    REQUIRE(!atomic_exchange(&tracer.has_clock, true), "the clock was registered twice");
}

void sim_check_attribute(const char *name, int attribute, uint8_t value)
{
    bool has_stopped = tracer.kinds && !sim_kind_enabled(KIND(CONCURRENT_KERNEL));
    REQUIRE(!tracer.has_buffers || has_stopped,
            "%s was called after the buffer callbacks were registered", name);
    if (attribute == SIM_THREAD_ID_ATTRIBUTE)
        tracer.system_thread_ids = value == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
    if (attribute == CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER)
        tracer.zeroed_buffers = value;
    if (attribute == CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER)
        tracer.shared_buffers = !value;
}

void sim_check_buffer_callbacks(void)
{
    REQUIRE(!atomic_exchange(&tracer.has_buffers, true),
            "the buffer callbacks were registered twice");
    REQUIRE(tracer.system_thread_ids,
            "system thread ids were not chosen before the buffer callbacks");
    REQUIRE(tracer.zeroed_buffers, "zeroed buffers were not promised before the buffer callbacks");
    REQUIRE(tracer.shared_buffers || sim_release.version < SIM_CUPTI_13,
            "per-thread buffers were left on");
}

void sim_check_kind(CUpti_ActivityKind kind)
{
    REQUIRE(kind != KIND(KERNEL), "the kind KERNEL serializes the GPU: use CONCURRENT_KERNEL");

    REQUIRE(kind != KIND(CUDA_EVENT), "event timestamps add false dependencies");

    REQUIRE(tracer.has_buffers, "a kind was enabled before the buffer callbacks were registered");
    tracer.kinds |= 1ULL << (kind % 64);
}

void sim_check_buffer(const uint8_t *buffer, size_t size)
{
    REQUIRE(buffer && size, "a request for a buffer was refused");
    REQUIRE((uintptr_t)buffer % 8 == 0, "a buffer is not aligned to 8 bytes");
    REQUIRE(size >= SMALLEST_BUFFER && size <= LARGEST_BUFFER,
            "a buffer of %zu bytes is far from 1 MB", size);
}

static bool blocks_all_signals(void)
{
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number <= SIGSYS; number++)
        if (number != SIGKILL && number != SIGSTOP && !sigismember(&blocked, number))
            return false;
    return true;
}

void sim_check_disabling(CUpti_ActivityKind kind)
{
    REQUIRE(kind != KIND(CONCURRENT_KERNEL) || sim_cupti_settings.version != SIM_CUPTI_13,
            "switching kernels off can deadlock the CUPTI of CUDA 13.0");
    REQUIRE(!calls_cuda || !tracer.first_work,
            "a kind was switched off on a thread of the program");
}

void sim_note_flush_end(void)
{
    tracer.flushes_under_way--;
}

void sim_check_flush(bool forced, bool all_complete)
{
    REQUIRE(tracer.flushes_under_way++ == 0 || !forced,
            "a flush was forced while another was under way");
    tracer.flushes++;
    if (tracer.synced_since_displaced && all_complete)
        tracer.fruitless_flushes++;
    if (forced) {
        tracer.owes_dropped_count = true;
        tracer.owes_flush = false;
    } else if (!calls_cuda && sim_system_thread() != getpid()) {
        REQUIRE(blocks_all_signals(), "the flushing thread does not block all signals");
        REQUIRE(sim_cupti_settings.version != SIM_CUPTI_13,
                "a flush can crash the CUPTI of CUDA 13.0: flush only at the end");
        /* A capture may begin just as a flush does. */
        tracer.flushes_in_capture = tracer.captures > 0 ? tracer.flushes_in_capture + 1 : 0;
        REQUIRE(tracer.flushes_in_capture < 2,
                "buffers were flushed during the capture of a graph");
        REQUIRE(!tracer.torn_down || !tracer.first_work,
                "the flushing thread was not stopped at exit");
        tracer.flushed_periodically = true;
    }
}

void sim_note(enum sim_fact fact)
{
    static atomic_bool *const flags[] = {
        [SIM_RECORDS_DELIVERED] = &tracer.got_records,
        [SIM_RECORD_READ] = &tracer.read_records,
        [SIM_FAILED] = &tracer.failed,
    };
    if (fact == SIM_DROPPED_COUNT_READ) {
        tracer.owes_dropped_count = false;
    } else if (fact == SIM_DISPLACED) {
        tracer.displaced = tracer.has_buffers;
    } else if (fact == SIM_WORK_RECORDED) {
        /* Only the first work counts: other threads may go on launching during the exit. */
        if (!tracer.first_work && tracer.kinds) {
            tracer.first_work = sim_now();
            tracer.owes_flush = true;
        }
    } else if (!*flags[fact]) {
        *flags[fact] = true;
    }
}

/* Not the clock's time, which runs on while a busy machine lets no thread wake, and at exit. */
void sim_note_sleep(uint64_t length)
{
    if (tracer.owes_flush)
        tracer.time_at_work += length;
}

static void fail_early_start(void)
{
    sim_violation("CUPTI was started by a constructor, before the program called CUDA");
}

void sim_check_cuda_call(const struct sim_call *call, CUpti_ApiCallbackSite site)
{
    /* The tracer's own thread may ask for the versions. */
    if (!calls_cuda)
        calls_cuda = !strstr(call->name, "GetVersion");
    /* A library's constructor may call CUDA, and so start the tracer. */
    if (tracer.started_by_loader && atomic_exchange(&tracer.started_by_loader, false) &&
        !sim_called_by_loader())
        fail_early_start();
    if (site != CUPTI_API_EXIT)
        return;
    flushes_at_last_return = tracer.flushes;
    if (strstr(call->name, "BeginCapture") && call->result == 0)
        tracer.captures++;
    else if (strstr(call->name, "EndCapture") && tracer.captures > 0 && --tracer.captures == 0)
        tracer.flushes_in_capture = 0;
    if (tracer.displaced && (call->blocked || strstr(call->name, "Synchronize")))
        tracer.synced_since_displaced = true;
}

static bool is_tracing(void)
{
    return tracer.first_work && !tracer.displaced && !tracer.failed;
}

void sim_check_context_end(void)
{
    const struct sim_call *call = sim_driver->current_call();
    bool resets = call && call->outer && strcmp(call->outer->name, "cudaDeviceReset") == 0;
    if (!resets || !is_tracing() || !sim_kind_enabled(KIND(CONCURRENT_KERNEL)))
        return;
    REQUIRE(tracer.flushes != flushes_at_last_return, "no flush on entry to cudaDeviceReset");
    tracer.first_work = 0;
    tracer.owes_flush = false;
}

void sim_check_teardown(void)
{
    tracer.torn_down = true;
    /* After exit() in a signal handler, CUPTI's own lock may have kept the client from flushing. */
    if (!is_tracing() || sim_driver->current_call() || tracer.flushes_under_way > 0)
        return;
    for (size_t i = 0; i < SIM_COUNT(needed_kinds); i++)
        REQUIRE(tracer.kinds >> needed_kinds[i].kind & 1, "the kind %s was never enabled",
                needed_kinds[i].name);
    for (size_t i = 0; i < SIM_COUNT(needed_callbacks); i++) {
        bool exists = needed_callbacks[i].domain != CUPTI_CB_DOMAIN_STATE ||
                      sim_release.version > SIM_CUPTI_11_8;
        REQUIRE(!exists || tracer.callbacks >> i & 1, "the callback %s was never enabled",
                needed_callbacks[i].name);
    }
    REQUIRE(!tracer.owes_flush, "no forced flush before CUDA's teardown: register the exit handler "
                                "again once the first call has returned");
    REQUIRE(!tracer.owes_dropped_count, "the dropped count was not read after the last flush");
    REQUIRE(tracer.read_records || !tracer.got_records,
            "buffers were not read with cuptiActivityGetNextRecord");
    bool short_run = tracer.time_at_work < sim_cupti_settings.flush_within ||
                     sim_cupti_settings.version == SIM_CUPTI_13;
    REQUIRE(tracer.flushed_periodically || short_run || !sim_kind_enabled(KIND(CONCURRENT_KERNEL)),
            "no thread flushed the buffers during a long run");
}

static void after_fork(void)
{
    tracer.forked = true;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, after_fork);
}

__attribute__((destructor)) static void check_unloading(void)
{
    if (tracer.forked)
        return;
    if (tracer.started_by_loader)
        fail_early_start();
    REQUIRE(!tracer.subscribed || sim_called_by_exit(), "CUPTI was unloaded with dlclose");
}
