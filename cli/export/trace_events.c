#include "cli/export/trace_events.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/export/lanes.h"
#include "common/escape.h"
#include "tracecp/report_parts.h"

#define NAME_BYTES 120

/* In the order in which a viewer lists them. */
enum group {
    GROUP_PATH,
    GROUP_FINDINGS,
    GROUP_THREADS,
    GROUP_ASYNC_RANGES,
    GROUP_STREAMS
};

struct slice {
    const char *name, *category;
    int64_t start_ns, end_ns;
};

struct writer {
    struct tc_export *export;
    struct tc_json *json;
    struct tc_pool pool;
    const struct tc_trace *trace;
    const struct tc_analysis *analysis;
    const struct tc_report *report;
    int64_t process;
    struct tc_lanes path, findings, *threads, *async_ranges, *streams;
    int64_t *call_tracks, *op_tracks;
};

static void write_microseconds(struct tc_json *json, const char *key, int64_t ns)
{
    char text[32];

    snprintf(text, sizeof text, "%" PRId64 ".%03d", ns / 1000, (int)(ns % 1000));
    tc_json_raw(json, key, text);
}

/* Perfetto would show the escape that keeps "<!" out of HTML, and cuBLAS has enable_if<!T>. */
static void write_text(struct writer *writer, const char *key, const char *text)
{
    static const char bracket[] = "\\u003c";
    char *quoted = NULL;
    size_t size, length = 0;

    if (!text || (!strstr(text, "<!") && !strstr(text, "</"))) {
        tc_json_string(writer->json, key, text);
        return;
    }
    FILE *memory = open_memstream(&quoted, &size);
    if (memory)
        tc_put_json_string(memory, text);
    if (!memory || fclose(memory) != 0 || !quoted)
        tc_pool_fail(&writer->pool);
    for (size_t at = 0; at < size;) {
        if (strncmp(quoted + at, bracket, sizeof bracket - 1) == 0) {
            quoted[length++] = '<';
            at += sizeof bracket - 1;
            continue;
        }
        for (size_t end = at + (quoted[at] == '\\' ? 2 : 1); at < end;)
            quoted[length++] = quoted[at++];
    }
    quoted[length] = '\0';
    tc_json_raw(writer->json, key, quoted);
    free(quoted);
}

static void open_event(struct writer *writer, const char *phase, const char *name, int64_t track)
{
    tc_json_open_object(writer->json, NULL);
    tc_json_string(writer->json, "ph", phase);
    write_text(writer, "name", name);
    tc_json_integer(writer->json, "pid", writer->process);
    tc_json_integer(writer->json, "tid", track);
}

static void close_with_arguments(struct writer *writer)
{
    tc_json_close_object(writer->json);
    tc_json_close_object(writer->json);
    fputc('\n', writer->json->out);
}

static void describe(struct writer *writer, bool is_process, int64_t track, const char *name,
                     int64_t order)
{
    open_event(writer, "M", is_process ? "process_name" : "thread_name", track);
    tc_json_open_object(writer->json, "args");
    write_text(writer, "name", name);
    close_with_arguments(writer);
    open_event(writer, "M", is_process ? "process_sort_index" : "thread_sort_index", track);
    tc_json_open_object(writer->json, "args");
    tc_json_integer(writer->json, "sort_index", order);
    close_with_arguments(writer);
}

static int64_t choose_track(struct writer *writer, struct tc_lanes *lanes, enum group group,
                            const char *owner, struct slice slice)
{
    uint32_t index =
        tc_choose_lane(&writer->pool, lanes, slice.start_ns, slice.end_ns, group == GROUP_THREADS);
    struct tc_lane *lane = &lanes->list.at[index];

    if (lane->track == 0) {
        const char *name = tc_pool_format(&writer->pool, "%s%s", owner,
                                          group == GROUP_ASYNC_RANGES ? " ranges" : "");
        if (index > 0)
            name = tc_pool_format(&writer->pool, "%s, overlap %" PRIu32, name, index);
        lane->track = ++writer->export->tracks;
        describe(writer, false, lane->track, name, group);
    }
    return lane->track;
}

/* Leaves the slice's arguments open, and returns its track. */
static int64_t open_slice(struct writer *writer, struct tc_lanes *lanes, enum group group,
                          const char *owner, struct slice slice)
{
    int64_t track = choose_track(writer, lanes, group, owner, slice);
    const char *name = slice.name ? slice.name : "unnamed";
    struct tc_name brief = tc_short_name(name, NAME_BYTES);
    bool is_shortened = group != GROUP_FINDINGS && strlen(name) > NAME_BYTES;

    open_event(writer, "X", is_shortened ? brief.text : name, track);
    tc_json_string(writer->json, "cat", slice.category);
    write_microseconds(writer->json, "ts", slice.start_ns);
    write_microseconds(writer->json, "dur", slice.end_ns - slice.start_ns);
    tc_json_open_object(writer->json, "args");
    if (is_shortened && group != GROUP_PATH)
        write_text(writer, "full_name", name);
    return track;
}

