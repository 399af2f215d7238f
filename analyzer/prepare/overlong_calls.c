/* Cuts short a call that its thread's later doings show to have returned. */
#include <ctype.h>
#include <string.h>

#include "analyzer/prepare/prepare.h"
#include "common/format.h"

struct thread {
    TC_ARRAY(int64_t) operator_ends; /* of those that are open, the innermost last */
    struct tc_call *call;            /* the latest outermost one */
    int64_t operator_end_ns;         /* of the operator that made it */
    int64_t returned_by_ns;          /* the earliest sign of its return */
};

struct repairs {
    const struct tc_prepared *prepared;
    int64_t count, largest_ns;
};

static bool is_drivers(const struct tc_trace *trace, const struct tc_call *call)
{
    const char *name = tc_trace_text(trace, call->name);

    return strncmp(name, "cu", 2) == 0 && isupper((unsigned char)name[2]);
}

/* The runtime calls the driver, the driver sets itself up, and an unknown call may do anything. */
static bool may_be_made_by(const struct tc_trace *trace, const struct tc_call *inner,
                           const struct tc_call *outer)
{
    if (inner->flags & TC_CALL_NESTED || outer->role == TC_ROLE_UNKNOWN ||
        outer->flags & TC_CALL_UNFINISHED ||
        (inner->correlation != 0 && inner->correlation == outer->correlation))
        return true;
    return is_drivers(trace, inner) &&
           (!is_drivers(trace, outer) || !tc_role_has(inner->role, TC_SUBMITS | TC_SYNCS));
}

static void cut(struct repairs *repairs, struct tc_call *call, int64_t end_ns)
{
    repairs->count += tc_owns(repairs->prepared, call->start_ns);
    repairs->largest_ns = TC_MAX(repairs->largest_ns, call->end_ns - end_ns);
    call->end_ns = end_ns;
}

static void close_operators(struct thread *thread, int64_t time_ns)
{
    while (thread->operator_ends.count > 0 &&
           thread->operator_ends.at[thread->operator_ends.count - 1] <= time_ns)
        thread->operator_ends.count--;
}

static void follow(const struct tc_trace *trace, struct thread *thread, struct tc_call *call,
                   struct repairs *repairs)
{
    struct tc_call *outer = thread->call;

    if (outer && call->end_ns <= outer->end_ns && call->start_ns < outer->end_ns) {
        if (may_be_made_by(trace, call, outer) ||
            outer->end_ns - call->end_ns <= TC_IMPOSSIBLE_OVERLAP_NS) {
            if (call->role != outer->role && tc_role_has(call->role, TC_SUBMITS))
                thread->returned_by_ns = TC_MIN(thread->returned_by_ns, call->start_ns);
            return;
        }
        cut(repairs, outer, TC_MIN(thread->returned_by_ns, call->start_ns));
    }
    close_operators(thread, call->start_ns);
    thread->call = call;
    thread->returned_by_ns = thread->operator_end_ns =
        thread->operator_ends.count ? thread->operator_ends.at[thread->operator_ends.count - 1]
                                    : INT64_MAX;
}

static int64_t end_of_all_but_calls(const struct tc_trace *trace)
{
    int64_t end_ns = -TC_TIME_LIMIT;

    for (uint32_t i = 0; i < trace->ops.count; i++)
        end_ns = TC_MAX(end_ns, trace->ops.at[i].end_ns);
    for (uint32_t i = 0; i < trace->spans.count; i++)
        end_ns = TC_MAX(end_ns, trace->spans.at[i].end_ns);
    return end_ns;
}

/* When the work of the last submission ended; TC_NO_TIME if a sync may have waited for more. */
static int64_t end_of_all_work(const struct tc_trace *trace)
{
    uint32_t last = trace->calls.count;
    int64_t end_ns = TC_NO_TIME;
    bool has_last = false;

    while (last > 0 && !tc_call_submits(&trace->calls.at[last - 1]))
        last--;
    for (uint32_t i = 0; last > 0 && i < trace->ops.count; i++) {
        has_last |= trace->ops.at[i].correlation == trace->calls.at[last - 1].correlation;
        end_ns = TC_MAX(end_ns, trace->ops.at[i].end_ns);
    }
    return has_last && trace->complete ? end_ns : TC_NO_TIME;
}

/* No later call disproves a thread's last, so it must outlast all else too. */
static void cut_last_calls(const struct tc_trace *trace, const struct thread *threads,
                           struct repairs *repairs)
{
    int64_t end_ns = end_of_all_but_calls(trace), idle_ns = end_of_all_work(trace);

    for (uint32_t i = 0; i < trace->threads.count; i++) {
        struct tc_call *last = threads[i].call;

        if (!last || last->flags & TC_CALL_UNFINISHED ||
            last->end_ns - end_ns <= TC_IMPOSSIBLE_DELAY_NS)
            continue;
        if (threads[i].operator_end_ns != INT64_MAX)
            cut(repairs, last, threads[i].operator_end_ns);
        else if (tc_role_has(last->role, TC_SYNCS) && idle_ns != TC_NO_TIME &&
                 trace->source != TC_SOURCE_TRACECP &&
                 last->end_ns - TC_MAX(last->start_ns, end_ns) >
                     TC_MAX(end_ns - trace->calls.at[0].start_ns, TC_IMPOSSIBLE_DELAY_NS))
            cut(repairs, last, TC_MAX(last->start_ns, idle_ns));
    }
}

void tc_cut_overlong_calls(const struct tc_draft *draft)
{
    struct tc_trace *trace = draft->trace;
    struct tc_pool *scratch = tc_pool_within(draft->pool);
    struct thread *threads = TC_NEW(scratch, struct thread, trace->threads.count);
    struct repairs repairs = {.prepared = draft->prepared};

    for (uint32_t i = 0, next = 0; i < trace->calls.count; i++) {
        struct tc_call *call = &trace->calls.at[i];

        for (; next < trace->spans.count && trace->spans.at[next].start_ns <= call->start_ns;
             next++) {
            const struct tc_span *span = &trace->spans.at[next];
            if (span->kind == TC_SPAN_OPERATOR) {
                close_operators(&threads[span->thread], span->start_ns);
                TC_APPEND(scratch, threads[span->thread].operator_ends, span->end_ns);
            }
        }
        follow(trace, &threads[call->thread], call, &repairs);
    }
    if (draft->prepared->own.end_ns == TC_TIME_LIMIT)
        cut_last_calls(trace, threads, &repairs);
    tc_pool_release(draft->pool, scratch);
    tc_trace_notice(trace, TC_NOTICE_OVERLONG_CALLS, repairs.count,
                    "Calls with an impossible duration, cut to fit the rest of "
                    "the trace (by up to %s): %s.",
                    tc_duration(repairs.largest_ns).text, tc_count(repairs.count).text);
}
