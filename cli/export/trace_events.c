#include "cli/export/trace_events.h"

#include "cli/export/slices.h"
#include "cli/pictures/host_time.h"
#include "cli/pictures/numbering.h"
#include "common/progress.h"
#include "tracecp/report_parts.h"

struct writer {
    struct tc_json json;
    const struct tc_job *job;
    struct tc_pool pool;
    int64_t tracks, flows; /* numbers that must not repeat in a file */
    struct tc_slices whole_job, slices;

    /* Of the part in hand. */
    struct tc_shown_part part;
    const struct tc_trace *trace;
    struct tc_pool *scratch;
    uint32_t *findings;
    struct tc_track_owner **threads, **streams;
    int64_t *call_tracks, *op_tracks; /* 0 for what another part shows */
};

static int64_t shown(const struct writer *writer, int64_t time_ns)
{
    return tc_shown_time(&writer->part, time_ns);
}

static struct tc_slice slice_of(const struct writer *writer, const char *name, const char *category,
                                int64_t start_ns, int64_t end_ns)
{
    return (struct tc_slice){name, category, shown(writer, start_ns), shown(writer, end_ns)};
}

static void write_path_slice(struct tc_slices *slices, const struct tc_segment *segment,
                             const char *category, const char *process)
{
    tc_open_slice_on(
        slices, slices->process,
        (struct tc_slice){segment->name, category, segment->start_ns, segment->end_ns});
    tc_json_string(slices->json, "category", tc_category_name(segment->category));
    tc_json_string(slices->json, "resource", segment->resource);
    tc_json_string(slices->json, "edge", segment->edge);
    if (process)
        tc_json_string(slices->json, "process", process);
    tc_close_slice(slices);
}

static void write_segment(const struct tc_segment *segment, void *context)
{
    struct writer *writer = context;
    struct tc_interval time = {segment->start_ns, segment->end_ns};
    struct tc_segment own = *segment;

    if (!tc_part_clips(&writer->part, &time))
        return;
    own.start_ns = shown(writer, time.start_ns);
    own.end_ns = shown(writer, time.end_ns);
    write_path_slice(&writer->slices, &own, "critical_path", NULL);
}

static void write_job_piece(const struct tc_path_piece *piece, void *context)
{
    struct writer *writer = context;
    struct tc_segment segment = piece->segment;
    struct tc_name name;

    if (tc_is_named(&writer->part, piece->site)) {
        name = tc_host_site_label(piece->site);
        segment.name = name.text;
    }
    write_path_slice(&writer->slices, &segment, "critical_path", NULL);
    write_path_slice(&writer->whole_job, &segment, "job_path",
                     tc_process_name(writer->job, writer->part.process).text);
}

/* A leg's index numbers the flow that ends at it. */
static void write_crossings(struct writer *writer, size_t process)
{
    const struct tc_joined *joined = writer->job->joined;
    const struct tc_leg *from = NULL;

    for (const struct tc_leg *to = joined->legs.at; to < joined->legs.at + joined->legs.count;
         to++) {
        if (to->start_ns >= to->end_ns)
            continue;
        uint32_t left = from ? joined->ranks.at[from->rank].process : TC_NONE;
        uint32_t entered = joined->ranks.at[to->rank].process;

        if (from && left != entered && (left == process || entered == process))
            tc_write_flow_end(
                &writer->slices, "path", to - joined->legs.at,
                (struct tc_flow_end){writer->slices.process,
                                     left == process ? from->end_ns - 1 : to->start_ns,
                                     left == process});
        from = to;
    }
}

static void write_known(struct tc_json *json, const char *key, int64_t value)
{
    if (value != TC_UNKNOWN)
        tc_json_integer(json, key, value);
}

static uint32_t finding_of(const struct writer *writer, uint32_t call)
{
    uint32_t own = tc_finding_of_call(writer->part.analysis, call);

    return own == TC_NONE ? TC_NONE : writer->findings[own];
}

