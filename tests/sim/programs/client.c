/* A CUPTI client that keeps every rule, except the one that MISTAKE names. It prints its callbacks
 * and records as JSON lines, and saves its buffers in the file that BUFFERS names. */
#include <cupti.h>
#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/sim/common/common.h"

#define KIND(name) CUPTI_ACTIVITY_KIND_##name
#define CUPTI(name) ((__typeof__(name) *)dlsym(cupti, #name))

static void *cupti;
static CUpti_SubscriberHandle subscriber;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool first_call_returned, finished;
static bool quiet;

static bool mistake(const char *name)
{
    const char *chosen = getenv("MISTAKE");
    return chosen && strcmp(chosen, name) == 0;
}

static void call_cuda(void)
{
    int version;
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    ((__typeof__(cuDriverGetVersion) *)dlsym(driver, "cuDriverGetVersion"))(&version);
}

static void print_record(const CUpti_Activity *record)
{
    const CUpti_ActivityKernel10 *kernel = (const void *)record;
    const CUpti_ActivityMemcpy6 *copy = (const void *)record;
    uint32_t correlation =
        copy->kind == KIND(MEMCPY) || copy->kind == KIND(MEMSET) ? copy->correlationId : 0;
    if (record->kind == KIND(CONCURRENT_KERNEL))
        correlation = kernel->correlationId;
    if (correlation)
        printf("{\"kind\":%d,\"correlation\":%u,\"runtime_correlation\":%u,\"start\":%" PRIu64
               ",\"end\":%" PRIu64 "}\n",
               record->kind, correlation,
               record->kind == KIND(MEMCPY) ? copy->runtimeCorrelationId : 0, copy->start,
               copy->end);
    else if (record->kind == KIND(OVERHEAD))
        printf("{\"kind\":%d,\"overhead\":%d}\n", record->kind,
               ((const CUpti_ActivityOverhead3 *)record)->overheadKind >> 16);
    else
        printf("{\"kind\":%d}\n", record->kind);
}

static void give_buffer(uint8_t **buffer, size_t *size, size_t *record_limit)
{
    *size = mistake("huge_buffer") ? 8 << 20 : 1 << 20;
    *buffer = calloc(1, *size + 8);
    *record_limit = 0;
    if (mistake("dirty_buffer"))
        memset(*buffer, 1, *size);
    if (mistake("misaligned_buffer"))
        *buffer += 4;
    if (mistake("refused_buffer"))
        *size = 0;
}

static void take_buffer(SIM_UNUSED CUcontext context, SIM_UNUSED uint32_t stream, uint8_t *buffer,
                        SIM_UNUSED size_t size, size_t used)
{
    __typeof__(cuptiActivityGetNextRecord) *next = CUPTI(cuptiActivityGetNextRecord);
    FILE *saved = getenv("BUFFERS") ? fopen(getenv("BUFFERS"), "ae") : NULL;
    if (saved) {
        fwrite(buffer, 1, used, saved);
        fclose(saved);
    }
    if (mistake("flush_in_buffer_callback"))
        CUPTI(cuptiActivityFlushAll)(0);
    if (mistake("cuda_in_buffer_callback"))
        call_cuda();
    for (CUpti_Activity *record = NULL;
         !mistake("no_next_record") && next(buffer, used, &record) == CUPTI_SUCCESS;)
        if (!quiet)
            print_record(record);
    free(buffer);
}

static void *flush(SIM_UNUSED void *unused)
{
    call_cuda(); /* asking for the version does not make this one of the program's threads */
    CUPTI(cuptiActivityFlushAll)(0);
    return NULL;
}

static void flush_from_thread(void)
{
    sigset_t all;
    sigset_t before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, mistake("signals_unblocked") ? NULL : &all, &before);
    pthread_create(&thread, NULL, flush, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_join(thread, NULL);
}

