/* The life of the driver, from cuInit to teardown, and the way in and out of every call. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/sim/driver/driver.h"

_Thread_local struct sim_call *sim_current_call;

static pthread_mutex_t state_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic CUresult status = CUDA_ERROR_NOT_INITIALIZED;
static atomic_bool started, injected, forked;
static _Atomic(const struct sim_observer *) observer;
static atomic_uint last_correlation = 100;
static _Thread_local int callbacks_running;
static _Thread_local bool injecting;

void sim_lock(void)
{
    pthread_mutex_lock(&state_lock);
}

void sim_unlock(void)
{
    pthread_mutex_unlock(&state_lock);
}

static uint32_t new_correlation(void)
{
    uint32_t id = 0;
    while (id == 0)
        id = (atomic_fetch_add_explicit(&last_correlation, 1, memory_order_relaxed) + 1) *
                 (1 + sim_settings.ids_skipped) +
             sim_settings.id_offset;
    return id;
}

static void enter(struct sim_call *call)
{
    if (callbacks_running)
        sim_violation("%s was called inside a CUPTI callback", call->name);
    call->outer = sim_current_call;
    bool inherits =
        call->outer && call->domain == CUPTI_CB_DOMAIN_DRIVER_API && !sim_settings.own_driver_ids;
    call->correlation = inherits ? call->outer->correlation : new_correlation();
    sim_current_call = call;
    const struct sim_observer *cupti = observer;
    if (cupti || sim_logging())
        call->start = sim_now();
    if (cupti)
        cupti->call(call, CUPTI_API_ENTER);
}

static void leave(struct sim_call *call)
{
    const struct sim_observer *cupti = observer;
    if (cupti)
        cupti->call(call, CUPTI_API_EXIT);
    sim_current_call = call->outer;
    if (call->outer)
        call->outer->blocked += call->blocked;
    else
        sim_log_call(call);
}

bool sim_driver_enter(struct sim_call *call, bool needs_init)
{
    enter(call);
    if (needs_init)
        call->result = (int)(sim_in_host_function() ? CUDA_ERROR_NOT_PERMITTED : status);
    return call->result == CUDA_SUCCESS;
}

CUresult sim_driver_leave(struct sim_call *call)
{
    leave(call);
    return (CUresult)call->result;
}

void sim_report_operation(const struct sim_operation *operation)
{
    const struct sim_observer *cupti = observer;
    if (operation->kind != SIM_WHOLE_GRAPH && !sim_is_promise(operation->end))
        sim_log_operation(operation);
    if (cupti)
        cupti->operation(operation);
}

void sim_report_resource(struct sim_resource resource)
{
    const struct sim_observer *cupti = observer;
    if (cupti)
        cupti->resource(&resource);
}

void sim_report_overhead(CUpti_ActivityOverheadKind kind, uint64_t start)
{
    const struct sim_observer *cupti = observer;
    if (cupti)
        cupti->overhead(kind, start, sim_now());
}

static bool was_set_at_exec(const char *assignment)
{
    FILE *environment = fopen("/proc/self/environ", "re");
    char *entry = NULL;
    size_t size = 0;
    bool found = false;
    while (environment && !found && getdelim(&entry, &size, '\0', environment) > 0)
        found = strncmp(entry, assignment, strlen(assignment)) == 0;
    if (environment)
        fclose(environment);
    free(entry);
    return found;
}

static void inject(void)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");
    if (atomic_exchange(&injected, true) || !path || !*path || sim_switch_is("SIM_INJECTION", "0"))
        return;
    if (sim_switch_is("SIM_INJECTION", "exec") && !was_set_at_exec("CUDA_INJECTION64_PATH="))
        return;
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    int (*initialize)(void) = library ? dlsym(library, "InitializeInjection") : NULL;
    injecting = true;
    if (initialize && initialize() != 1)
        sim_violation("InitializeInjection did not return 1");
    injecting = false;
}

static void tear_down(void)
{
    const struct sim_observer *cupti = observer;
    if (forked)
        return;
    status = CUDA_ERROR_DEINITIALIZED;
    if (cupti)
        cupti->teardown();
}

static void after_fork(void)
{
    if (!started)
        return;
    forked = true;
    status = CUDA_ERROR_NOT_INITIALIZED;
    observer = NULL;
}

__attribute__((constructor)) static void load(void)
{
    pthread_atfork(NULL, NULL, after_fork);
    sim_log_open();
}

static void start(void)
{
    sim_read_settings();
    inject();
    /* After the injection, so an exit handler that it registers runs too late. */
    atexit(tear_down);
    for (int i = 0; i < sim_settings.devices; i++)
        sim_report_resource((struct sim_resource){SIM_DEVICE_FOUND, .place.device = (uint32_t)i});
    status = sim_settings.devices > 0 ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

DRIVER_CALL(cuInit)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (injecting)
        sim_violation("CUDA was started from inside InitializeInjection");
    if (p->Flags)
        return CUDA_ERROR_INVALID_VALUE;
    started = true;
    if (!forked)
        pthread_once(&once, start);
    return status;
}

CUresult sim_status(void)
{
    return status;
}

static bool observe(const struct sim_observer *cupti)
{
    const struct sim_observer *none = NULL;
    return forked || atomic_compare_exchange_strong(&observer, &none, cupti);
}

static void count_callbacks(int change)
{
    callbacks_running += change;
}

static const struct sim_call *current_call(void)
{
    return sim_current_call;
}

SIM_EXPORT const struct sim_interface sim_interface = {
    .api = &sim_driver_api,
    .enter = enter,
    .leave = leave,
    .status = sim_status,
    .kernel_name = sim_driver_kernel_name,
    .allocate_variable = sim_allocate_variable,
    .observe = observe,
    .inject = inject,
    .count_callbacks = count_callbacks,
    .current_call = current_call,
    .new_correlation = new_correlation,
    .locate = sim_locate,
    .list_resources = sim_list_resources,
    .known = sim_known,
    .later = sim_later,
    .hold_next_kernel = sim_hold_next_kernel,
    .release = sim_release_work,
    .effects_done = sim_effects_done,
};
