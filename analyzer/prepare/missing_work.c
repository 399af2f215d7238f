/* Work with no usable record was unfinished, unless something later shows it to have ended. */
#include "analyzer/prepare/missing_work.h"

#define NEVER INT64_MAX

/* The earliest times by which the work submitted so far is known to have ended. */
struct deadlines {
    int64_t *by_stream;
    int64_t of_any_stream, of_all_streams;
    int64_t of_any_wait;
};

struct graph_launch {
    uint32_t nodes;
    int64_t end_ns;
};

/* The state of a walk from the last call to the first. */
struct walk {
    const struct tc_draft *draft;
    struct tc_pool *scratch;
    struct deadlines deadlines;
    struct tc_interval recorded; /* the work of calls between these times should have records */
    uint32_t open_captures;
    uint32_t ops_ahead;      /* that start before this call */
    int64_t stray_op_ns;     /* the next start of an operation with no call */
    const uint32_t *streams; /* made when first needed */
    TC_ARRAY(struct graph_launch) graphs;
    struct tc_map *graph_numbers; /* by call */
    uint32_t most_nodes;
};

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
             (call->role == TC_ROLE_EVENT_SYNC && call->event == TC_NONE) ||
             (call->role == TC_ROLE_COPY && call->direction == TC_DEVICE_TO_HOST))
        note_stream_done(deadlines, call->stream, call->end_ns);
    else
        return;
    deadlines->of_any_wait = TC_MIN(deadlines->of_any_wait, call->end_ns);
}

static int64_t submission_of(const struct tc_draft *draft, uint32_t op)
{
    uint32_t call = draft->prepared->op_calls[op];

    return call == TC_NONE ? draft->trace->ops.at[op].start_ns
                           : draft->trace->calls.at[call].start_ns;
}

/*
 * Other profilers start the device's records late, and stop them with work still queued: on any
 * stream that was busy to the end.
 */
static struct tc_interval recorded_submissions(const struct tc_draft *draft,
                                               struct tc_pool *scratch)
{
    const struct tc_trace *trace = draft->trace;
    struct tc_interval recorded = {NEVER, NEVER};
    bool *is_seen = TC_NEW(scratch, bool, trace->streams.count);

    if (trace->source == TC_SOURCE_TRACECP)
        return (struct tc_interval){INT64_MIN, NEVER};
    for (uint32_t i = trace->ops.count; i-- > 0;) {
        const struct tc_op *op = &trace->ops.at[i];

        recorded.start_ns = TC_MIN(recorded.start_ns, submission_of(draft, i));
        if (!is_seen[op->stream] &&
            op->end_ns + TC_LONGEST_QUEUED_GAP_NS >= trace->ops.at[trace->ops.count - 1].start_ns)
            recorded.end_ns = TC_MIN(recorded.end_ns, submission_of(draft, i));
        is_seen[op->stream] = true;
    }
    return recorded;
}

static void step_back_to(struct walk *walk, const struct tc_call *call)
{
    const struct tc_op *ops = walk->draft->trace->ops.at;

    note_wait(&walk->deadlines, call);
    walk->open_captures += call->role == TC_ROLE_CAPTURE_END;
    walk->open_captures -= call->role == TC_ROLE_CAPTURE_BEGIN && walk->open_captures > 0;
    while (walk->ops_ahead > 0 && ops[walk->ops_ahead - 1].start_ns >= call->start_ns)
        if (walk->draft->prepared->op_calls[--walk->ops_ahead] == TC_NONE)
            walk->stray_op_ns = ops[walk->ops_ahead].start_ns;
}

/* Profilers leave out many memsets. */
static bool should_have_a_record(const struct walk *walk, const struct tc_call *call)
{
    const struct tc_trace *trace = walk->draft->trace;

    if (!tc_role_has(call->role, TC_LAUNCHES | TC_COPIES) ||
        !tc_device_covers(trace, call->start_ns))
        return false;
    /* Imports do not mark captured calls, and one whose id is wrong leaves its work a stray. */
    return trace->source == TC_SOURCE_TRACECP ||
           (walk->open_captures == 0 &&
            walk->stray_op_ns >= deadline_of(&walk->deadlines, call->stream));
}

/* Past the last record, a loss is sure only if the program waited for the work and went on. */
static enum tc_coverage coverage_of(const struct walk *walk, const struct tc_call *call)
{
    if (call->start_ns < walk->recorded.start_ns)
        return TC_BEFORE_RECORDS;
    return call->start_ns >= walk->recorded.end_ns &&
                   walk->deadlines.of_any_wait > walk->draft->prepared->last_submission_ns
               ? TC_AFTER_RECORDS
               : TC_WITHIN_RECORDS;
}