static void finish(void)
{
    size_t dropped = 0;
    if (atomic_exchange(&finished, true)) {
        if (mistake("thread_not_stopped"))
            flush_from_thread();
        return;
    }
    if (!mistake("no_flushing_thread"))
        flush_from_thread();
    if (mistake("lock_held"))
        pthread_mutex_lock(&lock);
    CUPTI(cuptiActivityFlushAll)(mistake("unforced_flush") ? 0 : CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    if (!mistake("no_dropped_count"))
        CUPTI(cuptiActivityGetNumDroppedRecords)(NULL, 0, &dropped);
    if (mistake("disable_when_displaced"))
        CUPTI(cuptiActivityDisable)(KIND(MEMCPY));
    if (mistake("finalize"))
        CUPTI(cuptiFinalize)();
    printf("{\"dropped\":%zu}\n", dropped);
}

static void forget_in_child(void)
{
    finished = !mistake("call_in_child");
}

static void on_call(CUpti_CallbackDomain domain, CUpti_CallbackId id,
                    const CUpti_CallbackData *call)
{
    bool runtime = domain == CUPTI_CB_DOMAIN_RUNTIME_API;
    bool entry = call->callbackSite == CUPTI_API_ENTER;
    if (!quiet)
        printf("{\"call\":\"%s\",\"id\":%u,\"entry\":%d,\"correlation\":%u,\"params\":%d}\n",
               call->functionName, id, entry, call->correlationId, call->functionParams != NULL);
    if (mistake("cuda_in_callback"))
        call_cuda();
    if (runtime && entry && id == CUPTI_RUNTIME_TRACE_CBID_cudaDeviceReset_v3020 &&
        !mistake("no_flush_on_reset"))
        CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    for (int i = 0; i < 50 && runtime && entry && mistake("flush_when_displaced"); i++)
        CUPTI(cuptiActivityFlushAll)(0);
    if (runtime && !entry && !atomic_exchange(&first_call_returned, true) &&
        !mistake("early_atexit"))
        atexit(finish);
}

static void on_callback(SIM_UNUSED void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                        const void *data)
{
    if (domain == CUPTI_CB_DOMAIN_STATE)
        printf("{\"fatal\":%u}\n", id);
    else
        on_call(domain, id, data);
}

static uint64_t read_clock(void)
{
    return sim_now();
}

static void set_attribute(CUpti_ActivityAttribute attribute, uint8_t value)
{
    size_t size = sizeof value;
    CUPTI(cuptiActivitySetAttribute)(attribute, &size, &value);
}

static void configure(void)
{
    CUPTI(cuptiActivityRegisterTimestampCallback)(read_clock);
    if (mistake("clock_twice"))
        CUPTI(cuptiActivityRegisterTimestampCallback)(read_clock);
    if (!mistake("pthread_ids"))
        CUPTI(cuptiSetThreadIdType)(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
    set_attribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, !mistake("not_zeroed"));
    set_attribute(CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER, mistake("per_thread_buffers"));
    if (!mistake("kind_before_buffers"))
        CUPTI(cuptiActivityRegisterCallbacks)(give_buffer, take_buffer);
    if (mistake("buffers_twice"))
        CUPTI(cuptiActivityRegisterCallbacks)(give_buffer, take_buffer);
    if (mistake("late_attribute"))
        set_attribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, 1);
}

static void enable(void)
{
    static const CUpti_ActivityKind kinds[] = {
        KIND(RUNTIME), KIND(DRIVER), KIND(CONCURRENT_KERNEL), KIND(MEMCPY),
        KIND(MEMCPY2), KIND(MEMSET), KIND(OVERHEAD),          KIND(STREAM),
        KIND(CONTEXT), KIND(DEVICE)};
    for (size_t i = 0; i < SIM_COUNT(kinds) - mistake("missing_kind"); i++)
        CUPTI(cuptiActivityEnable)(kinds[i]);
    if (mistake("serial_kernels"))
        CUPTI(cuptiActivityEnable)(KIND(KERNEL));
    if (mistake("event_timestamps"))
        CUPTI(cuptiActivityEnableCudaEventDeviceTimestamps)(1);
    CUPTI(cuptiEnableDomain)(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API);
    CUPTI(cuptiEnableDomain)(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
    if (!mistake("missing_callback"))
        CUPTI(cuptiEnableDomain)(1, subscriber, CUPTI_CB_DOMAIN_STATE);
}

static void start(void)
{
    uint32_t version;
    quiet = getenv("QUIET");
    setvbuf(stdout, NULL, _IOLBF, 0);
    cupti = dlopen("libcupti.so.13", RTLD_NOW | RTLD_LOCAL);
    if (!cupti)
        return;
    CUPTI(cuptiGetVersion)(&version);
    printf("{\"version\":%u,\"can_trim\":%d}\n", version,
           CUPTI(cuptiActivityEnableRuntimeApi) != NULL);
    if (mistake("call_before_subscribe"))
        configure();
    if (CUPTI(cuptiSubscribe)(&subscriber, on_callback, NULL) && !mistake("ignore_refusal"))
        return;
    if (mistake("subscribe_twice"))
        CUPTI(cuptiSubscribe)(&subscriber, on_callback, NULL);
    if (mistake("second_cupti")) {
        cupti = dlopen("libcupti.so.12", RTLD_NOW | RTLD_LOCAL);
        CUPTI(cuptiSubscribe)(&subscriber, on_callback, NULL);
    }
    configure();
    enable();
    pthread_atfork(NULL, NULL, forget_in_child);
    atexit(finish);
    if (mistake("dlclose"))
        dlclose(cupti);
}

SIM_EXPORT int InitializeInjection(void)
{
    static atomic_bool entered;
    if (mistake("cuda_in_injection"))
        ((__typeof__(cuInit) *)dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuInit"))(0);
    if (!atomic_exchange(&entered, true) && !cupti)
        start();
    return !mistake("injection_returns_0");
}

__attribute__((constructor)) static void start_too_early(void)
{
    if (mistake("start_in_constructor"))
        start();
}
