#include "preload/calls/callbacks.h"

#include "preload/calls/call.h"
#include "preload/cupti/activity.h"
#include "preload/cupti/client.h"
#include "preload/nvtx/ranges.h"
#include "preload/recorder/recorder.h"
#include "preload/session/session.h"

enum {
    ID_LIMIT = 1024
};

#define TC_CALL(way, symbol, role, id, form, form_id, ...) \
    _Static_assert((id) < ID_LIMIT && (form_id) < ID_LIMIT, "raise ID_LIMIT");
#include "tracecp/calls.def"

/* The ids of the two domains overlap. */
static const struct tc_row *runtime_rows[ID_LIMIT];
static const struct tc_row *driver_rows[ID_LIMIT];

static int64_t prepared_ns;
static TC_THREAD_LOCAL int64_t injection_start_ns;
static TC_THREAD_LOCAL int64_t injection_end_ns;
static TC_THREAD_LOCAL bool has_heard_from_runtime;
static TC_THREAD_LOCAL int64_t set_device_ns;
static TC_THREAD_LOCAL bool has_created_context;
static TC_THREAD_LOCAL int64_t unrecorded_setup_ns;

static void prepare(void)
{
    prepared_ns = tc_now();
    for (const struct tc_row *row = tc_rows; row < tc_rows + TC_ROW_COUNT; row++) {
        if (row->callback_id)
            (row->way == TC_WAY_DRIVER ? driver_rows : runtime_rows)[row->callback_id] = row;
    }
}

/* An older CUPTI refuses the ids that it does not know, and its runtime lacks those calls. */
static void enable_callbacks(const struct tc_cupti_functions *cupti, void *subscriber, bool enable)
{
    if (enable)
        prepare();
    for (uint32_t id = 0; id < ID_LIMIT; id++) {
        if (runtime_rows[id])
            cupti->EnableCallback(enable, subscriber, TC_CUPTI_CB_DOMAIN_RUNTIME_API, id);
        if (driver_rows[id])
            cupti->EnableCallback(enable, subscriber, TC_CUPTI_CB_DOMAIN_DRIVER_API, id);
    }
    cupti->EnableCallback(enable, subscriber, TC_CUPTI_CB_DOMAIN_RUNTIME_API,
                          TC_CUPTI_RUNTIME_TRACE_CBID_cudaSetDevice_v3020);
    cupti->EnableCallback(enable, subscriber, TC_CUPTI_CB_DOMAIN_RESOURCE,
                          TC_CUPTI_CBID_RESOURCE_CONTEXT_CREATED);
    for (uint32_t id = TC_CUPTI_CBID_STATE_FATAL_ERROR; id <= TC_CUPTI_CBID_STATE_WARNING; id++)
        cupti->EnableCallback(enable, subscriber, TC_CUPTI_CB_DOMAIN_STATE, id);
}

/* An allocation may be of managed memory. */
static bool is_work(const struct tc_row *row)
{
    return row && !tc_role_has(row->role, TC_DEFINES | TC_CONTROLS) && row->role != TC_ROLE_ALLOC;
}

static void enable_work(const struct tc_cupti_functions *cupti, void *subscriber, bool enable)
{
    for (uint32_t id = 0; id < ID_LIMIT; id++) {
        if (is_work(runtime_rows[id]))
            cupti->EnableCallback(enable, subscriber, TC_CUPTI_CB_DOMAIN_RUNTIME_API, id);
        if (is_work(driver_rows[id]))
            cupti->EnableCallback(enable, subscriber, TC_CUPTI_CB_DOMAIN_DRIVER_API, id);
    }
}

void tc_callbacks_note_injection(int64_t start_ns)
{
    injection_start_ns = start_ns;
    injection_end_ns = tc_now();
    tc_note_start_up("CUDA start-up", start_ns, injection_end_ns);
}

static uint32_t depth(void)
{
    return tc_this_thread ? tc_this_thread->depth : 0;
}

static void lend_correlation(uint32_t correlation)
{
    for (uint32_t i = 0; i < depth(); i++) {
        struct tc_open_call *call = &tc_this_thread->calls[i];
        if (call->record->correlation)
            continue;
        call->record->correlation = correlation;
        if (call->correlation_copy)
            TC_STORE(*call->correlation_copy, correlation);
    }
}

/*
 * The open call that this callback only sees again: through its wrapper, or as the launch that
 * CUDA 13's <<<>>> may report inside its own.
 */
static struct tc_open_call *same_call(const struct tc_row *row, uint32_t correlation)
{
    if (depth() == 0 || row->way == TC_WAY_DRIVER)
        return NULL;
    struct tc_open_call *call = &tc_this_thread->calls[depth() - 1];
    bool is_same = call->row->role == row->role && (call->by_wrapper || call->row != row) &&
                   (!call->record->correlation || call->record->correlation == correlation);
    return is_same ? call : NULL;
}

static struct tc_open_call *enter(const struct tc_row *row,
                                  const struct tc_CUpti_CallbackData *data)
{
    struct tc_arguments arguments = {0};
    if (data->functionParams)
        row->read(data->functionParams, &arguments);
    /* Only a context other than the current one, such as a green one, is worth naming. */
    if (arguments.names_context &&
        (depth() > 0 || arguments.handle_or_flags == (uintptr_t)data->context))
        arguments.handle_or_flags = 0;
    struct tc_open_call *call = same_call(row, data->correlationId);
    if (call)
        tc_call_lend(call, row, &arguments);
    else
        call = tc_call_enter(row, &arguments, false);
    lend_correlation(data->correlationId);
    return call;
}