static void write_occurrence(struct writer *writer, struct tc_track_owner *owner,
                             const struct tc_call *call, uint32_t index)
{
    const struct tc_finding *finding =
        &writer->job->reports[writer->part.process]->findings.at[index];
    struct tc_json *json = &writer->json;
    bool is_worst = call->start_ns + writer->part.origin_ns >= finding->worst_start_ns &&
                    call->end_ns + writer->part.origin_ns <= finding->worst_end_ns;
    char name[2 * sizeof(struct tc_name) + 2];

    snprintf(name, sizeof name, "%s: %s", tc_where(finding, 60).text, tc_what(finding).text);
    tc_open_slice(&writer->slices, owner,
                  slice_of(writer, name, "finding", call->start_ns, call->end_ns));
    tc_json_integer(json, "finding", index);
    tc_json_string(json, "kind", tc_finding_kind_name(finding->kind));
    write_known(json, "site_gain_ns", finding->gain_ns);
    if (is_worst) {
        tc_json_bool(json, "worst", true);
        tc_json_integer(json, "site_count", finding->count);
        write_known(json, "site_blocked_ns", finding->blocked_ns);
        write_known(json, "site_potential_ns", finding->potential_ns);
        if (finding->place.source)
            tc_slice_text(&writer->slices, "source", finding->place.source);
        tc_json_string(json, "advice", finding->remedy);
    }
    tc_close_slice(&writer->slices);
}

static void write_findings(struct writer *writer)
{
    struct tc_track_owner *owner = tc_track_owner(&writer->slices, TC_GROUP_FINDINGS, "Findings");

    for (uint32_t i = 0; i < writer->trace->calls.count; i++)
        if (finding_of(writer, i) != TC_NONE &&
            tc_part_owns(&writer->part, writer->trace->calls.at[i].start_ns))
            write_occurrence(writer, owner, &writer->trace->calls.at[i], finding_of(writer, i));
}

static struct tc_track_owner *owner_on(struct writer *writer, enum tc_track_group group,
                                       uint32_t thread)
{
    struct tc_track_owner **owner = &writer->threads[(size_t)thread * TC_GROUP_STREAMS + group];

    if (!*owner)
        *owner =
            tc_track_owner(&writer->slices, group, tc_thread_label(writer->part.analysis, thread));
    return *owner;
}

static void write_span(struct writer *writer, const struct tc_span *span)
{
    static const char *const categories[] = {
        [TC_SPAN_RANGE] = "range",           [TC_SPAN_ASYNC_RANGE] = "async_range",
        [TC_SPAN_OPERATOR] = "operator",     [TC_SPAN_FUNCTION] = "function",
        [TC_SPAN_INNER_CALL] = "inner_call", [TC_SPAN_OVERHEAD] = "overhead",
        [TC_SPAN_STARTUP] = "startup",
    };
    struct tc_interval time = {span->start_ns, span->end_ns};

    if (!tc_part_clips(&writer->part, &time))
        return;
    tc_open_slice(
        &writer->slices,
        owner_on(writer,
                 span->kind == TC_SPAN_ASYNC_RANGE ? TC_GROUP_ASYNC_RANGES : TC_GROUP_THREADS,
                 span->thread),
        slice_of(writer, tc_trace_text(writer->trace, span->name), categories[span->kind],
                 time.start_ns, time.end_ns));
    tc_close_slice(&writer->slices);
}

static bool comes_first(const struct tc_span *span, const struct tc_call *call)
{
    if (span->start_ns != call->start_ns)
        return span->start_ns < call->start_ns;
    return span->end_ns != call->end_ns ? span->end_ns > call->end_ns
                                        : tc_span_is_programs(span->kind);
}

static void write_threads(struct writer *writer)
{
    const struct tc_trace *trace = writer->trace;
    uint32_t span = 0;

    for (uint32_t i = 0; i < trace->calls.count; i++) {
        const struct tc_call *call = &trace->calls.at[i];

        while (span < trace->spans.count && comes_first(&trace->spans.at[span], call))
            write_span(writer, &trace->spans.at[span++]);
        if (!tc_part_owns(&writer->part, call->start_ns))
            continue;
        writer->call_tracks[i] =
            tc_open_slice(&writer->slices, owner_on(writer, TC_GROUP_THREADS, call->thread),
                          slice_of(writer, tc_trace_text(trace, call->name), "api", call->start_ns,
                                   call->end_ns));
        if (finding_of(writer, i) != TC_NONE)
            tc_json_integer(&writer->json, "finding", finding_of(writer, i));
        tc_close_slice(&writer->slices);
    }
    while (span < trace->spans.count)
        write_span(writer, &trace->spans.at[span++]);
}

