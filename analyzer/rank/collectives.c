/* Finds a process's collective kernels, and the calls that each of them serves. */
#include <string.h>

#include "analyzer/rank/reduction.h"
#include "common/sort.h"

struct collector {
    struct tc_reduction *reduction;
    uint8_t *kinds;        /* by text, of kernels */
    struct tc_map *setups; /* by communicator and thread: the record of its set-up */
    bool *is_served;       /* by the summary's operation, from `first_op` */
    uint32_t first_op;
};

/* A record of a call, or a launch inside one of NCCL's ranges. */
struct event {
    int64_t time_ns;
    uint32_t thread, record, span, call;
};

static enum tc_collective_kind kind_of_op(const struct collector *collector, uint32_t index)
{
    const struct tc_reduction *reduction = collector->reduction;
    uint32_t name = reduction->trace->ops.at[index].name;

    if (tc_category_of_op(reduction->graph->prepared, index) != TC_CATEGORY_COMMUNICATION)
        return TC_COLLECTIVE_NONE;
    if (collector->kinds[name] == TC_COLLECTIVE_NONE)
        collector->kinds[name] =
            (uint8_t)tc_collective_kind_of_kernel(tc_trace_text(reduction->trace, name));
    return collector->kinds[name];
}

static void add_op(const struct collector *collector, uint32_t index,
                   const struct tc_stretches *compute)
{
    const struct tc_reduction *reduction = collector->reduction;
    const struct tc_prepared *prepared = reduction->graph->prepared;
    const struct tc_trace *trace = reduction->trace;
    const struct tc_op *op = &trace->ops.at[index];
    uint32_t call = prepared->op_calls[index], device = trace->streams.at[op->stream].device;
    /* A graph's kernels run on streams of the driver's choosing. */
    bool is_in_graph = call != TC_NONE && trace->calls.at[call].role == TC_ROLE_GRAPH_LAUNCH;

    reduction->op_numbers[index] = reduction->summary->ops.count;
    TC_APPEND(&reduction->summary->pool, reduction->summary->ops,
              (struct tc_rank_op){
                  .start_ns = op->start_ns + reduction->shift_ns,
                  .end_ns = op->end_ns + reduction->shift_ns,
                  .overlap_ns = tc_stretches_cover(compute, device, op->start_ns, op->end_ns),
                  .item = tc_item_named(reduction, TC_CATEGORY_COMMUNICATION,
                                        tc_trace_text(trace, op->name)),
                  .stream = op->stream,
                  .resource = tc_resource_named(reduction, prepared->stream_labels[op->stream]),
                  .device = device,
                  .lane = is_in_graph ? TC_NONE : trace->streams.at[op->stream].id,
              });
}

static void add_ops(const struct collector *collector)
{
    const struct tc_reduction *reduction = collector->reduction;
    const struct tc_prepared *prepared = reduction->graph->prepared;
    const struct tc_trace *trace = reduction->trace;
    struct tc_stretches compute = {0}; /* with the device for a thread */

    for (uint32_t i = 0; i < trace->ops.count; i++) {
        const struct tc_op *op = &trace->ops.at[i];

        if (tc_category_of_op(prepared, i) == TC_CATEGORY_KERNEL)
            TC_APPEND(reduction->scratch, compute.list,
                      (struct tc_stretch){op->start_ns, op->end_ns,
                                          trace->streams.at[op->stream].device, 0});
    }
    tc_stretches_seal(&compute);
    for (uint32_t i = 0; i < trace->ops.count; i++) {
        const struct tc_op *op = &trace->ops.at[i];
        enum tc_collective_kind kind = kind_of_op(collector, i);

        if (kind != TC_COLLECTIVE_NONE && kind != TC_COLLECTIVE_ONE_SIDED &&
            op->end_ns > op->start_ns && tc_owns(prepared, op->end_ns))
            add_op(collector, i, &compute);
    }
}

