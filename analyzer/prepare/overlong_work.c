/* Cuts short a device operation whose duration its stream's other work, or a sync, disproves. */
#include "analyzer/prepare/prepare.h"
#include "common/format.h"

#define NEVER INT64_MAX

struct repairs {
    const struct tc_draft *draft;
    int64_t count, largest_ns;
    bool moved_a_start;
};

static void cut(struct repairs *repairs, struct tc_op *op, int64_t start_ns, int64_t end_ns)
{
    repairs->largest_ns =
        TC_MAX(repairs->largest_ns, op->end_ns - op->start_ns - (end_ns - start_ns));
    repairs->moved_a_start |= start_ns != op->start_ns;
    op->start_ns = start_ns;
    op->end_ns = end_ns;
}

static const struct tc_call *call_of(const struct tc_draft *draft, uint32_t op)
{
    uint32_t call = draft->prepared->op_calls[op];

    return call == TC_NONE ? NULL : &draft->trace->calls.at[call];
}

static bool is_returned_sync(const struct tc_call *call)
{
    return (call->role == TC_ROLE_STREAM_SYNC || call->role == TC_ROLE_DEVICE_SYNC) &&
           !(call->flags & (TC_CALL_FAILED | TC_CALL_UNFINISHED | TC_CALL_CAPTURED));
}

/* The stream may have idled before its next operation, and a sync in between tells. */
static int64_t likely_end(const struct tc_draft *draft, uint32_t index, int64_t latest_ns)
{
    const struct tc_trace *trace = draft->trace;
    const struct tc_op *op = &trace->ops.at[index];
    const struct tc_call *own = call_of(draft, index), *end = trace->calls.at + trace->calls.count;

    for (const struct tc_call *call = own; own && call < end && call->start_ns < latest_ns; call++)
        if (is_returned_sync(call) && call->thread == own->thread && call->end_ns > op->start_ns &&
            (call->role == TC_ROLE_DEVICE_SYNC || call->stream == TC_NONE ||
             call->stream == op->stream || call->stream == own->stream))
            return TC_MIN(call->end_ns, latest_ns);
    return latest_ns;
}

/*
 * A kernel may start before the one ahead of it ends, and the nodes of graphs may share a stream
 * and run side by side. Nothing else runs from start to end inside another operation.
 */
static bool disproves(const struct tc_draft *draft, uint32_t inner, uint32_t outer)
{
    const struct tc_op *a = &draft->trace->ops.at[inner], *b = &draft->trace->ops.at[outer];
    const struct tc_call *call = call_of(draft, inner);

    return b->end_ns - a->end_ns > TC_IMPOSSIBLE_OVERLAP_NS && a->end_ns > a->start_ns &&
           a->correlation != b->correlation && draft->trace->streams.at[a->stream].id != TC_NONE &&
           (!call || call->start_ns <= a->start_ns + TC_CLOCK_SLACK_NS);
}

struct lane {
    uint32_t longest;  /* the operation that ends last so far */
    uint32_t follower; /* the first that started after it */
    bool is_counted;
};

static void cut_by_streams(struct repairs *repairs)
{
    const struct tc_draft *draft = repairs->draft;
    struct tc_op *ops = draft->trace->ops.at;
    struct lane *lanes = TC_NEW(draft->pool, struct lane, draft->trace->streams.count);

    for (uint32_t i = 0; i < draft->trace->streams.count; i++)
        lanes[i].longest = TC_NONE;
    for (uint32_t i = 0; i < draft->trace->ops.count; i++) {
        struct lane *lane = &lanes[ops[i].stream];
        struct tc_op *outer = lane->longest == TC_NONE ? NULL : &ops[lane->longest];

        if (outer && lane->follower == TC_NONE && ops[i].start_ns > outer->start_ns)
            lane->follower = i;
        if (outer && disproves(draft, i, lane->longest)) {
            const struct tc_call *own = call_of(draft, lane->longest), *other = call_of(draft, i);

            repairs->count += !lane->is_counted && tc_owns(draft->prepared, outer->start_ns);
            lane->is_counted = true;
            /* Work that was submitted ahead of it shows that its start is the wrong time. */
            if (own && other && other->end_ns <= own->start_ns && own->start_ns < outer->end_ns) {
                cut(repairs, outer, TC_MAX(ops[i].end_ns, own->start_ns), outer->end_ns);
                lane->follower = TC_NONE;
            } else {
                int64_t next_ns = ops[lane->follower == TC_NONE ? i : lane->follower].start_ns;
                cut(repairs, outer, outer->start_ns,
                    likely_end(draft, lane->longest, TC_MAX(next_ns, outer->start_ns)));
            }
        }
        if (!outer || ops[i].end_ns >= outer->end_ns)
            *lane = (struct lane){i, TC_NONE, false};
    }
    tc_pool_release(draft->pool, lanes);
}

