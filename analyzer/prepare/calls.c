/* Sorts the calls, and leaves only outermost ones, which do not overlap on a thread. */
#include <string.h>

#include "analyzer/prepare/prepare.h"
#include "common/sort.h"

static int break_tie(const void *left, const void *right, void *context)
{
    const struct tc_call *a = left, *b = right;
    const struct tc_trace *trace = context;

    if (a->thread != b->thread)
        return TC_ORDER(trace->threads.at[a->thread].id, trace->threads.at[b->thread].id);
    if ((a->flags ^ b->flags) & TC_CALL_NESTED)
        return a->flags & TC_CALL_NESTED ? 1 : -1;
    /* Ids rise with time, so they order the calls that a coarse clock cannot. */
    if (a->correlation != b->correlation)
        return TC_ORDER(a->correlation, b->correlation);
    if (a->end_ns != b->end_ns)
        return a->correlation ? TC_ORDER(b->end_ns, a->end_ns) : TC_ORDER(a->end_ns, b->end_ns);
    return tc_compare_text(tc_trace_text(trace, b->name), tc_trace_text(trace, a->name));
}

void tc_sort_calls(const struct tc_draft *draft)
{
    struct tc_trace *trace = draft->trace;

    tc_sort_by_time(draft->pool, trace->calls.at, trace->calls.count, sizeof *trace->calls.at,
                    break_tie, trace);
}

static bool is_inside(const struct tc_call *inner, const struct tc_call *outer)
{
    bool related = inner->flags & TC_CALL_NESTED ||
                   (inner->correlation != 0 && inner->correlation == outer->correlation);

    if (related && inner->end_ns <= outer->end_ns)
        return true;
    return outer->end_ns - inner->start_ns > TC_ROUNDING_NS &&
           inner->end_ns <= outer->end_ns + TC_ROUNDING_NS;
}

void tc_lend_arguments(struct tc_call *to, const struct tc_call *from)
{
    bool says_more = from->role != TC_ROLE_UNKNOWN && from->role != TC_ROLE_INERT;

    if (to->role == TC_ROLE_UNKNOWN && says_more)
        to->role = from->role;
    if (to->stream == TC_NONE)
        to->stream = from->stream;
    if (to->event == TC_NONE)
        to->event = from->event;
    if (to->stack == TC_NONE)
        to->stack = from->stack;
    if (to->direction == TC_DIRECTION_UNKNOWN)
        to->direction = from->direction;
    if (to->bytes == 0)
        to->bytes = from->bytes;
    if (to->correlation == 0)
        to->correlation = from->correlation;
}

static void fold(const struct tc_draft *draft, tc_lent_ids *lent, uint32_t into,
                 struct tc_call inner)
{
    struct tc_call *outer = &draft->trace->calls.at[into];
    struct tc_span span = {inner.start_ns, TC_MIN(inner.end_ns, outer->end_ns), inner.name,
                           inner.thread, TC_SPAN_INNER_CALL};

    tc_lend_arguments(outer, &inner);
    if (inner.correlation != 0 && inner.correlation != outer->correlation)
        TC_APPEND(draft->pool, *lent, (struct tc_lent_id){inner.correlation, into});
    tc_trace_add_span(draft->trace, &span);
}

tc_lent_ids tc_fold_inner_calls(const struct tc_draft *draft)
{
    struct tc_trace *trace = draft->trace;
    struct tc_call *calls = trace->calls.at;
    uint32_t *latest = tc_pool_indexes(draft->pool, trace->threads.count);
    tc_lent_ids lent = {0};
    uint32_t kept = 0, spans = trace->spans.count;
    int64_t crossing = 0;

    for (uint32_t i = 0; i < trace->calls.count; i++) {
        struct tc_call call = calls[i];
        uint32_t before = latest[call.thread];

        if (before != TC_NONE && is_inside(&call, &calls[before])) {
            fold(draft, &lent, before, call);
            continue;
        }
        if (before != TC_NONE && calls[before].end_ns > call.start_ns) {
            crossing += calls[before].end_ns - call.start_ns > TC_ROUNDING_NS &&
                        tc_owns(draft->prepared, call.start_ns);
            calls[before].end_ns = call.start_ns;
        }
        latest[call.thread] = kept;
        calls[kept++] = call;
    }
    trace->calls.count = kept;
    TC_SHRINK(trace->calls);
    /* For the last time: spans that the window cuts to one length still nest as they did. */
    if (trace->spans.count > spans)
        tc_sort_spans(draft);
    tc_pool_release(draft->pool, latest);
    tc_trace_tally(draft->trace, TC_NOTICE_CROSSING_CALLS, crossing,
                   "Calls that cross the next one on their thread, cut short");
    return lent;
}
