/* Start-up's rules speak of first uses, which only the order of the parts can tell. */
#include <string.h>

#include "analyzer/parts/plan.h"

static void note_use(struct tc_history *history, const char *name)
{
    uint32_t number = tc_pool_intern(&history->pool, history->names, name, strlen(name));

    if (number == history->uses.count)
        TC_APPEND(&history->pool, history->uses, 0);
    if (history->uses.at[number] < TC_MOST_STARTUPS_OF_A_CALL)
        history->uses.at[number]++;
}

static void learn(struct tc_history *history, const struct tc_prepared *prepared)
{
    const struct tc_trace *trace = prepared->trace;

    history->has_work |= prepared->loss.calls > 0;
    for (uint32_t i = 0; i < prepared->rows.count; i++)
        if (prepared->rows.at[i].count > 0 && strcmp(prepared->rows.at[i].kind, "kernel") == 0)
            note_use(history, prepared->rows.at[i].name);
    for (uint32_t i = 0; i < trace->calls.count; i++) {
        const struct tc_call *call = &trace->calls.at[i];

        if ((call->role == TC_ROLE_SETUP || call->end_ns - call->start_ns >= TC_STARTUP_NS) &&
            tc_owns(prepared, call->start_ns))
            note_use(history, tc_trace_text(trace, call->name));
    }
}

void tc_hand_over(struct tc_history *history, struct tc_work *work)
{
    struct tc_prepared *prepared = work->prepared;
    uint32_t count = tc_trace_text_count(work->trace);

    history->pool.on_failure = work->pool.on_failure;
    if (!history->names)
        history->names = tc_pool_interner(&history->pool);
    /* A part whose margin reaches back to the start sees all that itself. */
    if (!prepared->has_the_start) {
        prepared->follows_work = history->has_work;
        prepared->earlier_uses = TC_NEW(&work->pool, uint8_t, count);
        for (uint32_t i = 0; i < count; i++) {
            const char *text = tc_trace_text(work->trace, i);
            uint32_t number = tc_interned(history->names, text, strlen(text));

            prepared->earlier_uses[i] = number == TC_NONE ? 0 : history->uses.at[number];
        }
    }
    learn(history, prepared);
}
