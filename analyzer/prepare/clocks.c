/* Brings the device's clock into line: no operation starts before the call that submits it. */
#include "analyzer/prepare/prepare.h"
#include "common/format.h"
#include "common/sort.h"

static int64_t earliness(const struct tc_draft *draft, uint32_t op)
{
    const struct tc_trace *trace = draft->trace;
    uint32_t call = draft->prepared->op_calls[op];

    return call == TC_NONE ? 0 : trace->calls.at[call].start_ns - trace->ops.at[op].start_ns;
}

static void delay(struct tc_op *op, int64_t by)
{
    op->start_ns += by;
    op->end_ns += by;
}

/* Where most operations are early, the whole clock is off. */
static int64_t find_offset(const struct tc_draft *draft)
{
    const struct tc_trace *trace = draft->trace;
    TC_ARRAY(int64_t) early = {0};
    uint32_t joined = 0;

    for (uint32_t i = 0; i < trace->ops.count; i++) {
        joined += draft->prepared->op_calls[i] != TC_NONE;
        if (earliness(draft, i) > 0)
            TC_APPEND(draft->pool, early, earliness(draft, i));
    }
    int64_t offset = early.count > joined / 2 ? tc_median(early.at, early.count) : 0;
    tc_pool_release(draft->pool, early.at);
    return offset;
}

static bool remove_offset(const struct tc_draft *draft)
{
    struct tc_trace *trace = draft->trace;
    bool is_known = draft->part && draft->part->clock_offset_ns != TC_NO_TIME;
    int64_t offset = is_known ? draft->part->clock_offset_ns : find_offset(draft), early = 0;

    if (offset == 0)
        return false;
    for (uint32_t i = 0; i < trace->ops.count; i++) {
        early += earliness(draft, i) > 0 && tc_owns(draft->prepared, trace->ops.at[i].start_ns);
        delay(&trace->ops.at[i], offset);
    }
    draft->prepared->clock_offset_ns = offset;
    tc_trace_notice(trace, TC_NOTICE_CLOCK_OFFSET, early,
                    "Device operations that start before their launch: %s. The device's clock "
                    "was moved by %s.",
                    tc_count(early).text, tc_duration(offset).text);
    return true;
}

/* Moves each early operation to its launch, and those behind it as far as it pushes them. */
static bool remove_drift(const struct tc_draft *draft)
{
    struct tc_trace *trace = draft->trace;
    struct pushed {
        int64_t by, old_end;
    } *streams = TC_NEW(draft->pool, struct pushed, trace->streams.count);
    int64_t early = 0, largest = 0, disowned = 0;
    bool has_changed = false;

    for (uint32_t i = 0; i < trace->ops.count; i++) {
        struct tc_op *op = &trace->ops.at[i];
        struct pushed *pushed = &streams[op->stream];
        int64_t own = earliness(draft, i);

        has_changed |= own > 0;
        if (own > TC_LARGEST_DRIFT_NS) {
            op->correlation = 0;
            disowned += tc_owns(draft->prepared, op->start_ns);
            own = 0;
        }
        early += own > 0 && tc_owns(draft->prepared, op->start_ns);
        largest = TC_MAX(largest, own);
        int64_t inherited = pushed->by - TC_MAX(op->start_ns - pushed->old_end, 0);
        *pushed = (struct pushed){TC_MAX(TC_MAX(own, inherited), 0), op->end_ns};
        delay(op, pushed->by);
    }
    tc_pool_release(draft->pool, streams);
    tc_trace_notice(trace, TC_NOTICE_CLOCK_DRIFT, early,
                    "Device operations that start before their launch, moved to it (by at most "
                    "%s): %s.",
                    tc_duration(largest).text, tc_count(early).text);
    tc_trace_tally(draft->trace, TC_NOTICE_WRONG_IDS, disowned,
                   "Device operations that start long before their launch, whose id was ignored");
    return has_changed;
}

void tc_align_and_join(const struct tc_draft *draft, tc_lent_ids lent)
{
    draft->prepared->op_calls = TC_ROOM(draft->pool, uint32_t, draft->trace->ops.count);
    tc_trace_tally(
        draft->trace, TC_NOTICE_REPEATED_IDS, tc_join_ops(draft, lent),
        "Calls with a repeated correlation id; each operation went to the latest before it");
    if (remove_offset(draft))
        tc_join_ops(draft, lent);
    /* Ahead of the drift, which would push a whole stream behind one wrong time. */
    if (tc_cut_overlong_work(draft)) {
        tc_sort_ops(draft);
        tc_join_ops(draft, lent);
    }
    if (remove_drift(draft)) {
        tc_sort_ops(draft);
        tc_join_ops(draft, lent);
    }
}
