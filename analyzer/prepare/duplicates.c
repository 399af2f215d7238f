/* Drops the copies of events that a file holds more than once. */
#include "analyzer/prepare/prepare.h"

/* A coarse clock gives short events the same times, and then only an id tells a copy. */
static bool is_too_alike(int64_t length_ns, uint32_t id, uint32_t other_id)
{
    return length_ns > TC_ROUNDING_NS || (id != 0 && id == other_id);
}

static bool copies_call(const struct tc_call *a, const struct tc_call *b)
{
    return a->start_ns == b->start_ns && a->end_ns == b->end_ns && a->name == b->name &&
           !((a->flags ^ b->flags) & TC_CALL_NESTED) &&
           is_too_alike(a->end_ns - a->start_ns, a->correlation, b->correlation);
}

/* The nodes of a graph share an id, so those of no length prove nothing. */
static bool copies_op(const struct tc_op *a, const struct tc_op *b)
{
    return a->start_ns == b->start_ns && a->end_ns == b->end_ns && a->name == b->name &&
           a->end_ns > a->start_ns &&
           is_too_alike(a->end_ns - a->start_ns, a->correlation, b->correlation);
}

static uint32_t drop_calls(const struct tc_draft *draft)
{
    struct tc_trace *trace = draft->trace;
    uint32_t *latest = tc_pool_indexes(draft->pool, trace->threads.count);
    uint32_t kept = 0, count = trace->calls.count, copies = 0;

    for (uint32_t i = 0; i < count; i++) {
        const struct tc_call *call = &trace->calls.at[i];
        uint32_t before = latest[call->thread];

        if (before != TC_NONE && copies_call(call, &trace->calls.at[before])) {
            /* An importer may have told only one of the two what it learnt. */
            tc_lend_arguments(&trace->calls.at[before], call);
            trace->calls.at[before].flags |= call->flags;
            copies += tc_owns(draft->prepared, call->start_ns);
        } else {
            latest[call->thread] = kept;
            trace->calls.at[kept++] = *call;
        }
    }
    tc_pool_release(draft->pool, latest);
    trace->calls.count = kept;
    return copies;
}

static uint32_t drop_ops(const struct tc_draft *draft)
{
    struct tc_trace *trace = draft->trace;
    uint32_t *latest = tc_pool_indexes(draft->pool, trace->streams.count);
    uint32_t kept = 0, count = trace->ops.count, copies = 0;

    for (uint32_t i = 0; i < count; i++) {
        const struct tc_op *op = &trace->ops.at[i];

        if (latest[op->stream] == TC_NONE || !copies_op(op, &trace->ops.at[latest[op->stream]])) {
            latest[op->stream] = kept;
            trace->ops.at[kept++] = *op;
        } else {
            copies += tc_owns(draft->prepared, op->start_ns);
        }
    }
    tc_pool_release(draft->pool, latest);
    trace->ops.count = kept;
    return copies;
}

/* In healthy traces an operator may call its namesake within one tick, but a range does not. */
static uint32_t drop_spans(const struct tc_draft *draft, bool has_other_copies)
{
    struct tc_trace *trace = draft->trace;
    uint32_t kept = 0, count = trace->spans.count, copies = 0;

    for (uint32_t i = 0; i < count; i++) {
        const struct tc_span *a = &trace->spans.at[i], *b = &trace->spans.at[kept - (kept > 0)];
        bool is_copy = kept > 0 && a->start_ns == b->start_ns && a->end_ns == b->end_ns &&
                       a->name == b->name && a->thread == b->thread && a->kind == b->kind &&
                       (has_other_copies ||
                        (a->kind == TC_SPAN_RANGE && a->end_ns - a->start_ns > TC_CLOCK_SLACK_NS));

        if (is_copy)
            copies += tc_owns(draft->prepared, a->start_ns);
        else
            trace->spans.at[kept++] = *a;
    }
    trace->spans.count = kept;
    return copies;
}

void tc_drop_duplicates(const struct tc_draft *draft)
{
    int64_t copies = (int64_t)drop_calls(draft) + drop_ops(draft);

    copies += drop_spans(draft, copies > 0);
    tc_trace_tally(draft->trace, TC_NOTICE_DUPLICATE_EVENTS, copies,
                   "Duplicates of events that the file holds more than once, left out");
}
