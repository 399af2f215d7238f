/* Turns a loop of queries that ends in success into one call that waits. */
#include "analyzer/prepare/prepare.h"

struct loop {
    uint32_t first, latest, misses;
};

static bool asks_the_same(const struct tc_call *a, const struct tc_call *b)
{
    return a->role == b->role &&
           (a->role == TC_ROLE_EVENT_QUERY ? a->event == b->event : a->stream == b->stream);
}

/* Stretches the first query of each loop over it; returns whether there was any. */
static bool mark_loops(const struct tc_draft *draft)
{
    struct tc_call *calls = draft->trace->calls.at;
    struct loop *loops = TC_NEW(draft->pool, struct loop, draft->trace->threads.count);
    bool found = false;

    for (uint32_t i = 0; i < draft->trace->calls.count; i++) {
        struct loop *loop = &loops[calls[i].thread];
        bool queries =
            tc_role_has(calls[i].role, TC_QUERIES) && draft->prepared->links[i].op == TC_NONE;

        if (calls[i].role == TC_ROLE_INERT || !tc_call_is_in_graph(draft->prepared, i))
            continue;
        if (queries && calls[i].flags & TC_CALL_NOT_READY) {
            *loop = (struct loop){loop->misses ? loop->first : i, i, loop->misses + 1};
            continue;
        }
        if (queries && calls[i].flags & TC_CALL_READY && loop->misses >= TC_FEWEST_POLLING_MISSES &&
            (asks_the_same(&calls[i], &calls[loop->first]) ||
             asks_the_same(&calls[i], &calls[loop->latest]))) {
            struct tc_call *first = &calls[loop->first], whole = calls[i];
            whole.start_ns = first->start_ns;
            whole.stack = whole.stack == TC_NONE ? first->stack : whole.stack;
            *first = whole;
            first->flags |= TC_CALL_POLLS;
            calls[i].flags |= TC_CALL_NESTED;
            found = true;
        }
        loop->misses = 0;
    }
    tc_pool_release(draft->pool, loops);
    return found;
}

void tc_merge_polling(const struct tc_draft *draft)
{
    struct tc_trace *trace = draft->trace;
    uint32_t kept = 0;

    for (uint32_t i = 0; i < trace->calls.count; i++)
        trace->calls.at[i].flags &= (uint16_t)~TC_CALL_NESTED;
    if (!mark_loops(draft))
        return;

    uint32_t *new_index = tc_pool_indexes(draft->pool, trace->calls.count);
    bool *in_loop = TC_NEW(draft->pool, bool, trace->threads.count);
    for (uint32_t i = 0; i < trace->calls.count; i++) {
        const struct tc_call *call = &trace->calls.at[i];

        if (in_loop[call->thread]) {
            in_loop[call->thread] = !(call->flags & TC_CALL_NESTED);
            continue;
        }
        in_loop[call->thread] = call->flags & TC_CALL_POLLS;
        new_index[i] = kept;
        draft->prepared->links[kept] = draft->prepared->links[i];
        trace->calls.at[kept++] = *call;
    }
    trace->calls.count = kept;
    for (uint32_t i = 0; i < trace->ops.count; i++)
        if (draft->prepared->op_calls[i] != TC_NONE)
            draft->prepared->op_calls[i] = new_index[draft->prepared->op_calls[i]];
    tc_pool_release(draft->pool, new_index);
    tc_pool_release(draft->pool, in_loop);
}
