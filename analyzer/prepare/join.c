/* Finds the call that submitted each device operation, by correlation id alone. */
#include "analyzer/prepare/prepare.h"
#include "common/sort.h"

/*
 * Ids mostly count up, so buckets are taken in order rather than scattered by a hash: on ten
 * million events that is the difference between streaming through memory and missing the cache.
 * An entry is a call's index, or the number of calls plus the index of a lent id.
 */
struct index {
    const struct tc_trace *trace;
    const struct tc_prepared *prepared;
    tc_lent_ids lent;
    uint32_t *buckets, *next;
    uint32_t bits;
    int64_t repeated;
};

static struct tc_lent_id entry_at(const struct index *index, uint32_t entry)
{
    const struct tc_trace *trace = index->trace;

    if (entry < trace->calls.count)
        return (struct tc_lent_id){trace->calls.at[entry].correlation, entry};
    return index->lent.at[entry - trace->calls.count];
}

static inline uint32_t *link_to(const struct index *index, uint32_t id)
{
    uint32_t spread = id + (id >> index->bits) * UINT32_C(0x9e3779b1);
    uint32_t *link = &index->buckets[spread & ((UINT32_C(1) << index->bits) - 1)];

    while (*link != TC_NONE && entry_at(index, *link).correlation != id)
        link = &index->next[*link];
    return link;
}

static inline void insert(struct index *index, uint32_t entry)
{
    const struct tc_call *calls = index->trace->calls.at;
    struct tc_lent_id id = entry_at(index, entry);
    enum tc_role role = calls[id.call].role;

    if (id.correlation == 0 || role == TC_ROLE_INERT || tc_role_has(role, TC_QUERIES))
        return;
    uint32_t *link = link_to(index, id.correlation);
    if (*link != TC_NONE) {
        uint32_t rival = entry_at(index, *link).call;
        index->repeated += rival != id.call && tc_owns(index->prepared, calls[id.call].start_ns);
        if (tc_role_has(calls[rival].role, TC_SUBMITS) && !tc_role_has(role, TC_SUBMITS))
            return;
    }
    index->next[entry] = *link == TC_NONE ? TC_NONE : index->next[*link];
    *link = entry;
}

static uint32_t find_call(const struct index *index, uint32_t id)
{
    uint32_t entry = *link_to(index, id);

    return entry == TC_NONE ? TC_NONE : entry_at(index, entry).call;
}

int64_t tc_join_ops(const struct tc_draft *draft, tc_lent_ids lent)
{
    const struct tc_trace *trace = draft->trace;
    uint32_t entries = trace->calls.count + lent.count, inserted = 0;
    struct index index = {trace, draft->prepared, lent, .bits = 4};

    while (UINT32_C(1) << index.bits < entries)
        index.bits++;
    index.buckets = tc_pool_indexes(draft->pool, (size_t)1 << index.bits);
    index.next = TC_ROOM(draft->pool, uint32_t, entries);
    for (uint32_t entry = trace->calls.count; entry < entries; entry++)
        insert(&index, entry);

    /* Where an id repeats, the latest call before the operation is its own. */
    for (uint32_t i = 0; i < trace->ops.count; i++) {
        const struct tc_op *op = &trace->ops.at[i];
        while (inserted < trace->calls.count && trace->calls.at[inserted].start_ns <= op->start_ns)
            insert(&index, inserted++);
        draft->prepared->op_calls[i] = find_call(&index, op->correlation);
    }
    while (inserted < trace->calls.count)
        insert(&index, inserted++);
    for (uint32_t i = 0; i < trace->ops.count; i++)
        if (draft->prepared->op_calls[i] == TC_NONE)
            draft->prepared->op_calls[i] = find_call(&index, trace->ops.at[i].correlation);

    tc_pool_release(draft->pool, index.buckets);
    tc_pool_release(draft->pool, index.next);
    return index.repeated;
}

static int break_tie(const void *left, const void *right, void *context)
{
    const struct tc_op *a = left, *b = right;
    const struct tc_trace *trace = context;
    const struct tc_stream *on_a = &trace->streams.at[a->stream],
                           *on_b = &trace->streams.at[b->stream];

    if (a->correlation != b->correlation)
        return TC_ORDER(a->correlation, b->correlation);
    if (a->end_ns != b->end_ns)
        return TC_ORDER(a->end_ns, b->end_ns);
    if (a->stream != b->stream)
        return TC_ORDER(tc_pair(on_a->device, on_a->id), tc_pair(on_b->device, on_b->id));
    return tc_compare_text(tc_trace_text(trace, a->name), tc_trace_text(trace, b->name));
}