static enum tc_way way_of(const char *name, int32_t peer)
{
    if (peer < 0 || !name)
        return TC_WAY_ALL;
    if (strcasestr(name, "recv"))
        return TC_WAY_RECEIVE;
    return strcasestr(name, "send") ? TC_WAY_SEND : TC_WAY_ALL;
}

static uint64_t setup_key(const struct tc_collective *record, uint32_t thread)
{
    return record->communicator + thread;
}

/* `op` is the trace's. One that ended in another part of the run is that part's to tell of. */
static void add_call(const struct collector *collector, const struct tc_collective *record,
                     uint32_t span, uint32_t op, int64_t time_ns)
{
    const struct tc_reduction *reduction = collector->reduction;
    const struct tc_trace *trace = reduction->trace;
    const char *name = tc_trace_text(trace, span != TC_NONE ? trace->spans.at[span].name
                                                            : record->name_plus_one - 1);
    uint32_t number = op == TC_NONE ? TC_NONE : reduction->op_numbers[op];
    uint32_t setup = tc_map_get(collector->setups, setup_key(record, record->thread));

    if (setup == TC_NONE)
        setup = tc_map_get(collector->setups, setup_key(record, TC_NONE));
    const struct tc_collective *place =
        record->rank < 0 && setup != TC_NONE ? &trace->collectives.at[setup] : record;
    enum tc_collective_kind kind = name ? tc_collective_kind_of_call(name) : TC_COLLECTIVE_OTHER;
    enum tc_way way = way_of(name, record->peer);
    bool has_ended = op != TC_NONE && trace->ops.at[op].end_ns > trace->ops.at[op].start_ns;
    bool is_alone = place->rank_count == 1 || (way != TC_WAY_ALL && record->peer == place->rank);

    if (record->communicator == 0 || is_alone || (way != TC_WAY_ALL && place->rank < 0) ||
        (has_ended ? number == TC_NONE : !tc_owns(reduction->graph->prepared, time_ns)))
        return;
    /* NCCL gives the size of one rank's share of these. */
    bool is_share = span != TC_NONE &&
                    (kind == TC_COLLECTIVE_ALL_GATHER || kind == TC_COLLECTIVE_REDUCE_SCATTER ||
                     kind == TC_COLLECTIVE_ALL_TO_ALL);
    if (number != TC_NONE)
        collector->is_served[number - collector->first_op] = true;
    TC_APPEND(&reduction->summary->pool, reduction->summary->calls,
              (struct tc_rank_call){time_ns + reduction->shift_ns, record->bytes,
                                    record->communicator, record->sequence, number, record->peer,
                                    place->rank, place->rank_count, (uint8_t)kind, (uint8_t)way,
                                    is_share});
}

static void add_imported_calls(const struct collector *collector)
{
    const struct tc_reduction *reduction = collector->reduction;
    const struct tc_trace *trace = reduction->trace;
    struct tc_map *ops = tc_pool_map(reduction->scratch), *calls = tc_pool_map(reduction->scratch);

    for (uint32_t i = 0; i < trace->ops.count; i++)
        if (kind_of_op(collector, i) != TC_COLLECTIVE_NONE)
            tc_pool_put(reduction->scratch, ops, trace->ops.at[i].correlation, i);
    for (uint32_t i = 0; i < trace->calls.count; i++)
        if (trace->calls.at[i].role == TC_ROLE_LAUNCH &&
            reduction->graph->prepared->links[i].op == TC_NONE)
            tc_pool_put(reduction->scratch, calls, trace->calls.at[i].correlation, i);
    for (uint32_t i = 0; i < trace->collectives.count; i++) {
        const struct tc_collective *record = &trace->collectives.at[i];
        uint32_t op = tc_map_get(ops, record->correlation);
        uint32_t call = tc_map_get(calls, record->correlation);

        if (record->correlation != 0 && (op != TC_NONE || call != TC_NONE))
            add_call(collector, record, TC_NONE, op,
                     op != TC_NONE ? trace->ops.at[op].start_ns : trace->calls.at[call].start_ns);
    }
}

