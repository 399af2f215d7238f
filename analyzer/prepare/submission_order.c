/*
 * Decides when each operation was submitted: normally at its call. Two threads can reach a
 * stream in another order than their calls started, and some operations have no call at all.
 * A place is the index of the call after whose start it comes, plus one.
 */
#include "analyzer/prepare/prepare.h"

static bool can_wait(enum tc_role role)
{
    return tc_role_has(role, TC_SYNCS | TC_COPIES) || role == TC_ROLE_FREE;
}

/* As late as is possible: before its own start, and before any call that waited for it. */
static void place_orphans(const struct tc_draft *draft, uint32_t *places)
{
    const struct tc_trace *trace = draft->trace;
    uint32_t started = 0, waiting = TC_NONE;

    for (uint32_t i = 0; i < trace->ops.count; i++) {
        const struct tc_op *op = &trace->ops.at[i];
        uint32_t call = draft->prepared->op_calls[i];

        for (; started < trace->calls.count && trace->calls.at[started].start_ns <= op->start_ns;
             started++)
            if (can_wait(trace->calls.at[started].role))
                waiting = started;
        if (call != TC_NONE)
            places[i] = call + 1;
        else if (waiting != TC_NONE &&
                 trace->calls.at[waiting].end_ns >= op->end_ns - TC_CLOCK_SLACK_NS)
            places[i] = waiting;
        else
            places[i] = started;
    }
}

void tc_order_submissions(const struct tc_draft *draft)
{
    const struct tc_trace *trace = draft->trace;
    uint32_t *places = TC_ROOM(draft->pool, uint32_t, trace->ops.count);
    uint32_t *bound = tc_pool_indexes(draft->pool, trace->streams.count);
    uint32_t *reached = TC_NEW(draft->pool, uint32_t, trace->streams.count);

    place_orphans(draft, places);
    for (uint32_t i = trace->ops.count; i-- > 0;) {
        uint32_t *latest = &bound[trace->ops.at[i].stream];
        if (draft->prepared->op_calls[i] == TC_NONE)
            *latest = places[i] = TC_MIN(places[i], *latest);
        else
            *latest = TC_MIN(*latest, places[i] - 1);
    }
    for (uint32_t i = 0; i < trace->ops.count; i++) {
        uint32_t *earliest = &reached[trace->ops.at[i].stream];
        *earliest = places[i] = TC_MAX(places[i], *earliest);
    }
    draft->prepared->op_places = places;
}