static void write_host_time(struct writer *writer)
{
    tc_host_stays stays = tc_host_stays_of(&writer->part, writer->scratch);

    for (const struct tc_host_stay *stay = stays.at; stay < stays.at + stays.count; stay++) {
        tc_open_slice(&writer->slices, owner_on(writer, TC_GROUP_HOST_TIME, stay->thread),
                      slice_of(writer, tc_host_site_label(stay->site).text, "host_site",
                               stay->time.start_ns, stay->time.end_ns));
        tc_json_string(&writer->json, "activity", tc_activity_name(stay->site->activity));
        tc_close_slice(&writer->slices);
    }
}

static void write_streams(struct writer *writer)
{
    const struct tc_analysis *analysis = writer->part.analysis;

    for (uint32_t i = 0; i < writer->trace->ops.count; i++) {
        const struct tc_op *op = &writer->trace->ops.at[i];
        struct tc_track_owner **owner = &writer->streams[op->stream];

        if (!tc_part_owns(&writer->part, op->start_ns))
            continue;
        if (!*owner)
            *owner = tc_track_owner(&writer->slices, TC_GROUP_STREAMS,
                                    tc_stream_label(analysis, op->stream));
        writer->op_tracks[i] = tc_open_slice(
            &writer->slices, *owner,
            slice_of(writer, tc_trace_text(writer->trace, op->name),
                     tc_category_name(tc_op_category(analysis, i)), op->start_ns, op->end_ns));
        if (op->bytes > 0)
            tc_json_integer(&writer->json, "bytes", (int64_t)(op->bytes & INT64_MAX));
        tc_close_slice(&writer->slices);
    }
}

static void write_flow(struct writer *writer, const char *name, struct tc_flow_end from,
                       struct tc_flow_end to)
{
    from.is_start = true;
    tc_write_flow_end(&writer->slices, name, ++writer->flows, from);
    tc_write_flow_end(&writer->slices, name, writer->flows, to);
}

static void write_launches(struct writer *writer)
{
    for (uint32_t i = 0; i < writer->trace->ops.count; i++) {
        uint32_t call = tc_call_of_op(writer->part.analysis, i);
        int64_t start = writer->trace->ops.at[i].start_ns;

        if (call == TC_NONE || writer->trace->calls.at[call].start_ns > start ||
            !writer->call_tracks[call] || !writer->op_tracks[i])
            continue;
        write_flow(
            writer, "launch",
            (struct tc_flow_end){.track = writer->call_tracks[call],
                                 .time_ns = shown(writer, writer->trace->calls.at[call].start_ns)},
            (struct tc_flow_end){.track = writer->op_tracks[i], .time_ns = shown(writer, start)});
    }
}

/*
 * Perfetto points a flow at whichever slice starts later, and a wait mostly starts before what it
 * waits for. So the flow ends on a slice of its own, in the call's last nanosecond.
 */
static void write_wait(uint32_t op_index, uint32_t call_index, void *context)
{
    struct writer *writer = context;
    const struct tc_op *op = &writer->trace->ops.at[op_index];
    const struct tc_call *call = &writer->trace->calls.at[call_index];
    int64_t call_track = writer->call_tracks[call_index], op_track = writer->op_tracks[op_index];
    int64_t to = shown(writer, call->end_ns) - 1;
    int64_t from = TC_MAX(TC_MIN(shown(writer, op->end_ns) - 1, to), shown(writer, op->start_ns));

    if (!call_track || !op_track || from > to || to < shown(writer, call->start_ns) ||
        op->start_ns == op->end_ns)
        return;
    tc_open_slice_on(&writer->slices, call_track,
                     (struct tc_slice){"released", "release", to, to + 1});
    tc_json_string(&writer->json, "call", tc_trace_text(writer->trace, call->name));
    tc_close_slice(&writer->slices);
    write_flow(writer, "sync", (struct tc_flow_end){.track = op_track, .time_ns = from},
               (struct tc_flow_end){.track = call_track, .time_ns = to});
}