static void write_segment(const struct tc_segment *segment, void *context)
{
    struct writer *writer = context;

    open_slice(writer, &writer->path, GROUP_PATH, "Critical path",
               (struct slice){segment->name, "critical_path", segment->start_ns, segment->end_ns});
    tc_json_string(writer->json, "category", tc_category_name(segment->category));
    tc_json_string(writer->json, "resource", segment->resource);
    tc_json_string(writer->json, "edge", segment->edge);
    close_with_arguments(writer);
}

static void write_known(struct tc_json *json, const char *key, int64_t value)
{
    if (value != TC_UNKNOWN)
        tc_json_integer(json, key, value);
}

static void write_occurrence(struct writer *writer, const struct tc_call *call, uint32_t index)
{
    const struct tc_finding *finding = &writer->report->findings.at[index];
    bool is_worst =
        call->start_ns >= finding->worst_start_ns && call->end_ns <= finding->worst_end_ns;
    char name[2 * sizeof(struct tc_name) + 2];

    snprintf(name, sizeof name, "%s: %s", tc_where(finding, 60).text, tc_what(finding).text);
    open_slice(writer, &writer->findings, GROUP_FINDINGS, "Findings",
               (struct slice){name, "finding", call->start_ns, call->end_ns});
    tc_json_integer(writer->json, "finding", index);
    tc_json_string(writer->json, "kind", tc_finding_kind_name(finding->kind));
    write_known(writer->json, "site_gain_ns", finding->gain_ns);
    if (is_worst) {
        tc_json_bool(writer->json, "worst", true);
        tc_json_integer(writer->json, "site_count", finding->count);
        write_known(writer->json, "site_blocked_ns", finding->blocked_ns);
        write_known(writer->json, "site_potential_ns", finding->potential_ns);
        if (finding->place.source)
            write_text(writer, "source", finding->place.source);
        tc_json_string(writer->json, "advice", finding->remedy);
    }
    close_with_arguments(writer);
}

static void write_findings(struct writer *writer)
{
    for (uint32_t i = 0; i < writer->trace->calls.count; i++)
        if (tc_finding_of_call(writer->analysis, i) != TC_NONE)
            write_occurrence(writer, &writer->trace->calls.at[i],
                             tc_finding_of_call(writer->analysis, i));
}

static void write_span(struct writer *writer, const struct tc_span *span)
{
    static const char *const categories[] = {
        [TC_SPAN_RANGE] = "range",           [TC_SPAN_ASYNC_RANGE] = "async_range",
        [TC_SPAN_OPERATOR] = "operator",     [TC_SPAN_FUNCTION] = "function",
        [TC_SPAN_INNER_CALL] = "inner_call", [TC_SPAN_OVERHEAD] = "overhead",
        [TC_SPAN_STARTUP] = "startup",
    };
    bool is_async = span->kind == TC_SPAN_ASYNC_RANGE;

    open_slice(writer, &(is_async ? writer->async_ranges : writer->threads)[span->thread],
               is_async ? GROUP_ASYNC_RANGES : GROUP_THREADS,
               tc_thread_label(writer->analysis, span->thread),
               (struct slice){tc_trace_text(writer->trace, span->name), categories[span->kind],
                              span->start_ns, span->end_ns});
    close_with_arguments(writer);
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
        writer->call_tracks[i] = open_slice(
            writer, &writer->threads[call->thread], GROUP_THREADS,
            tc_thread_label(writer->analysis, call->thread),
            (struct slice){tc_trace_text(trace, call->name), "api", call->start_ns, call->end_ns});
        if (tc_finding_of_call(writer->analysis, i) != TC_NONE)
            tc_json_integer(writer->json, "finding", tc_finding_of_call(writer->analysis, i));
        close_with_arguments(writer);
    }
    while (span < trace->spans.count)
        write_span(writer, &trace->spans.at[span++]);
}

static void write_streams(struct writer *writer)
{
    for (uint32_t i = 0; i < writer->trace->ops.count; i++) {
        const struct tc_op *op = &writer->trace->ops.at[i];

        writer->op_tracks[i] =
            open_slice(writer, &writer->streams[op->stream], GROUP_STREAMS,
                       tc_stream_label(writer->analysis, op->stream),
                       (struct slice){tc_trace_text(writer->trace, op->name),
                                      tc_category_name(tc_op_category(writer->analysis, i)),
                                      op->start_ns, op->end_ns});
        if (op->bytes > 0)
            tc_json_integer(writer->json, "bytes", (int64_t)(op->bytes & INT64_MAX));
        close_with_arguments(writer);
    }
}

