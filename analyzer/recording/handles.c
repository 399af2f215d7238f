#include "analyzer/recording/handles.h"

#include <stdlib.h>

#include "common/array.h"

struct tc_handle {
    uint64_t stream; /* as the host names it; 0 for a default stream or an event */
    uint32_t first_life, life_count;
    uint32_t thread; /* the owner of a per-thread default stream; else TC_NONE */
    uint16_t context;
    bool is_default_stream;
};

/* Each handle has one life from before the recording, and one from each create. */
struct tc_life {
    int64_t from_ns;
    uint32_t handle;
    uint32_t stream; /* the trace's, once a call has needed it */
    uint16_t context;
    uint8_t kind; /* enum tc_stream_kind */
};

static uint32_t exhausted(struct tc_handles *handles)
{
    handles->trace->out_of_memory = true;
    return TC_NONE;
}

static void begin_life(struct tc_handles *handles, uint32_t handle, int64_t from_ns,
                       uint16_t context, enum tc_stream_kind kind)
{
    if (handle != TC_NONE && !TC_PUSH(handles->lives, (struct tc_life){from_ns, handle, TC_NONE,
                                                                       context, (uint8_t)kind}))
        exhausted(handles);
}

static uint32_t find_handle(struct tc_handles *handles, struct tc_map *known, uint64_t key,
                            struct tc_handle if_new, enum tc_stream_kind kind)
{
    uint32_t index = tc_map_get(known, key);

    if (index != TC_NONE)
        return index;
    index = handles->all.count;
    if (!TC_PUSH(handles->all, if_new) || !tc_map_put(known, key, index))
        return exhausted(handles);
    begin_life(handles, index, INT64_MIN, if_new.context, kind);
    return index;
}

static uint32_t default_stream(struct tc_handles *handles, uint16_t context, uint32_t thread)
{
    return find_handle(
        handles, &handles->default_streams, tc_pair(context, thread),
        (struct tc_handle){.thread = thread, .context = context, .is_default_stream = true},
        thread == TC_NONE ? TC_STREAM_LEGACY : TC_STREAM_BLOCKING);
}

static uint32_t created_stream(struct tc_handles *handles, const struct tc_call_record *record)
{
    return find_handle(
        handles, &handles->streams, record->stream,
        (struct tc_handle){.stream = record->stream, .thread = TC_NONE, .context = record->context},
        TC_STREAM_UNKNOWN);
}

void tc_handles_note_birth(struct tc_handles *handles, const struct tc_call_record *create)
{
    begin_life(handles, created_stream(handles, create), tc_recorded_time(create->end_ns),
               create->context,
               create->stream_flags & TC_STREAM_FLAG_NON_BLOCKING ? TC_STREAM_NON_BLOCKING
                                                                  : TC_STREAM_BLOCKING);
}

static uint32_t stream_of(struct tc_handles *handles, const struct tc_call_record *record,
                          const struct tc_call *call)
{
    if (!(record->flags & TC_RECORDED_STREAM)) {
        bool is_device_wide = call->role == TC_ROLE_DEVICE_SYNC || call->role == TC_ROLE_FREE ||
                              call->role == TC_ROLE_DEVICE_RESET;

        return is_device_wide ? default_stream(handles, record->context, TC_NONE) : TC_NONE;
    }
    if (record->stream == TC_HANDLE_PER_THREAD ||
        (record->stream == 0 && record->flags & TC_RECORDED_PER_THREAD))
        return default_stream(handles, record->context, call->thread);
    if (record->stream <= TC_HANDLE_LEGACY)
        return default_stream(handles, record->context, TC_NONE);
    return created_stream(handles, record);
}

static uint32_t event_of(struct tc_handles *handles, const struct tc_call_record *record,
                         enum tc_role role)
{
    if (!tc_role_has(role, TC_NAMES_EVENT) || record->event == 0)
        return TC_NONE;
    return find_handle(handles, &handles->events, record->event,
                       (struct tc_handle){.thread = TC_NONE}, TC_STREAM_UNKNOWN);
}

static void note_context(struct tc_handles *handles, uint16_t context)
{
    if (handles->first_context == 0)
        handles->first_context = context;
    handles->several_contexts |= context != 0 && context != handles->first_context;
}

void tc_handles_note_call(struct tc_handles *handles, const struct tc_call_record *record,
                          struct tc_call *call)
{
    bool is_create = call->role == TC_ROLE_STREAM_CREATE || call->role == TC_ROLE_EVENT_CREATE;

    call->stream = call->event = TC_NONE;
    if (call->flags & TC_CALL_NESTED ||
        (is_create && call->flags & (TC_CALL_FAILED | TC_CALL_UNFINISHED)))
        return;
    note_context(handles, record->context);
    call->stream = stream_of(handles, record, call);
    call->event = event_of(handles, record, call->role);

    /* Another thread may still be destroying the old handle when the create starts. */
    if (call->role == TC_ROLE_EVENT_CREATE)
        begin_life(handles, call->event, call->end_ns, 0, TC_STREAM_UNKNOWN);
    if (call->role == TC_ROLE_STREAM_CREATE && record->flags & TC_RECORDED_STREAM &&
        record->stream > TC_HANDLE_PER_THREAD)
        tc_handles_note_birth(handles, record);
}

static void place_context(struct tc_handles *handles, const struct tc_context_record *record)
{
    if ((record->device != TC_NONE &&
         !tc_map_put(&handles->devices, record->context, record->device)) ||
        (record->legacy_stream != TC_NONE &&
         !tc_map_put(&handles->legacy_ids, record->context, record->legacy_stream)))
        exhausted(handles);
}

