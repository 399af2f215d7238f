/*
 * Weighs the work that the trace lacks. A wait beside lost work looks idle, and would promise a
 * gain that the device could not give.
 */
#include "analyzer/prepare/missing_work.h"
#include "common/format.h"

/* The device stalls when it seems idle though work is queued or the host waits for it. */
struct device_time {
    struct tc_stretches busy, busy_or_stalled;
};

struct loss {
    struct tc_loss sums;
    struct tc_stretches stretches;
};

static void add_stretch(struct tc_pool *pool, struct tc_stretches *to, int64_t start_ns,
                        int64_t end_ns)
{
    TC_APPEND(pool, to->list, (struct tc_stretch){start_ns, end_ns, 0, 0});
}

static void add_if_near(struct tc_pool *pool, struct tc_stretches *to, struct tc_interval near,
                        int64_t start_ns, int64_t end_ns)
{
    if (start_ns <= near.end_ns && end_ns >= near.start_ns)
        add_stretch(pool, to, start_ns, end_ns);
}

/* While the missing work may have run. */
static struct device_time measure_device(const struct tc_draft *draft, tc_missing_works missing,
                                         struct tc_pool *scratch)
{
    const struct tc_trace *trace = draft->trace;
    struct tc_interval near = {INT64_MAX, INT64_MIN};
    struct device_time time = {0};

    for (uint32_t i = 0; i < missing.count; i++)
        near = (struct tc_interval){TC_MIN(near.start_ns, missing.at[i].from_ns),
                                    TC_MAX(near.end_ns, missing.at[i].done_by_ns)};
    for (uint32_t i = 0; i < trace->ops.count; i++) {
        const struct tc_op *op = &trace->ops.at[i];
        int64_t due_ns = op->start_ns;

        if (draft->prepared->op_calls[i] != TC_NONE) {
            const struct tc_call *call = &trace->calls.at[draft->prepared->op_calls[i]];
            due_ns = TC_MIN(due_ns, op->kind == TC_OP_MEMCPY ? call->start_ns : call->end_ns);
        }
        add_if_near(scratch, &time.busy, near, op->start_ns, op->end_ns);
        add_if_near(scratch, &time.busy_or_stalled, near, due_ns, op->end_ns);
    }
    for (uint32_t i = 0; i < trace->calls.count; i++)
        if (tc_role_has(trace->calls.at[i].role, TC_SYNCS))
            add_if_near(scratch, &time.busy_or_stalled, near, trace->calls.at[i].start_ns,
                        trace->calls.at[i].end_ns);
    tc_stretches_seal(&time.busy);
    tc_stretches_seal(&time.busy_or_stalled);
    return time;
}

static int64_t stalled_ns(const struct device_time *time, int64_t from_ns, int64_t to_ns)
{
    return tc_stretches_cover(&time->busy_or_stalled, 0, from_ns, to_ns) -
           tc_stretches_cover(&time->busy, 0, from_ns, to_ns);
}

bool tc_is_much(const struct tc_loss *loss, int64_t window_ns)
{
    return loss->lost_calls * 100 > loss->calls * TC_MOST_LOST_PERCENT ||
           loss->stalled_ns > window_ns / 100 * TC_MOST_LOST_PERCENT;
}

static void measure_stall(const struct tc_draft *draft, const struct device_time *time,
                          struct loss *loss)
{
    struct tc_interval own = draft->prepared->own;

    tc_stretches_seal(&loss->stretches);
    for (uint32_t i = 0; i < loss->stretches.list.count; i++)
        loss->sums.stalled_ns +=
            stalled_ns(time, TC_MAX(loss->stretches.list.at[i].start_ns, own.start_ns),
                       TC_MIN(loss->stretches.list.at[i].end_ns, own.end_ns));
}

static void withhold(const struct tc_draft *draft, const struct loss *loss)
{
    for (uint32_t i = 0; i < loss->stretches.list.count; i++)
        TC_APPEND(draft->pool, draft->prepared->lost_work.list, loss->stretches.list.at[i]);
}

const char *tc_describe_loss(const struct tc_loss *loss, enum tc_source source, bool is_much,
                             struct tc_pool *pool)
{
    bool is_graphs = loss->lost_graphs == loss->lost_calls, is_ours = source == TC_SOURCE_TRACECP;

    return tc_pool_format(
        pool, "The work of %s of %s %s ran, but %s, so %s.%s", tc_count(loss->lost_calls).text,
        tc_count(is_graphs ? loss->graphs : loss->calls).text,
        is_graphs ? "graph launches" : "launches and copies",
        is_ours ? "its times were lost" : "the profiler lost its records",
        is_much ? "no gains are given" : "the waits beside that work are in no gain",
        is_ours ? " CUPTI loses them when it is short of device memory." : "");
}