/* What the device's work is spread over, which says what a sync that names nothing waited for. */
struct spread {
    bool is_one_stream, is_one_context, is_default_device;
};

static struct spread spread_of(const struct tc_trace *trace)
{
    const struct tc_stream *first = &trace->streams.at[trace->ops.at[0].stream];
    struct spread spread = {true, true, first->device == 0};

    for (uint32_t i = 0; i < trace->ops.count; i++) {
        const struct tc_stream *stream = &trace->streams.at[trace->ops.at[i].stream];

        spread.is_one_stream &= stream == first;
        spread.is_one_context &=
            stream->device == first->device && stream->context == first->context;
    }
    return spread;
}

/* One that returns at once may be for an idle stream or device. */
static bool awaits_all_work(const struct tc_call *sync, struct spread spread)
{
    bool has_blocked = sync->end_ns - sync->start_ns > TC_SLOW_CALL_NS;

    if (sync->role == TC_ROLE_DEVICE_SYNC)
        return spread.is_one_context && (has_blocked || spread.is_default_device);
    return sync->stream == TC_NONE && spread.is_one_stream && has_blocked;
}

/* By call: when the first sync returned that was sure to wait for its work on `streams[call]`. */
static int64_t *find_deadlines(const struct tc_draft *draft, struct tc_pool *scratch,
                               const uint32_t *streams)
{
    const struct tc_trace *trace = draft->trace;
    struct spread spread = spread_of(trace);
    int64_t *deadlines = TC_ROOM(scratch, int64_t, trace->calls.count), of_all = NEVER;
    int64_t *by_stream = TC_NEW(scratch, int64_t, trace->streams.count);

    for (uint32_t i = 0; i < trace->streams.count; i++)
        by_stream[i] = NEVER;
    for (uint32_t i = trace->calls.count; i-- > 0;) {
        const struct tc_call *call = &trace->calls.at[i];
        uint32_t stream = call->stream != TC_NONE ? call->stream : streams[i];

        deadlines[i] = TC_MIN(of_all, stream == TC_NONE ? NEVER : by_stream[stream]);
        if (is_returned_sync(call) && awaits_all_work(call, spread))
            of_all = TC_MIN(of_all, call->end_ns);
        else if (is_returned_sync(call) && call->role == TC_ROLE_STREAM_SYNC && stream != TC_NONE)
            by_stream[stream] = TC_MIN(by_stream[stream], call->end_ns);
    }
    return deadlines;
}

static void cut_by_syncs(struct repairs *repairs)
{
    const struct tc_draft *draft = repairs->draft;
    struct tc_trace *trace = draft->trace;
    const uint32_t *op_calls = draft->prepared->op_calls;
    struct tc_pool *scratch = tc_pool_within(draft->pool);
    uint32_t *streams = tc_pool_indexes(scratch, trace->calls.count);
    int64_t overrun_ns = NEVER; /* a deadline that later work started after */

    for (uint32_t i = 0; i < trace->ops.count; i++)
        if (op_calls[i] != TC_NONE && trace->calls.at[op_calls[i]].role != TC_ROLE_GRAPH_LAUNCH)
            streams[op_calls[i]] = trace->ops.at[i].stream;
    const int64_t *deadlines = find_deadlines(draft, scratch, streams);
    for (uint32_t i = trace->ops.count; i-- > 0;) {
        struct tc_op *op = &trace->ops.at[i];
        int64_t deadline = op_calls[i] == TC_NONE ? NEVER : deadlines[op_calls[i]];

        /* Where work even starts after its sync, the clock is late, and durations are right. */
        if (deadline == NEVER || deadline == overrun_ns)
            continue;
        if (op->start_ns >= deadline) {
            overrun_ns = deadline;
        } else if (op->end_ns - deadline >
                   TC_MAX(TC_IMPOSSIBLE_DELAY_NS, deadline - op->start_ns)) {
            repairs->count += tc_owns(draft->prepared, op->start_ns);
            cut(repairs, op, op->start_ns, deadline);
        }
    }
    tc_pool_release(draft->pool, scratch);
}

bool tc_cut_overlong_work(const struct tc_draft *draft)
{
    struct repairs repairs = {.draft = draft};

    if (draft->trace->ops.count == 0)
        return false;
    cut_by_streams(&repairs);
    cut_by_syncs(&repairs);
    tc_trace_notice(draft->trace, TC_NOTICE_OVERLONG_WORK, repairs.count,
                    "Device operations with an impossible duration, cut to fit the other work on "
                    "their stream and the syncs that returned (by up to %s): %s.",
                    tc_duration(repairs.largest_ns).text, tc_count(repairs.count).text);
    return repairs.moved_a_start;
}