uint32_t tc_handles_device_stream(struct tc_handles *handles, uint16_t context, uint32_t id)
{
    uint32_t stream = tc_map_get(&handles->device_streams, tc_pair(context, id));

    if (stream != TC_NONE)
        return stream;
    note_context(handles, context);
    uint32_t kind = tc_map_get(&handles->recording->stream_kinds, tc_pair(context, id));
    stream = tc_trace_add_stream(
        handles->trace,
        &(struct tc_stream){id, TC_NONE, context, kind != TC_NONE ? (uint8_t)kind : 0});
    if (stream == TC_NONE || !tc_map_put(&handles->device_streams, tc_pair(context, id), stream))
        return exhausted(handles);
    return stream;
}

static int by_handle_and_time(const void *left, const void *right)
{
    const struct tc_life *a = left, *b = right;

    if (a->handle != b->handle)
        return a->handle < b->handle ? -1 : 1;
    return (a->from_ns > b->from_ns) - (a->from_ns < b->from_ns);
}

static uint32_t life_at(const struct tc_handles *handles, uint32_t handle, int64_t time_ns)
{
    uint32_t life = handles->all.at[handle].first_life;

    for (uint32_t count = handles->all.at[handle].life_count; count > 1;) {
        uint32_t half = count / 2;

        life += handles->lives.at[life + half].from_ns <= time_ns ? half : 0;
        count -= half;
    }
    return life;
}

/* A thread's first call may come before it has a context. With only one, there is no doubt. */
static uint16_t known_context(const struct tc_handles *handles, uint16_t context)
{
    return context == 0 && !handles->several_contexts ? handles->first_context : context;
}

static struct tc_life *life_in_known_context(struct tc_handles *handles, struct tc_life *life)
{
    const struct tc_handle *handle = &handles->all.at[life->handle];
    uint32_t twin = TC_NONE;

    if (handle->is_default_stream)
        twin = tc_map_get(&handles->default_streams,
                          tc_pair(known_context(handles, life->context), handle->thread));
    return twin == TC_NONE ? life : &handles->lives.at[handles->all.at[twin].first_life];
}

static uint32_t stream_for(struct tc_handles *handles, struct tc_life *asked)
{
    if (asked->stream != TC_NONE)
        return asked->stream;
    struct tc_life *life = life_in_known_context(handles, asked);
    uint16_t context = known_context(handles, life->context);
    uint32_t legacy_id = tc_map_get(&handles->legacy_ids, context);

    if (life->stream == TC_NONE && life->kind == TC_STREAM_LEGACY && legacy_id != TC_NONE)
        life->stream = tc_handles_device_stream(handles, context, legacy_id);
    if (life->stream == TC_NONE)
        life->stream = tc_trace_add_stream(
            handles->trace, &(struct tc_stream){TC_NONE, TC_NONE, context, life->kind});
    return asked->stream = life->stream;
}

static void settle_calls(struct tc_handles *handles)
{
    struct tc_trace *trace = handles->trace;

    for (uint32_t i = 0; i < trace->calls.count; i++) {
        struct tc_call *call = &trace->calls.at[i];
        bool is_create = call->role == TC_ROLE_STREAM_CREATE || call->role == TC_ROLE_EVENT_CREATE;
        int64_t time_ns = is_create ? call->end_ns : call->start_ns;

        if (call->stream != TC_NONE)
            call->stream =
                stream_for(handles, &handles->lives.at[life_at(handles, call->stream, time_ns)]);
        if (call->event != TC_NONE)
            call->event = life_at(handles, call->event, time_ns);
    }
}

static void note_latest_birth(struct tc_handles *handles, uint64_t stream, int64_t before_ns)
{
    const struct tc_call_record *births = handles->recording->births.at;
    uint32_t low = 0;

    for (uint32_t high = handles->recording->births.count; low < high;) {
        uint32_t middle = low + (high - low) / 2;

        if (births[middle].stream < stream ||
            (births[middle].stream == stream && births[middle].end_ns < before_ns))
            low = middle + 1;
        else
            high = middle;
    }
    if (low > 0 && births[low - 1].stream == stream)
        tc_handles_note_birth(handles, &births[low - 1]);
}

void tc_handles_settle(struct tc_handles *handles, int64_t from_ns)
{
    struct tc_trace *trace = handles->trace;

    for (uint32_t i = 0; i < handles->recording->contexts.count; i++)
        place_context(handles, &handles->recording->contexts.at[i]);
    for (uint32_t i = 0; i < handles->all.count; i++)
        note_latest_birth(handles, handles->all.at[i].stream, from_ns);
    if (trace->out_of_memory)
        return;

    if (handles->lives.count > 0)
        qsort(handles->lives.at, handles->lives.count, sizeof *handles->lives.at,
              by_handle_and_time);
    for (uint32_t i = 0; i < handles->lives.count; i++) {
        struct tc_handle *handle = &handles->all.at[handles->lives.at[i].handle];

        if (handle->life_count++ == 0)
            handle->first_life = i;
    }
    settle_calls(handles);

    for (uint32_t i = 0; i < trace->streams.count; i++) {
        struct tc_stream *stream = &trace->streams.at[i];

        if (stream->device == TC_NONE)
            stream->device = tc_map_get(&handles->devices, stream->context);
        if (stream->id != TC_NONE &&
            stream->id == tc_map_get(&handles->legacy_ids, stream->context))
            stream->kind = TC_STREAM_LEGACY;
    }
}

void tc_handles_free(struct tc_handles *handles)
{
    free(handles->all.at);
    free(handles->lives.at);
    tc_map_free(&handles->streams);
    tc_map_free(&handles->default_streams);
    tc_map_free(&handles->events);
    tc_map_free(&handles->device_streams);
    tc_map_free(&handles->devices);
    tc_map_free(&handles->legacy_ids);
}