static bool is_setup(const struct tc_collective *record)
{
    return record->correlation == 0 && record->bytes < 0 && record->sequence == 0 &&
           record->rank_count > 0;
}

static uint32_t span_beginning(const struct tc_prepared *prepared, uint32_t thread, int64_t time)
{
    const struct tc_stretch *inner = tc_stretch_after(&prepared->innermost, thread, time);
    uint32_t span = inner ? inner->tag : TC_NONE;

    while (span != TC_NONE && prepared->trace->spans.at[span].start_ns > time)
        span = prepared->span_parents[span];
    return span != TC_NONE && prepared->trace->spans.at[span].start_ns == time ? span : TC_NONE;
}

static uint32_t nccl_range_around(const struct tc_prepared *prepared, uint32_t call,
                                  const bool *is_nccls)
{
    uint32_t span = prepared->links[call].span;

    while (span != TC_NONE && !tc_span_is_range(prepared->trace->spans.at[span].kind))
        span = prepared->span_parents[span];
    return span != TC_NONE && is_nccls[prepared->trace->spans.at[span].name] ? span : TC_NONE;
}

static int by_thread_then_time(const void *left, const void *right, void *context)
{
    const struct event *a = left, *b = right;

    (void)context;
    if (a->thread != b->thread)
        return TC_ORDER(a->thread, b->thread);
    return a->time_ns != b->time_ns ? TC_ORDER(a->time_ns, b->time_ns)
                                    : TC_ORDER(a->record, b->record);
}

static bool is_same_side(const struct tc_collective *a, const struct tc_collective *b)
{
    return a->communicator == b->communicator && a->rank == b->rank;
}

/*
 * A call launches in its own range, or leaves that to the end of its group. A group has one kernel
 * for each communicator, in the order of their first calls, or else one for each call.
 */
static void serve(const struct collector *collector, const struct event *records, uint32_t count,
                  const struct event *launches, uint32_t launch_count)
{
    const struct tc_reduction *reduction = collector->reduction;
    const struct tc_collective *all = reduction->trace->collectives.at;
    uint32_t *sides = TC_NEW(reduction->scratch, uint32_t, count), side_count = 0;
    bool is_group = launch_count > 0 && launches[0].span != records[count - 1].span;

    for (uint32_t i = 0; i < count; i++) {
        uint32_t like = i;

        while (like > 0 && !is_same_side(&all[records[like - 1].record], &all[records[i].record]))
            like--;
        sides[i] = like > 0 ? sides[like - 1] : side_count++;
    }
    for (uint32_t i = 0; i < count; i++) {
        uint32_t launch = TC_NONE;

        if (!is_group)
            launch = i + 1 == count ? launch_count - 1 : TC_NONE;
        else if (launch_count == side_count || launch_count == count)
            launch = launch_count == side_count ? sides[i] : i;
        uint32_t call = launch == TC_NONE ? TC_NONE : launches[launch].call;

        if (call == TC_NONE || !(reduction->trace->calls.at[call].flags & TC_CALL_CAPTURED))
            add_call(collector, &all[records[i].record], records[i].span,
                     call == TC_NONE ? TC_NONE : reduction->graph->prepared->links[call].op,
                     records[i].time_ns);
    }
    tc_pool_release(reduction->scratch, sides);
}

