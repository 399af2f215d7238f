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

uint8_t tc_direction_in(struct tc_text name)
{
    const char *to = tc_text_find(name, "to");

    /* Older ROCm spells them out: "CopyDeviceToHost". */
    if (tc_text_find(name, "DeviceToHost"))
        return TC_DEVICE_TO_HOST;
    if (tc_text_find(name, "HostToDevice"))
        return TC_HOST_TO_DEVICE;
    if (tc_text_find(name, "DeviceToDevice") || tc_text_find(name, "Peer") ||
        tc_text_find(name, "ArrayToArray"))
        return TC_DEVICE_TO_DEVICE;
    /* An array (A) and a peer (P) are on a device. */
    if (!to || to == name.at || to + 2 == name.at + name.length || !strchr("HDAP", to[-1]) ||
        !strchr("HDAP", to[2]))
        return TC_DIRECTION_UNKNOWN;
    if (to[-1] == 'H')
        return to[2] == 'H' ? TC_HOST_TO_HOST : TC_HOST_TO_DEVICE;
    return to[2] == 'H' ? TC_DEVICE_TO_HOST : TC_DEVICE_TO_DEVICE;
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
    uint32_t role = tc_map_get(&builder->roles, name);
    call.role = role == TC_NONE ? TC_ROLE_UNKNOWN : (uint8_t)role;
    if (tc_role_has(call.role, TC_COPIES))
        call.direction = tc_direction_in(tc_text_of(tc_trace_text(builder->trace, name)));
    return call;
}

void tc_builder_size_kernel(struct tc_builder *builder, uint32_t op, int64_t blocks,
                            int64_t block_threads)
{
    if (op != TC_NONE && blocks > 0)
        TC_BUILDER_PUSH(
            builder, builder->kernel_sizes,
            (struct tc_kernel_size){op, tc_count_of(blocks), tc_count_of(block_threads)});
}

static void set_fills(struct tc_builder *builder)
{
    struct tc_trace *trace = builder->trace;
    struct tc_map multiprocessors = {0};

    for (uint32_t i = 0; i < builder->devices.count; i++)
        if (builder->devices.at[i].multiprocessors != TC_NONE)
            tc_builder_remember(builder, &multiprocessors, builder->devices.at[i].ordinal,
                                builder->devices.at[i].multiprocessors);
    for (uint32_t i = 0; i < builder->kernel_sizes.count; i++) {
        const struct tc_kernel_size *size = &builder->kernel_sizes.at[i];
        struct tc_op *op = &trace->ops.at[size->op];
        uint32_t count = tc_map_get(&multiprocessors, trace->streams.at[op->stream].device);

        if (op->kind == TC_OP_KERNEL)
            op->fill = (uint8_t)tc_fill_of(size->blocks, size->block_threads,
                                           count == TC_NONE ? 0 : count);
    }
    tc_map_free(&multiprocessors);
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
    for (uint32_t i = 0; i < builder->devices.count; i++) {
        struct tc_device device = {builder->devices.at[i].ordinal, builder->devices.at[i].name};

        if (device.name != TC_NONE &&
            (!in_use.count || tc_map_get(&in_use, device.ordinal) != TC_NONE))
            tc_trace_add_device(trace, &device);
    }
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
        set_fills(builder);
        tc_trace_notice(trace, TC_NOTICE_UNUSABLE_EVENTS, (int64_t)builder->unusable,
                        "Events left out for want of a usable time, name or thread: %" PRIu64 ".",
                        builder->unusable);
    }
    if (ok && trace->out_of_memory)
        ok = tc_fail(error, "%s: out of memory", path);
    tc_map_free(&builder->streams);
    tc_map_free(&builder->call_names);
    tc_map_free(&builder->roles);
    tc_map_free(&builder->span_frames);
    free(builder->syncs.at);
    free(builder->devices.at);
    free(builder->kernel_sizes.at);
    *builder = (struct tc_builder){0};
    if (ok)
        return trace;
    tc_trace_free(trace);
    return NULL;
}