/* Whether that is much is for the whole run to say. */
static void report_loss(const struct tc_draft *draft)
{
    struct tc_prepared *prepared = draft->prepared;

    if (draft->part)
        return;
    bool is_much = prepared->has_lost_much = tc_is_much(&prepared->loss, prepared->window_ns);
    tc_trace_notice(draft->trace, is_much ? TC_NOTICE_MUCH_WORK_LOST : TC_NOTICE_SOME_WORK_LOST,
                    prepared->loss.lost_calls, "%s",
                    tc_describe_loss(&prepared->loss, draft->trace->source, is_much, draft->pool));
}

static void weigh(const struct tc_draft *draft, tc_missing_works missing, struct tc_pool *scratch)
{
    const struct tc_trace *trace = draft->trace;
    struct device_time time = measure_device(draft, missing, scratch);
    struct loss lost = {.sums = draft->prepared->loss}, at_edges = lost;
    int64_t after_records = 0;

    for (uint32_t i = 0; i < missing.count; i++)
        after_records += missing.at[i].coverage == TC_AFTER_RECORDS;
    for (uint32_t i = 0; i < missing.count; i++) {
        const struct tc_missing_work *work = &missing.at[i];
        /* So much of a trace is not its edge. */
        bool is_at_edge = work->coverage == TC_BEFORE_RECORDS ||
                          (work->coverage == TC_AFTER_RECORDS &&
                           after_records <= lost.sums.calls / TC_LONGEST_EDGE_PART);
        struct loss *loss = is_at_edge ? &at_edges : &lost;

        if (work->least_stall_ns > 0 &&
            stalled_ns(&time, work->from_ns, work->done_by_ns) <= work->least_stall_ns)
            continue;
        if (tc_owns(draft->prepared, trace->calls.at[work->call].start_ns)) {
            loss->sums.lost_calls++;
            loss->sums.lost_graphs += trace->calls.at[work->call].role == TC_ROLE_GRAPH_LAUNCH;
        }
        add_stretch(scratch, &loss->stretches, work->from_ns, work->done_by_ns);
    }
    withhold(draft, &lost);
    measure_stall(draft, &time, &lost);
    draft->prepared->loss = lost.sums;
    report_loss(draft);
    measure_stall(draft, &time, &at_edges);
    if (!tc_is_much(&at_edges.sums, draft->prepared->window_ns))
        return;
    withhold(draft, &at_edges);
    tc_trace_notice(draft->trace, TC_NOTICE_WORK_OUTSIDE_RECORDS, at_edges.sums.lost_calls,
                    "Launches and copies whose work ran before the device's records begin or after "
                    "they end: %s. The waits beside that work are in no gain.",
                    tc_count(at_edges.sums.lost_calls).text);
}

/* Whether the calls after the end of the device's records have their work all the same. */
static bool lacks_nothing_after_records_end(const struct tc_draft *draft)
{
    const struct tc_trace *trace = draft->trace;

    for (uint32_t i = trace->calls.count;
         i-- > 0 && !tc_device_covers(draft->trace, trace->calls.at[i].start_ns);)
        if (tc_call_submits(&trace->calls.at[i]) && draft->prepared->links[i].op == TC_NONE)
            return false;
    return true;
}

/* A call that a part's margin cuts through may have had its work before that. */
static bool may_lack_work(const struct tc_draft *draft)
{
    const struct tc_call *calls = draft->trace->calls.at;
    const struct tc_call_links *links = draft->prepared->links;

    for (uint32_t i = 0; i < draft->trace->calls.count; i++)
        if ((links[i].op == TC_NONE || calls[i].role == TC_ROLE_GRAPH_LAUNCH) &&
            tc_call_submits(&calls[i]) && (calls[i].start_ns > 0 || draft->prepared->has_the_start))
            return true;
    return false;
}

void tc_find_lost_work(const struct tc_draft *draft, const struct tc_map *mistimed_ids)
{
    const struct tc_trace *trace = draft->trace;

    draft->prepared->has_lost_much = draft->part && draft->part->has_lost_much;
    /* With no device records at all, other notices have said why. */
    if ((tc_has_device_evidence(draft->prepared) && may_lack_work(draft)) ||
        mistimed_ids->count > 0) {
        struct tc_pool *scratch = tc_pool_within(draft->pool);
        tc_missing_works missing = tc_find_missing_work(draft, mistimed_ids, scratch);

        if (missing.count > 0)
            weigh(draft, missing, scratch);
        tc_stretches_seal(&draft->prepared->lost_work);
        tc_pool_release(draft->pool, scratch);
    }
    draft->prepared->lacks_only_its_end = (tc_trace_has_notice(trace, TC_NOTICE_NO_END) ||
                                           tc_trace_has_notice(trace, TC_NOTICE_PROGRAM_KILLED)) &&
                                          lacks_nothing_after_records_end(draft);
}