/* A call that started the driver, or waited for it, has an exit callback but had none on entry. */
static struct tc_open_call *enter_late(const struct tc_row *row,
                                       const struct tc_CUpti_CallbackData *data)
{
    struct tc_open_call *call = enter(row, data);
    if (!call)
        return NULL;
    int64_t start_ns = injection_start_ns ? injection_start_ns : prepared_ns;
    call->record->start_ns = start_ns;
    if (TC_LOAD(tc_session_has_returned))
        tc_record_span(TC_RECORDED_STARTUP, "CUDA start-up", start_ns, tc_now());
    if (injection_start_ns)
        tc_record_span(TC_RECORDED_OVERHEAD, "tracecp: starting CUPTI", start_ns, injection_end_ns);
    return call;
}

static void leave(const struct tc_row *row, const struct tc_CUpti_CallbackData *data)
{
    struct tc_open_call *own = NULL;
    if (depth() == 0 && !has_heard_from_runtime && row->way != TC_WAY_DRIVER &&
        !tc_cupti_went_deaf_ns())
        own = enter_late(row, data);
    /* At its entry, a call that creates the context has none yet. */
    for (uint32_t i = 0; i < depth(); i++) {
        struct tc_open_call *call = &tc_this_thread->calls[i];
        if (data->context)
            call->record->context = (uint16_t)data->contextUid;
        if (!call->by_wrapper && call->row == row)
            own = call;
    }
    if (own)
        tc_call_leave(own, data->functionReturnValue ? *data->functionReturnValue : 0);
}

static bool allocates_managed_memory(const struct tc_row *row,
                                     const struct tc_CUpti_CallbackData *data)
{
    struct tc_arguments arguments = {0};
    if (row->role == TC_ROLE_ALLOC && data->functionParams)
        row->read(data->functionParams, &arguments);
    return arguments.is_managed;
}

/* Set-up does not open the recording, but may lie inside an NVTX range that will be in it. */
static void on_call(const struct tc_row *row, const struct tc_CUpti_CallbackData *data)
{
    if (data->callbackSite == TC_CUPTI_API_ENTER) {
        if (!enter(row, data) && row->role == TC_ROLE_SETUP && !unrecorded_setup_ns)
            unrecorded_setup_ns = tc_now();
        if (depth() > 0)
            tc_activity_note_recorded_call(data->correlationId);
        else if (tc_session_is_over())
            tc_activity_note_late_call(data->correlationId);
    } else {
        if (allocates_managed_memory(row, data))
            tc_cupti_note_managed_memory();
        leave(row, data);
        if (row->role == TC_ROLE_SETUP && unrecorded_setup_ns) {
            tc_note_start_up("CUDA start-up", unrecorded_setup_ns, tc_now());
            unrecorded_setup_ns = 0;
        }
    }
    if (row->way != TC_WAY_DRIVER)
        has_heard_from_runtime = true;
}

/* The first use of each further device hides a context's creation, as the very first call does. */
static void on_context_created(void)
{
    has_created_context = true;
    if (depth() > 0 && TC_LOAD(tc_session_has_returned))
        tc_record_span(TC_RECORDED_STARTUP, "context creation",
                       tc_this_thread->calls[0].record->start_ns, tc_now());
}

/* cudaSetDevice is not recorded, but from CUDA 12 on it creates the context, which is start-up. */
static void on_set_device(const struct tc_CUpti_CallbackData *data)
{
    if (data->callbackSite == TC_CUPTI_API_ENTER) {
        set_device_ns = tc_now();
        has_created_context = false;
        return;
    }
    int64_t start_ns = set_device_ns ? set_device_ns : injection_start_ns;
    if (has_created_context && start_ns)
        tc_note_start_up("context creation", start_ns, tc_now());
}

static void on_callback(void *user, uint32_t domain, uint32_t id, const void *data)
{
    (void)user;
    if (domain == TC_CUPTI_CB_DOMAIN_STATE) {
        tc_cupti_notify(id, data);
        if (id == TC_CUPTI_CBID_STATE_FATAL_ERROR)
            tc_drop_calls_of_callbacks();
    }
    if (tc_in_tracer || id >= ID_LIMIT)
        return;
    if (domain == TC_CUPTI_CB_DOMAIN_RUNTIME_API && runtime_rows[id])
        on_call(runtime_rows[id], data);
    else if (domain == TC_CUPTI_CB_DOMAIN_DRIVER_API && driver_rows[id])
        on_call(driver_rows[id], data);
    else if (domain == TC_CUPTI_CB_DOMAIN_RUNTIME_API &&
             id == TC_CUPTI_RUNTIME_TRACE_CBID_cudaSetDevice_v3020)
        on_set_device(data);
    else if (domain == TC_CUPTI_CB_DOMAIN_RESOURCE && id == TC_CUPTI_CBID_RESOURCE_CONTEXT_CREATED)
        on_context_created();
}

const struct tc_call_hooks tc_call_hooks = {
    {on_callback, enable_callbacks, enable_work}, tc_record_call_names, tc_measure_call_cost};
