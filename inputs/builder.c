#include "inputs/builder.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "common/array.h"

void tc_builder_remember(struct tc_builder *builder, struct tc_map *map, uint64_t key,
                         uint32_t value)
{
    if (value == TC_NONE || !tc_map_put(map, key, value))
        builder->trace->out_of_memory = true;
}

uint32_t tc_builder_intern(struct tc_builder *builder, struct tc_text text)
{
    return tc_trace_intern_bytes(builder->trace, text.length ? text.at : "", text.length);
}

uint32_t tc_builder_stream(struct tc_builder *builder, uint32_t device, uint32_t context,
                           uint32_t id)
{
    if (id == TC_NONE)
        return TC_NONE;
    uint32_t index = tc_map_get(&builder->streams, tc_pair(device, id));
    if (index == TC_NONE) {
        index = tc_trace_add_stream(builder->trace,
                                    &(struct tc_stream){id, device, context, TC_STREAM_UNKNOWN});
        tc_builder_remember(builder, &builder->streams, tc_pair(device, id), index);
    }
    return index;
}

static struct tc_text without_suffixes(struct tc_text name)
{
    for (;;) {
        struct tc_text stem = name;

        while (stem.length && isdigit((unsigned char)stem.at[stem.length - 1]))
            stem.length--;
        if (stem.length < name.length && tc_text_ends(stem, "_v"))
            name.length = stem.length - strlen("_v");
        else if (tc_text_ends(name, "_ptsz") || tc_text_ends(name, "_ptds"))
            name.length -= strlen("_ptsz");
        else
            return name;
    }
}

struct tc_call tc_builder_call(struct tc_builder *builder, uint32_t name)
{
    struct tc_call call = {.stream = TC_NONE, .event = TC_NONE, .stack = TC_NONE};

    call.name = tc_map_get(&builder->call_names, name);
    if (call.name == TC_NONE) {
        struct tc_text full = tc_text_of(tc_trace_text(builder->trace, name));

        call.name = tc_builder_intern(builder, without_suffixes(full));
        tc_builder_remember(builder, &builder->call_names, name, call.name);
        tc_builder_remember(builder, &builder->roles, name, tc_role_of(full.at));
    }
    call.role = (uint8_t)tc_map_get(&builder->roles, name);
    return call;
}

bool tc_overhead_kind(struct tc_text name, uint8_t *span_kind)
{
    bool loads_code = tc_text_find(name, "Loading") || tc_text_find(name, "Compiler") ||
                      tc_text_find(name, "JIT");

    *span_kind = loads_code ? TC_SPAN_STARTUP : TC_SPAN_OVERHEAD;
    return !tc_text_find(name, "Command Buffer Full");
}

struct links {
    struct tc_map syncs, event_records, context_streams;
    uint32_t event_count;
};

/* Each record call is an event of its own, since event ids are reused. */
static void link_event(struct tc_trace *trace, struct links *links,
                       const struct tc_sync_record *sync, struct tc_call *waiter)
{
    uint32_t index = tc_map_get(&links->event_records, sync->event_record);

    if (index == TC_NONE || trace->calls.at[index].start_ns > waiter->end_ns)
        return;
    struct tc_call *record = &trace->calls.at[index];
    if (record->stream == TC_NONE)
        record->stream = sync->event_stream;
    if (record->stream == TC_NONE)
        return;
    if (record->event == TC_NONE)
        record->event = links->event_count++;
    waiter->event = record->event;
}

static void link_call(struct tc_trace *trace, struct links *links,
                      const struct tc_sync_record *sync, struct tc_call *call)
{
    if (call->role == TC_ROLE_DEVICE_SYNC)
        call->stream = tc_map_get(&links->context_streams, tc_pair(sync->device, sync->context));
    else if (sync->stream != TC_NONE)
        call->stream = sync->stream;
    if (sync->event_record && call->role != TC_ROLE_EVENT_RECORD)
        link_event(trace, links, sync, call);
}

static void apply_sync_records(struct tc_builder *builder)
{
    struct tc_trace *trace = builder->trace;
    struct links links = {0};

    for (uint32_t i = 0; i < builder->syncs.count; i++)
        if (builder->syncs.at[i].correlation)
            tc_builder_remember(builder, &links.syncs, builder->syncs.at[i].correlation, i);
    for (uint32_t i = trace->streams.count; i-- > 0;)
        tc_builder_remember(builder, &links.context_streams,
                            tc_pair(trace->streams.at[i].device, trace->streams.at[i].context), i);
    for (uint32_t i = 0; i < trace->calls.count; i++)
        if (trace->calls.at[i].role == TC_ROLE_EVENT_RECORD)
            tc_builder_remember(builder, &links.event_records, trace->calls.at[i].correlation, i);
    for (uint32_t i = 0; i < trace->calls.count; i++) {
        uint32_t sync = tc_map_get(&links.syncs, trace->calls.at[i].correlation);

        if (sync != TC_NONE)
            link_call(trace, &links, &builder->syncs.at[sync], &trace->calls.at[i]);
    }
    tc_map_free(&links.syncs);
    tc_map_free(&links.event_records);
    tc_map_free(&links.context_streams);
}

/* Files list every device of the machine. Keeps those that have streams, if any has. */
static void add_devices_in_use(struct tc_builder *builder)
{
    struct tc_trace *trace = builder->trace;
    struct tc_map in_use = {0};

    for (uint32_t i = 0; i < trace->streams.count; i++)
        tc_builder_remember(builder, &in_use, trace->streams.at[i].device, i);
    for (uint32_t i = 0; i < builder->devices.count; i++)
        if (!in_use.count || tc_map_get(&in_use, builder->devices.at[i].ordinal) != TC_NONE)
            tc_trace_add_device(trace, &builder->devices.at[i]);
    tc_map_free(&in_use);
}

struct tc_trace *tc_builder_finish(struct tc_builder *builder, bool ok, const char *path,
                                   struct tc_error *error)
{
    struct tc_trace *trace = builder->trace;

    if (ok && !trace->out_of_memory) {
        if (builder->syncs.count)
            apply_sync_records(builder);
        add_devices_in_use(builder);
        tc_trace_notice(trace, TC_NOTICE_UNUSABLE_EVENTS, (int64_t)builder->unusable,
                        "Events left out for want of a usable time, name or thread: %" PRIu64 ".",
                        builder->unusable);
    }
    if (ok && trace->out_of_memory)
        ok = tc_fail(error, "%s: out of memory", path);
    tc_map_free(&builder->streams);
    tc_map_free(&builder->call_names);
    tc_map_free(&builder->roles);
    free(builder->syncs.at);
    free(builder->devices.at);
    *builder = (struct tc_builder){0};
    if (ok)
        return trace;
    tc_trace_free(trace);
    return NULL;
}