void tc_sort_ops(const struct tc_draft *draft)
{
    struct tc_trace *trace = draft->trace;

    tc_sort_by_time(draft->pool, trace->ops.at, trace->ops.count, sizeof *trace->ops.at, break_tie,
                    trace);
}

static enum tc_role role_that_submits(enum tc_op_kind kind)
{
    static const enum tc_role roles[] = {
        [TC_OP_KERNEL] = TC_ROLE_LAUNCH,
        [TC_OP_MEMCPY] = TC_ROLE_COPY_ASYNC,
        [TC_OP_MEMSET] = TC_ROLE_MEMSET_ASYNC,
        [TC_OP_GRAPH] = TC_ROLE_GRAPH_LAUNCH,
        [TC_OP_HOST_FUNCTION] = TC_ROLE_HOST_FUNCTION,
    };

    return roles[kind];
}

static void warn_of_unknown_calls(const struct tc_draft *draft)
{
    const struct tc_trace *trace = draft->trace;
    uint32_t example = TC_NONE;
    int64_t count = 0;

    for (uint32_t i = 0; i < trace->calls.count; i++)
        if (trace->calls.at[i].role == TC_ROLE_UNKNOWN &&
            tc_owns(draft->prepared, trace->calls.at[i].start_ns) && count++ == 0)
            example = trace->calls.at[i].name;
    if (count)
        tc_trace_tally(draft->trace, TC_NOTICE_UNKNOWN_CALLS, count,
                       tc_pool_format(draft->pool,
                                      "Calls that tracecp does not know (such as %s), taken not to "
                                      "wait for the device",
                                      tc_trace_text(draft->trace, example)));
}

static bool has_a_record(const struct tc_call *call)
{
    /* Profilers leave out many memsets, and a graph may be empty. */
    return call->role == TC_ROLE_LAUNCH || tc_role_has(call->role, TC_COPIES);
}

void tc_link_calls(const struct tc_draft *draft)
{
    struct tc_trace *trace = draft->trace;
    int64_t without_call = 0, without_id = 0, without_op = 0;

    warn_of_unknown_calls(draft);
    draft->prepared->links = TC_ROOM(draft->pool, struct tc_call_links, trace->calls.count);
    for (uint32_t i = 0; i < trace->calls.count; i++)
        draft->prepared->links[i] = (struct tc_call_links){TC_NONE, TC_NONE};
    for (uint32_t i = 0; i < trace->ops.count; i++) {
        const struct tc_op *op = &trace->ops.at[i];
        uint32_t owner = draft->prepared->op_calls[i];

        if (owner == TC_NONE) {
            *(op->correlation ? &without_call : &without_id) +=
                tc_owns(draft->prepared, op->start_ns);
        } else if (draft->prepared->links[owner].op == TC_NONE) {
            struct tc_call *call = &trace->calls.at[owner];
            draft->prepared->links[owner].op = i;
            if (call->role == TC_ROLE_UNKNOWN)
                call->role = (uint8_t)role_that_submits(op->kind);
            if (op->kind == TC_OP_MEMCPY && tc_role_has(call->role, TC_COPIES)) {
                call->direction = op->direction;
                call->bytes = (uint32_t)TC_MIN(op->bytes, UINT32_MAX);
            }
        }
    }

    draft->prepared->duties = TC_NEW(draft->pool, uint8_t, trace->threads.count);
    for (uint32_t i = 0; i < trace->calls.count; i++) {
        const struct tc_call *call = &trace->calls.at[i];
        bool has_op = draft->prepared->links[i].op != TC_NONE;

        if (tc_call_submits(call) && tc_owns(draft->prepared, call->start_ns)) {
            draft->prepared->loss.calls++;
            draft->prepared->loss.graphs += call->role == TC_ROLE_GRAPH_LAUNCH;
            without_op += !has_op && has_a_record(call) && tc_device_covers(trace, call->start_ns);
        }
        enum tc_duty duty = TC_MAX(tc_duty_of_role(call->role), has_op ? TC_DUTY_FEEDS : 0);
        if (duty > draft->prepared->duties[call->thread])
            draft->prepared->duties[call->thread] = (uint8_t)duty;
    }
    tc_trace_tally(draft->trace, TC_NOTICE_WORK_WITHOUT_CALL, without_call,
                   "Device operations whose call lies outside the window or was not recorded");
    tc_trace_tally(draft->trace, TC_NOTICE_ZERO_IDS, without_id,
                   "Device operations with a zero id, joined to no call");
    if (tc_has_device_evidence(draft->prepared))
        tc_trace_tally(draft->trace, TC_NOTICE_CALL_WITHOUT_WORK, without_op,
                       "Launches and copies whose device operation lies outside the window or was "
                       "not recorded");
}
