/* Tells from its times whether a call that the table lacks waits for the device. */
#include "analyzer/prepare/prepare.h"
#include "common/format.h"

#define NO_WORK (-TC_TIME_LIMIT)

/* How the calls of one name behaved when they found work under way. */
struct habit {
    uint32_t chances, waits;
};

struct study {
    const struct tc_draft *draft;
    int64_t *work_ends;   /* by call: when its own work ended */
    bool *is_copy;        /* by call */
    bool *has_waited;     /* by call */
    struct habit *habits; /* by text */
};

struct tally {
    int64_t count, ns;
    uint32_t example;
};

static bool is_slow(const struct tc_call *call)
{
    return call->role == TC_ROLE_UNKNOWN && call->end_ns - call->start_ns > TC_SLOW_CALL_NS;
}

static bool releases(int64_t work_end_ns, const struct tc_call *call)
{
    return work_end_ns > call->start_ns + TC_SLOW_CALL_NS &&
           work_end_ns >= call->end_ns - TC_SLOW_CALL_NS &&
           work_end_ns <= call->end_ns + TC_CLOCK_SLACK_NS;
}

static void note_work(const struct study *study)
{
    const struct tc_trace *trace = study->draft->trace;

    for (uint32_t i = 0; i < trace->calls.count; i++)
        study->work_ends[i] = NO_WORK;
    for (uint32_t i = 0; i < trace->ops.count; i++) {
        uint32_t call = study->draft->prepared->op_calls[i];
        if (call != TC_NONE) {
            study->work_ends[call] = TC_MAX(study->work_ends[call], trace->ops.at[i].end_ns);
            study->is_copy[call] = trace->ops.at[i].kind == TC_OP_MEMCPY;
        }
    }
}

/* On a busy device something ends at any moment, so only the end of a whole queue counts. */
static void observe(const struct study *study, struct tc_pool *scratch)
{
    const struct tc_trace *trace = study->draft->trace;
    int64_t *of_thread = TC_NEW(scratch, int64_t, trace->threads.count), of_all = NO_WORK;

    for (uint32_t i = 0; i < trace->calls.count; i++) {
        const struct tc_call *call = &trace->calls.at[i];

        if (study->work_ends[i] != NO_WORK) {
            of_thread[call->thread] = study->work_ends[i];
            of_all = TC_MAX(of_all, study->work_ends[i]);
        }
        if (call->role != TC_ROLE_UNKNOWN)
            continue;
        study->has_waited[i] = releases(of_thread[call->thread], call) || releases(of_all, call);
        study->habits[call->name].waits += study->has_waited[i];
        study->habits[call->name].chances +=
            study->has_waited[i] || of_thread[call->thread] > call->start_ns + TC_SLOW_CALL_NS;
    }
}

/* One name may stand for many calls, as CUPTI's INVALID does: then only a long wait is sure. */
static bool is_a_wait(const struct study *study, uint32_t index)
{
    const struct tc_call *call = &study->draft->trace->calls.at[index];
    struct habit habit = study->habits[call->name];

    if (study->work_ends[index] != NO_WORK && !study->is_copy[index])
        return false;
    return habit.waits > habit.chances / 2 ||
           (study->has_waited[index] && call->end_ns - call->start_ns > TC_UNEXPLAINED_SYNC_NS);
}

static void add(const struct tc_draft *draft, struct tally *tally, const struct tc_call *call)
{
    if (!tc_owns(draft->prepared, call->start_ns))
        return;
    if (tally->count++ == 0)
        tally->example = call->name;
    tally->ns += call->end_ns - call->start_ns;
}

static void warn_of_suspects(const struct tc_draft *draft, struct tc_pool *scratch)
{
    struct tc_trace *trace = draft->trace;
    struct tc_stretches endings = {0};
    struct tally suspects = {0};

    for (uint32_t i = 0; i < trace->ops.count; i++) {
        int64_t end_ns = trace->ops.at[i].end_ns;
        TC_APPEND(scratch, endings.list,
                  (struct tc_stretch){end_ns - TC_CLOCK_SLACK_NS, end_ns + TC_SLOW_CALL_NS, 0, 0});
    }
    tc_stretches_seal(&endings);
    for (uint32_t i = 0; i < trace->calls.count; i++) {
        const struct tc_call *call = &trace->calls.at[i];
        if (is_slow(call) && tc_stretches_cover(&endings, 0, call->end_ns - 1, call->end_ns) > 0)
            add(draft, &suspects, call);
    }
    if (suspects.ns > draft->prepared->window_ns / TC_WORTHWHILE_PART)
        tc_trace_notice(trace, TC_NOTICE_UNKNOWN_CALLS_MAY_WAIT, suspects.count,
                        "Calls that tracecp does not know (such as %s) took %s and ended as "
                        "device work did. They may be waits, which are then in no finding.",
                        tc_trace_text(trace, suspects.example), tc_duration(suspects.ns).text);
}

void tc_find_unknown_waits(const struct tc_draft *draft)
{
    struct tc_trace *trace = draft->trace;
    struct tally waits = {0};
    bool has_any = false;

    for (uint32_t i = 0; i < trace->calls.count && !has_any; i++)
        has_any = is_slow(&trace->calls.at[i]);
    if (!has_any)
        return;
    struct tc_pool *scratch = tc_pool_within(draft->pool);
    struct study study = {draft, TC_NEW(scratch, int64_t, trace->calls.count),
                          TC_NEW(scratch, bool, trace->calls.count),
                          TC_NEW(scratch, bool, trace->calls.count),
                          TC_NEW(scratch, struct habit, tc_trace_text_count(trace))};

    note_work(&study);
    observe(&study, scratch);
    for (uint32_t i = 0; i < trace->calls.count; i++) {
        struct tc_call *call = &trace->calls.at[i];
        if (call->role == TC_ROLE_UNKNOWN && is_a_wait(&study, i)) {
            call->role = study.is_copy[i] ? TC_ROLE_COPY : TC_ROLE_STREAM_SYNC;
            add(draft, &waits, call);
        }
    }
    if (waits.count > 0)
        tc_trace_notice(trace, TC_NOTICE_UNKNOWN_CALLS_WAIT, waits.count,
                        "Calls that tracecp does not know (such as %s), taken to be waits because "
                        "they return as the device's work ends: %s.",
                        tc_trace_text(trace, waits.example), tc_count(waits.count).text);
    warn_of_suspects(draft, scratch);
    tc_pool_release(draft->pool, scratch);
}