/* By call: the stream that it names, or else that of its thread's latest work. */
static uint32_t *likely_streams(const struct tc_draft *draft, struct tc_pool *scratch)
{
    const struct tc_trace *trace = draft->trace;
    uint32_t *streams = TC_NEW(scratch, uint32_t, trace->calls.count);
    uint32_t *latest = tc_pool_indexes(scratch, trace->threads.count);

    for (uint32_t i = 0; i < trace->calls.count; i++) {
        const struct tc_call *call = &trace->calls.at[i];

        if (draft->prepared->links[i].op != TC_NONE)
            latest[call->thread] = call->stream;
        streams[i] = call->stream != TC_NONE ? call->stream : latest[call->thread];
    }
    return streams;
}

static void count_graph_nodes(struct walk *walk)
{
    const struct tc_trace *trace = walk->draft->trace;

    walk->graph_numbers = tc_pool_map(walk->scratch);
    for (uint32_t i = 0; i < trace->ops.count; i++) {
        uint32_t call = walk->draft->prepared->op_calls[i];

        if (call == TC_NONE || trace->calls.at[call].role != TC_ROLE_GRAPH_LAUNCH)
            continue;
        uint32_t number = tc_pool_number(walk->scratch, walk->graph_numbers, call);
        if (number == walk->graphs.count)
            TC_APPEND(walk->scratch, walk->graphs, (struct graph_launch){0});
        struct graph_launch *graph = &walk->graphs.at[number];
        *graph =
            (struct graph_launch){graph->nodes + 1, TC_MAX(graph->end_ns, trace->ops.at[i].end_ns)};
        walk->most_nodes = TC_MAX(walk->most_nodes, graph->nodes);
    }
}

/* False if all the call's work is in the trace. */
static bool suspect(const struct walk *walk, bool is_mistimed, struct tc_missing_work *work)
{
    const struct tc_call *call = &walk->draft->trace->calls.at[work->call];

    work->from_ns = call->start_ns;
    if (is_mistimed)
        return true;
    work->coverage = coverage_of(walk, call);
    if (!should_have_a_record(walk, call) ||
        (work->coverage == TC_AFTER_RECORDS && walk->deadlines.of_any_wait == NEVER))
        return false;
    if (walk->draft->prepared->links[work->call].op == TC_NONE) {
        /* Only a kernel is sure to have a record: a graph may be empty, and a copy of no bytes. */
        if (call->role != TC_ROLE_LAUNCH) {
            work->from_ns = call->end_ns;
            work->least_stall_ns = TC_LONGEST_QUEUED_GAP_NS;
        }
        return true;
    }
    /* A graph with fewer nodes than another is a smaller one, or has lost its last. */
    const struct graph_launch *graph =
        &walk->graphs.at[tc_map_get(walk->graph_numbers, work->call)];
    work->from_ns = graph->end_ns;
    work->least_stall_ns = TC_UNEXPLAINED_SYNC_NS;
    return graph->nodes < walk->most_nodes;
}

static int64_t done_by(struct walk *walk, uint32_t index)
{
    const struct tc_call *call = &walk->draft->trace->calls.at[index];

    if (!walk->streams)
        walk->streams = likely_streams(walk->draft, walk->scratch);
    int64_t likely_ns = deadline_of(&walk->deadlines, walk->streams[index]);
    return TC_MAX(likely_ns == NEVER ? deadline_of(&walk->deadlines, call->stream) : likely_ns,
                  call->end_ns);
}

tc_missing_works tc_find_missing_work(const struct tc_draft *draft,
                                      const struct tc_map *mistimed_ids, struct tc_pool *scratch)
{
    const struct tc_trace *trace = draft->trace;
    struct walk walk = {draft,
                        scratch,
                        {TC_NEW(scratch, int64_t, trace->streams.count), NEVER, NEVER, NEVER},
                        recorded_submissions(draft, scratch),
                        .ops_ahead = trace->ops.count,
                        .stray_op_ns = NEVER};
    tc_missing_works missing = {0};

    count_graph_nodes(&walk);
    for (uint32_t i = 0; i < trace->streams.count; i++)
        walk.deadlines.by_stream[i] = NEVER;
    for (uint32_t i = trace->calls.count; i-- > 0;) {
        const struct tc_call *call = &trace->calls.at[i];
        uint32_t op = draft->prepared->links[i].op;
        struct tc_missing_work work = {.call = i};

        step_back_to(&walk, call);
        if (!tc_call_submits(call))
            continue;
        bool is_mistimed = tc_map_get(mistimed_ids, call->correlation) != TC_NONE;
        if ((is_mistimed || op == TC_NONE || call->role == TC_ROLE_GRAPH_LAUNCH) &&
            deadline_of(&walk.deadlines, call->stream) != NEVER &&
            suspect(&walk, is_mistimed, &work)) {
            work.done_by_ns = done_by(&walk, i);
            if (work.done_by_ns - work.from_ns >= work.least_stall_ns)
                TC_APPEND(scratch, missing, work);
        }
        if (op != TC_NONE && !is_mistimed)
            note_stream_done(&walk.deadlines, call->stream, trace->ops.at[op].start_ns);
    }
    return missing;
}
