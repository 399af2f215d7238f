/*
 * An operation with no usable times was unfinished if nothing later shows it to have ended, and is
 * lost if something does. A wait beside lost work looks idle, and would promise a gain that the
 * device could not give.
 */
#include "analyzer/prepare/prepare.h"
#include "common/format.h"

#define NEVER INT64_MAX

/* The earliest times by which the work submitted so far is known to have ended. */
struct deadlines {
    int64_t *by_stream;
    int64_t of_any_stream, of_all_streams;
};

static bool lacks_its_work(const struct tc_draft *draft, const struct tc_map *mistimed_ids,
                           uint32_t index)
{
    const struct tc_call *call = &draft->trace->calls.at[index];

    /* Only a kernel is sure to have a record: a graph may be empty, and a copy of no bytes. */
    if (call->role == TC_ROLE_LAUNCH && draft->prepared->links[index].op == TC_NONE &&
        draft->trace->source == TC_SOURCE_TRACECP)
        return tc_device_covers(draft->trace, call->start_ns);
    return tc_map_get(mistimed_ids, call->correlation) != TC_NONE;
}

static int64_t deadline_of(const struct deadlines *deadlines, uint32_t stream)
{
    return TC_MIN(deadlines->of_all_streams,
                  stream == TC_NONE ? deadlines->of_any_stream : deadlines->by_stream[stream]);
}

static void note_stream_done(struct deadlines *deadlines, uint32_t stream, int64_t time_ns)
{
    deadlines->of_any_stream = TC_MIN(deadlines->of_any_stream, time_ns);
    if (stream != TC_NONE)
        deadlines->by_stream[stream] = TC_MIN(deadlines->by_stream[stream], time_ns);
}

static void note_wait(struct deadlines *deadlines, const struct tc_call *call)
{
    if (call->flags & (TC_CALL_FAILED | TC_CALL_UNFINISHED | TC_CALL_CAPTURED))
        return;
    if (call->role == TC_ROLE_DEVICE_SYNC)
        deadlines->of_all_streams = TC_MIN(deadlines->of_all_streams, call->end_ns);
    else if (call->role == TC_ROLE_STREAM_SYNC ||
             (call->role == TC_ROLE_COPY && call->direction == TC_DEVICE_TO_HOST))
        note_stream_done(deadlines, call->stream, call->end_ns);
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

static void report_loss(const struct tc_draft *draft, int64_t lost, int64_t submissions)
{
    draft->prepared->has_lost_much = lost * 100 > submissions * TC_MOST_LOST_PERCENT;

    tc_trace_notice(
        draft->trace,
        draft->prepared->has_lost_much ? TC_NOTICE_MUCH_WORK_LOST : TC_NOTICE_SOME_WORK_LOST, lost,
        "The work of %s of %s launches and copies ran, but its times were lost, so %s. "
        "CUPTI loses them when it is short of device memory.",
        tc_count(lost).text, tc_count(submissions).text,
        draft->prepared->has_lost_much ? "no gains are given"
                                       : "the waits beside that work are in no gain");
}

void tc_find_lost_work(const struct tc_draft *draft, const struct tc_map *mistimed_ids)
{
    const struct tc_trace *trace = draft->trace;
    struct deadlines deadlines = {TC_NEW(draft->pool, int64_t, trace->streams.count), NEVER, NEVER};
    int64_t lost = 0, submissions = 0;

    for (uint32_t i = 0; i < trace->streams.count; i++)
        deadlines.by_stream[i] = NEVER;
    for (uint32_t i = trace->calls.count; i-- > 0;) {
        const struct tc_call *call = &trace->calls.at[i];
        uint32_t op = draft->prepared->links[i].op;

        note_wait(&deadlines, call);
        if (!tc_call_submits(call))
            continue;
        submissions++;
        if (!lacks_its_work(draft, mistimed_ids, i)) {
            if (op != TC_NONE)
                note_stream_done(&deadlines, call->stream, trace->ops.at[op].start_ns);
        } else if (deadline_of(&deadlines, call->stream) != NEVER) {
            lost++;
            TC_APPEND(draft->pool, draft->prepared->lost_work.list,
                      (struct tc_stretch){
                          call->start_ns,
                          TC_MAX(deadline_of(&deadlines, call->stream), call->end_ns), 0, 0});
        }
    }
    tc_stretches_seal(&draft->prepared->lost_work);
    tc_pool_release(draft->pool, deadlines.by_stream);
    /* With no device records at all, other notices have said why. */
    if (tc_has_device_evidence(draft->prepared) || mistimed_ids->count > 0)
        report_loss(draft, lost, submissions);
    draft->prepared->lacks_only_its_end = (tc_trace_has_notice(trace, TC_NOTICE_NO_END) ||
                                           tc_trace_has_notice(trace, TC_NOTICE_PROGRAM_KILLED)) &&
                                          lacks_nothing_after_records_end(draft);
}