/* A flow's end belongs to the innermost slice that is open on its track at that time. */
static void write_flow_end(struct writer *writer, const char *name, bool is_start, int64_t track,
                           int64_t time)
{
    open_event(writer, is_start ? "s" : "f", name, track);
    tc_json_string(writer->json, "cat", name);
    tc_json_integer(writer->json, "id", is_start ? ++writer->export->flows : writer->export->flows);
    write_microseconds(writer->json, "ts", time);
    if (!is_start)
        tc_json_string(writer->json, "bp", "e");
    tc_json_close_object(writer->json);
    fputc('\n', writer->json->out);
}

static void write_launches(struct writer *writer)
{
    for (uint32_t i = 0; i < writer->trace->ops.count; i++) {
        uint32_t call = tc_call_of_op(writer->analysis, i);
        int64_t start = writer->trace->ops.at[i].start_ns;

        if (call == TC_NONE || writer->trace->calls.at[call].start_ns > start)
            continue;
        write_flow_end(writer, "launch", true, writer->call_tracks[call],
                       writer->trace->calls.at[call].start_ns);
        write_flow_end(writer, "launch", false, writer->op_tracks[i], start);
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
    int64_t to = call->end_ns - 1;
    int64_t from = TC_MAX(TC_MIN(op->end_ns - 1, to), op->start_ns);

    if (from > to || to < call->start_ns || op->start_ns == op->end_ns)
        return;
    open_event(writer, "X", "released", writer->call_tracks[call_index]);
    tc_json_string(writer->json, "cat", "release");
    write_microseconds(writer->json, "ts", to);
    write_microseconds(writer->json, "dur", 1);
    tc_json_open_object(writer->json, "args");
    tc_json_string(writer->json, "call", tc_trace_text(writer->trace, call->name));
    close_with_arguments(writer);
    write_flow_end(writer, "sync", true, writer->op_tracks[op_index], from);
    write_flow_end(writer, "sync", false, writer->call_tracks[call_index], to);
}

static void name_process(struct writer *writer)
{
    const struct tc_report *report = writer->report;
    bool has_rank = report->run.rank != TC_UNKNOWN;
    const char *name = "process";

    if (has_rank || report->run.pid != TC_UNKNOWN)
        name = tc_pool_format(&writer->pool, "%s %" PRId64, has_rank ? "rank" : "pid",
                              has_rank ? report->run.rank : report->run.pid);
    if (report->run.label)
        name = tc_pool_format(&writer->pool, "%s, %s", report->run.label, name);
    describe(writer, true, writer->process,
             tc_pool_format(&writer->pool, "%s (%s)%s", name, tc_evidence_label(report),
                            report->complete ? "" : " INCOMPLETE"),
             has_rank ? report->run.rank : writer->export->processes);
}

static bool write_all(struct writer *writer)
{
    const struct tc_trace *trace = writer->trace;
    jmp_buf on_failure;

    writer->pool.on_failure = &on_failure;
    if (setjmp(on_failure) != 0)
        return false;
    writer->threads = TC_NEW(&writer->pool, struct tc_lanes, trace->threads.count);
    writer->async_ranges = TC_NEW(&writer->pool, struct tc_lanes, trace->threads.count);
    writer->streams = TC_NEW(&writer->pool, struct tc_lanes, trace->streams.count);
    writer->call_tracks = TC_NEW(&writer->pool, int64_t, trace->calls.count);
    writer->op_tracks = TC_NEW(&writer->pool, int64_t, trace->ops.count);
    name_process(writer);
    tc_visit_path(writer->analysis, write_segment, writer);
    write_findings(writer);
    write_threads(writer);
    write_streams(writer);
    write_launches(writer);
    tc_visit_waits(writer->analysis, write_wait, writer);
    return true;
}

bool tc_export_process(struct tc_export *export, const struct tc_trace *trace,
                       const struct tc_analysis *analysis)
{
    /* Perfetto takes the track whose number is the process's for its main one, and lists it first:
     * here that is the critical path. Real pids could repeat across machines. */
    struct writer writer = {.export = export,
                            .json = &export->json,
                            .trace = trace,
                            .analysis = analysis,
                            .report = tc_analysis_report(analysis),
                            .process = export->tracks + 1};
    bool written = write_all(&writer);

    export->processes++;
    export->tracks = TC_MAX(export->tracks, writer.process);
    tc_pool_clear(&writer.pool);
    return written;
}
