#include "inputs/kineto.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "common/array.h"
#include "inputs/kineto_import.h"
#include "inputs/source.h"

static void apply_names(struct tc_kineto *kineto)
{
    struct tc_trace *trace = kineto->builder.trace;
    struct tc_map names = {0};

    for (uint32_t i = 0; i < kineto->thread_names.count; i++)
        tc_builder_remember(&kineto->builder, &names, (uint64_t)kineto->thread_names.at[i].id,
                            kineto->thread_names.at[i].name);
    for (uint32_t i = 0; i < trace->threads.count; i++)
        if (trace->threads.at[i].name == TC_NONE)
            trace->threads.at[i].name = tc_map_get(&names, (uint64_t)trace->threads.at[i].id);
    tc_map_free(&names);
    for (uint32_t i = 0; i < kineto->process_names.count; i++)
        if (kineto->process_names.at[i].id == trace->run.pid)
            trace->run.command = kineto->process_names.at[i].name;
}

static int compare_starts(const void *left, const void *right)
{
    const struct tc_span *a = left, *b = right;

    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

static uint32_t first_starting_from(const struct tc_span *spans, uint32_t count, int64_t time)
{
    uint32_t low = 0;

    while (low < count) {
        uint32_t middle = low + (count - low) / 2;

        if (spans[middle].start_ns < time)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* The profiler drops the thread from CUPTI's overhead. It is that of the tightest call around. */
static void place_overhead(struct tc_kineto *kineto)
{
    struct tc_trace *trace = kineto->builder.trace;
    struct tc_span *spans = kineto->threadless_overhead.at;
    uint32_t count = kineto->threadless_overhead.count, unplaced = 0;
    const struct tc_call **owners = calloc(count, sizeof(const struct tc_call *));

    if (!owners) {
        trace->out_of_memory = true;
        return;
    }
    qsort(spans, count, sizeof *spans, compare_starts);
    for (uint32_t index = 0; index < trace->calls.count; index++) {
        const struct tc_call *call = &trace->calls.at[index];

        for (uint32_t i = first_starting_from(spans, count, call->start_ns);
             i < count && spans[i].start_ns < call->end_ns; i++)
            if (spans[i].end_ns <= call->end_ns &&
                (!owners[i] || call->start_ns > owners[i]->start_ns))
                owners[i] = call;
    }
    for (uint32_t i = 0; i < count; i++) {
        unplaced += !owners[i];
        if (owners[i]) {
            spans[i].thread = owners[i]->thread;
            tc_trace_add_span(trace, &spans[i]);
        }
    }
    tc_trace_notice(trace, TC_NOTICE_OVERHEAD_LEFT_OUT, unplaced,
                    "Records of the profiler's overhead left out, as they lie in no CUDA call "
                    "and name no thread: %" PRIu32 ".",
                    unplaced);
    free((void *)owners);
}

/* Whether the profiler's own code made the call, itself or through torch.cuda.synchronize(). */
static bool called_by_profiler(const struct tc_trace *trace, uint32_t stack)
{
    for (; stack != TC_NONE; stack = trace->stacks.at[stack].caller) {
        const struct tc_frame *frame = &trace->frames.at[trace->stacks.at[stack].frame];
        struct tc_text file = tc_text_of(tc_trace_text(trace, frame->file));

        if (!tc_text_find(file, "torch/cuda/") && !tc_text_find(file, "torch/accelerator/"))
            return tc_text_ends(file, "torch/autograd/profiler.py") ||
                   tc_text_ends(file, "torch/profiler/profiler.py");
    }
    return false;
}

static bool is_in_users_span(const struct tc_trace *trace, const struct tc_call *call)
{
    for (uint32_t i = 0; i < trace->spans.count; i++) {
        const struct tc_span *span = &trace->spans.at[i];

        if ((span->kind == TC_SPAN_RANGE || span->kind == TC_SPAN_OPERATOR) &&
            span->thread == call->thread && span->start_ns <= call->start_ns &&
            span->end_ns >= call->end_ns && span->end_ns > call->start_ns)
            return true;
    }
    return false;
}

static bool is_background(const struct tc_call *call)
{
    return call->role == TC_ROLE_UNKNOWN || call->role == TC_ROLE_INERT ||
           call->role == TC_ROLE_EVENT_QUERY || call->role == TC_ROLE_EVENT_DESTROY;
}

/* With no stack to tell, the profiler's sync is the last call, made after it closed the step. */
static void mark_profilers_syncs(struct tc_trace *trace)
{
    struct tc_call *last = NULL;

    for (uint32_t i = 0; i < trace->calls.count; i++) {
        struct tc_call *call = &trace->calls.at[i];

        if (call->role == TC_ROLE_DEVICE_SYNC && called_by_profiler(trace, call->stack))
            call->flags |= TC_CALL_BY_PROFILER;
        if (!is_background(call) &&
            (!last || call->start_ns > last->start_ns ||
             (call->start_ns == last->start_ns && call->correlation > last->correlation)))
            last = call;
    }
    if (last && last->role == TC_ROLE_DEVICE_SYNC && last->stack == TC_NONE && trace->complete &&
        !is_in_users_span(trace, last))
        last->flags |= TC_CALL_BY_PROFILER;
}

static void mark_cut_short(struct tc_trace *trace, uint64_t offset)
{
    trace->complete = false;
    for (uint32_t i = 0; i < trace->ops.count; i++)
        trace->device_until_ns = TC_MAX(trace->device_until_ns, trace->ops.at[i].end_ns);
    tc_trace_notice(
        trace, TC_NOTICE_CUT_SHORT, 1,
        "The trace is cut short at byte %" PRIu64
        " of its JSON. Its events are not in order of time, so some may be missing from "
        "any part of the run.",
        offset);
}

static void warn_of_omissions(const struct tc_kineto *kineto)
{
    struct tc_trace *trace = kineto->builder.trace;

    tc_trace_notice(trace, TC_NOTICE_FOREIGN_EVENTS, (int64_t)kineto->foreign_count,
                    "Events left out, as their category is not one of CUDA or PyTorch work "
                    "(the first is '%.80s'): %" PRIu64 ".",
                    tc_trace_text(trace, kineto->foreign_category), kineto->foreign_count);
    if (kineto->callers.items.count > 1)
        tc_trace_notice(trace, TC_NOTICE_SEVERAL_PROCESSES, 1,
                        "The trace holds CUDA calls of several processes, whose ids can "
                        "collide. A pipe cannot be split by process; give it as a file.");
}

static void warn_of_repairs(struct tc_trace *trace, const struct tc_json_repair *repair)
{
    tc_trace_notice(trace, TC_NOTICE_INVALID_JSON, (int64_t)repair->count,
                    "Places where the trace is not valid JSON, which were read all the same (the "
                    "first is %s at byte %" PRIu64 "): %" PRIu64 ".",
                    tc_flaw_name(repair->first_flaw), repair->first_offset, repair->count);
}

static bool holds_work(const struct tc_trace *trace)
{
    return trace->calls.count || trace->ops.count || trace->spans.count || trace->out_of_memory;
}

static bool read_document(struct tc_kineto_document *document)
{
    struct tc_json_stream *stream = &document->stream;
    struct tc_trace *trace = document->kineto->builder.trace;

    if (!tc_kineto_read_chunks(document))
        return false;
    if (stream->depth > 0 && holds_work(trace))
        mark_cut_short(trace, stream->offset);
    else if (!tc_json_stream_finish(stream))
        return false;
    if (!document->has_events)
        return tc_fail(stream->error,
                       "%s: not a PyTorch profiler trace: the JSON has no \"traceEvents\" (for a "
                       "plain event list, use 'tracecp path')",
                       stream->path);
    return holds_work(trace) ||
           tc_fail(stream->error, "%s: the trace holds no GPU events, CUDA calls or PyTorch spans",
                   stream->path);
}

static struct tc_trace *finish(struct tc_kineto_document *document, bool ok)
{
    struct tc_kineto *kineto = document->kineto;

    tc_kineto_document_free(document);
    tc_interner_free(&kineto->call_stacks);
    tc_interner_free(&kineto->callers);
    free(kineto->operator_scopes.at);
    free(kineto->threadless_overhead.at);
    free(kineto->collective_calls.at);
    free(kineto->thread_names.at);
    free(kineto->process_names.at);
    return tc_builder_finish(&kineto->builder, ok, document->stream.path, document->stream.error);
}

static struct tc_trace *read_trace(const char *path, struct tc_owners *owners,
                                   struct tc_kineto_file *file, struct tc_error *error)
{
    struct tc_trace *trace = tc_trace_new(TC_SOURCE_KINETO);
    struct tc_kineto kineto = {.builder.trace = trace, .owners = owners};
    struct tc_kineto_document document;

    tc_kineto_document_start(&document, &kineto, path, error);
    bool ok = trace ? read_document(&document) : tc_fail(error, "%s: out of memory", path);
    if (ok && !trace->out_of_memory) {
        apply_names(&kineto);
        tc_kineto_finish_collectives(&kineto);
        if (kineto.has_hip_calls)
            tc_kineto_mend_rocm(&kineto);
        if (kineto.threadless_overhead.count)
            place_overhead(&kineto);
        tc_kineto_add_stacks(&kineto);
        mark_profilers_syncs(trace);
        warn_of_omissions(&kineto);
        warn_of_repairs(trace, &document.repair);
    }
    file->process_count = TC_MAX(file->process_count, kineto.callers.items.count);
    file->base_ns = kineto.base_ns;
    return finish(&document, ok);
}

static bool survey(const char *path, struct tc_owners *owners, uint32_t process,
                   struct tc_error *error)
{
    struct tc_kineto kineto = {.builder.trace = tc_trace_new(TC_SOURCE_KINETO), .owners = owners};
    struct tc_kineto_document document;

    if (!kineto.builder.trace)
        return tc_fail(error, "%s: out of memory", path);
    tc_kineto_document_start(&document, &kineto, path, error);
    bool ok = tc_kineto_read_chunks(&document);
    finish(&document, false);
    return ok && (tc_owners_choose(owners, process) || tc_fail(error, "%s: out of memory", path));
}

struct tc_trace *tc_kineto_read(const char *path, uint32_t process, struct tc_kineto_file *file,
                                struct tc_error *error)
{
    struct tc_trace *trace = NULL;
    struct stat status;

    *file = (struct tc_kineto_file){.process_count = 1};
    /* Nearly every file has one process, and is read only this once. */
    if (process == 0) {
        trace = read_trace(path, NULL, file, error);
        if (!trace || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
            file->process_count = 1;
        if (file->process_count == 1)
            return trace;
        tc_trace_free(trace);
    }
    struct tc_owners *owners = tc_owners_new();
    bool ok =
        owners ? survey(path, owners, process, error) : tc_fail(error, "%s: out of memory", path);
    trace = ok ? read_trace(path, owners, file, error) : NULL;
    tc_owners_free(owners);
    /* The header is that of only one of them. */
    if (trace)
        trace->run.rank = -1;
    return trace;
}

static bool read_header(struct tc_kineto_document *document)
{
    struct tc_json_stream *stream = &document->stream;
    struct tc_byte_source *source = tc_source_open(stream->path, stream->error);
    char buffer[1 << 12];
    size_t length = sizeof buffer;
    bool ok = source != NULL;

    while (ok && length == sizeof buffer)
        ok = tc_source_read(source, buffer, sizeof buffer, &length, stream->error) &&
             tc_json_repair_feed(&document->repair, stream, buffer, length);
    tc_source_close(source);
    return ok && tc_json_stream_finish(stream);
}

enum tc_json_kind tc_kineto_identify(const char *path, int64_t *rank)
{
    struct tc_trace *trace = tc_trace_new(TC_SOURCE_KINETO);
    struct tc_kineto kineto = {.builder.trace = trace};
    struct tc_kineto_document document;
    struct tc_error ignored;

    tc_kineto_document_start(&document, &kineto, path, &ignored);
    document.stop_at_events = true;
    bool valid = trace && read_header(&document);
    *rank = trace ? trace->run.rank : -1;
    finish(&document, false);
    if (document.has_events)
        return TC_JSON_TRACE;
    return valid ? TC_JSON_OTHER : TC_JSON_DAMAGED;
}