static void add_live_calls(const struct collector *collector)
{
    const struct tc_reduction *reduction = collector->reduction;
    const struct tc_prepared *prepared = reduction->graph->prepared;
    const struct tc_trace *trace = reduction->trace;
    bool *is_nccls = TC_NEW(reduction->scratch, bool, tc_trace_text_count(trace));
    TC_ARRAY(struct event) events = {0};

    for (uint32_t i = 0; i < trace->collectives.count; i++) {
        const struct tc_collective *record = &trace->collectives.at[i];

        if (is_setup(record)) {
            tc_pool_put(reduction->scratch, collector->setups, setup_key(record, record->thread),
                        i);
            tc_pool_put(reduction->scratch, collector->setups, setup_key(record, TC_NONE), i);
        } else if (record->correlation == 0 && record->thread < trace->threads.count) {
            uint32_t span = span_beginning(prepared, record->thread, record->time_ns);

            if (span != TC_NONE)
                TC_APPEND(reduction->scratch, events,
                          (struct event){record->time_ns, record->thread, i, span, TC_NONE});
        }
    }
    if (events.count == 0)
        return;
    for (uint32_t text = 0; text < tc_trace_text_count(trace); text++)
        is_nccls[text] = strncasecmp(tc_trace_text(trace, text), "nccl", strlen("nccl")) == 0;
    for (uint32_t i = 0; i < trace->calls.count; i++) {
        const struct tc_call *call = &trace->calls.at[i];
        uint32_t span =
            call->role == TC_ROLE_LAUNCH ? nccl_range_around(prepared, i, is_nccls) : TC_NONE;

        if (span != TC_NONE)
            TC_APPEND(reduction->scratch, events,
                      (struct event){call->start_ns, call->thread, TC_NONE, span, i});
    }
    tc_sort(events.at, events.count, sizeof *events.at, by_thread_then_time, NULL);
    for (uint32_t first = 0, end = 0; first < events.count; first = end) {
        const struct event *at = events.at;
        uint32_t launches = first;

        while (launches < events.count && at[launches].thread == at[first].thread &&
               at[launches].call == TC_NONE)
            launches++;
        for (end = launches; end < events.count && at[end].thread == at[first].thread &&
                             at[end].call != TC_NONE && at[end].span == at[launches].span;)
            end++;
        if (launches > first)
            serve(collector, at + first, launches - first, at + launches, end - launches);
    }
}

static int by_sequence(const void *left, const void *right, void *context)
{
    const struct tc_rank_call *a = left, *b = right;

    (void)context;
    if (a->sequence != b->sequence)
        return TC_ORDER(a->sequence, b->sequence);
    return a->kind != b->kind ? TC_ORDER(a->kind, b->kind) : TC_ORDER(a->bytes, b->bytes);
}

void tc_collect_collectives(struct tc_reduction *reduction)
{
    struct tc_rank_summary *summary = reduction->summary;
    const struct tc_trace *trace = reduction->trace;
    struct collector collector = {reduction,
                                  TC_NEW(reduction->scratch, uint8_t, tc_trace_text_count(trace)),
                                  tc_pool_map(reduction->scratch), .first_op = summary->ops.count};
    uint32_t first_call = summary->calls.count;

    reduction->op_numbers = tc_pool_indexes(reduction->scratch, trace->ops.count);
    add_ops(&collector);
    collector.is_served = TC_NEW(reduction->scratch, bool, summary->ops.count - collector.first_op);
    if (trace->collectives.count > 0) {
        add_imported_calls(&collector);
        add_live_calls(&collector);
    }
    for (uint32_t i = 0; i < trace->ops.count; i++) {
        uint32_t op = reduction->op_numbers[i];

        if (op != TC_NONE && !collector.is_served[op - collector.first_op])
            TC_APPEND(&summary->pool, summary->calls,
                      (struct tc_rank_call){summary->ops.at[op].start_ns, .bytes = -1, .op = op,
                                            .peer = -1, .rank = -1, .rank_count = -1,
                                            .kind = (uint8_t)kind_of_op(&collector, i)});
    }
    tc_sort_by_time(reduction->scratch, summary->calls.at + first_call,
                    summary->calls.count - first_call, sizeof *summary->calls.at, by_sequence,
                    NULL);
}