static void write_part(const struct tc_shown_part *part, void *context)
{
    struct writer *writer = context;
    const struct tc_trace *trace = writer->trace = part->trace;
    struct tc_pool *scratch = writer->scratch = tc_pool_within(&writer->pool);

    writer->part = *part;
    writer->part.is_of_job = tc_is_in_joined_job(part->job, part->process);
    writer->findings = tc_number_sites(part, scratch).findings;
    writer->threads =
        TC_NEW(scratch, struct tc_track_owner *, (size_t)trace->threads.count * TC_GROUP_STREAMS);
    writer->streams = TC_NEW(scratch, struct tc_track_owner *, trace->streams.count);
    writer->call_tracks = TC_NEW(scratch, int64_t, trace->calls.count);
    writer->op_tracks = TC_NEW(scratch, int64_t, trace->ops.count);
    if (writer->part.is_of_job)
        tc_visit_shown_path(&writer->part, write_job_piece, writer);
    else
        tc_visit_path(part->analysis, write_segment, writer);
    write_findings(writer);
    write_threads(writer);
    /* A PyTorch trace's spans say the same, and more. */
    if (trace->source != TC_SOURCE_KINETO)
        write_host_time(writer);
    write_streams(writer);
    write_launches(writer);
    tc_visit_waits(part->analysis, write_wait, writer);
    tc_pool_release(&writer->pool, scratch);
}

static void begin_process(struct writer *writer, size_t index)
{
    const struct tc_job *job = writer->job;
    const struct tc_report *report = job->reports[index];
    const char *name =
        tc_pool_format(&writer->pool, "%s%s%s (%s)%s%s", report->run.label ? report->run.label : "",
                       report->run.label ? ", " : "", tc_process_name(job, index).text,
                       tc_evidence_label(report), report->complete ? "" : " INCOMPLETE",
                       job->joined && !tc_is_in_joined_job(job, index) ? " on its own clock" : "");

    writer->slices =
        tc_begin_slices(&writer->json, &writer->pool, &writer->tracks, name,
                        report->run.rank != TC_UNKNOWN ? report->run.rank : (int64_t)index);
    if (tc_is_in_joined_job(job, index))
        write_crossings(writer, index);
}

static bool write_processes(struct writer *writer, const struct tc_options *options,
                            struct tc_error *error)
{
    const struct tc_job *job = writer->job;
    struct tc_progress progress = tc_progress_start(false);
    char stage[80];

    if (job->joined) {
        writer->whole_job =
            tc_begin_slices(&writer->json, &writer->pool, &writer->tracks, "The job", -1);
        writer->flows = job->joined->legs.count;
    }
    for (size_t i = 0; i < job->count; i++) {
        snprintf(stage, sizeof stage, "exporting process %zu of %zu", i + 1, job->count);
        tc_progress_stage(stage, &progress);
        begin_process(writer, i);
        if (!tc_read_parts(job, i, options,
                           (struct tc_part_reader){write_part, writer, &writer->pool}, error))
            return false;
    }
    return true;
}

static bool write_while_memory_lasts(struct writer *writer, const struct tc_options *options,
                                     struct tc_error *error)
{
    jmp_buf on_failure;

    if (setjmp(on_failure) != 0)
        return tc_fail(error, "not enough memory");
    writer->pool.on_failure = &on_failure;
    bool is_written = write_processes(writer, options, error);
    writer->pool.on_failure = NULL;
    return is_written;
}

bool tc_write_trace_events(const struct tc_job *job, const struct tc_options *options, FILE *out,
                           struct tc_error *error)
{
    struct writer writer = {.json.out = out, .job = job};

    tc_json_open_object(&writer.json, NULL);
    tc_json_string(&writer.json, "displayTimeUnit", "ns");
    tc_json_open_array(&writer.json, "traceEvents");
    bool is_written = write_while_memory_lasts(&writer, options, error);
    if (is_written) {
        tc_json_close_array(&writer.json);
        tc_json_close_object(&writer.json);
    }
    tc_pool_clear(&writer.pool);
    return is_written;
}
