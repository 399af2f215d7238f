/* Loads an input by its kind, and notes what tells it from the others. */
#include <malloc.h>
#include <stdio.h>
#include <string.h>

#include "inputs/builder.h"
#include "inputs/kineto.h"
#include "inputs/nsys.h"
#include "inputs/unpacked.h"
#include "tracecp/input.h"
#include "tracecp/parts.h"
#include "tracecp/recording.h"
#include "tracecp/recording_reader.h"

#define FEWEST_EVENTS_TO_REUSE_MEMORY 2000000
#define LARGEST_REUSED_BLOCK (32 << 20)
#define MOST_MEMORY_KEPT (256 << 20)

/* Each part needs what the last one has freed, and new pages cost a tenth of the time. */
static void keep_freed_memory(void)
{
    mallopt(M_MMAP_THRESHOLD, LARGEST_REUSED_BLOCK);
    mallopt(M_TRIM_THRESHOLD, MOST_MEMORY_KEPT);
}

/* An error names the file as the user did, not as it was unpacked. */
static void blame(const char *path, const struct tc_error *cause, struct tc_error *error)
{
    const char *file = tc_file_behind(path);
    bool names_file = tc_text_starts(tc_text_of(cause->message), file);

    tc_fail(error, "%s%s", names_file ? path : "",
            cause->message + (names_file ? strlen(file) : 0));
}

static struct tc_trace *read_recording(const char *path, struct tc_error *error)
{
    struct tc_error cause;
    struct tc_trace *trace = tc_recording_read(tc_file_behind(path), &cause);

    if (!trace)
        blame(path, &cause, error);
    return trace;
}

static struct tc_recording *open_recording(const char *path, struct tc_error *error)
{
    struct tc_error cause;
    struct tc_recording *recording = tc_recording_open(tc_file_behind(path), &cause);

    if (!recording)
        blame(path, &cause, error);
    else if (tc_recording_outline(recording).events >= FEWEST_EVENTS_TO_REUSE_MEMORY)
        keep_freed_memory();
    return recording;
}

static struct tc_trace *load(const struct tc_input *input, struct tc_kineto_file *file,
                             struct tc_error *error)
{
    if (input->source == TC_SOURCE_KINETO)
        return tc_kineto_read(input->path, (uint32_t)input->process, file, error);
    if (input->source == TC_SOURCE_NSYS)
        return tc_nsys_read(input->path, input->process, error);
    return read_recording(input->path, error);
}

struct tc_trace *tc_input_load(const struct tc_input *input, struct tc_error *error)
{
    return load(input, &(struct tc_kineto_file){0}, error);
}

struct tc_events *tc_input_open(const struct tc_input *input, struct tc_error *error)
{
    if (input->source == TC_SOURCE_TRACECP)
        return tc_events_of_recording(open_recording(input->path, error), error);
    return tc_events_of_trace(tc_input_load(input, error), error);
}

static int64_t origin_of_recording(const char *path)
{
    struct tc_recording_header header;
    FILE *file = fopen(tc_file_behind(path), "rbe");
    bool is_known = file && fread(&header, sizeof header, 1, file) == 1 &&
                    tc_is_time(header.start_realtime_ns) && tc_is_time(header.start_ns);

    if (file)
        fclose(file);
    return is_known ? header.start_realtime_ns - header.start_ns : TC_NO_TIME;
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

/* A sum, so that a copy whose events were put in another order is the same. */
static void take_event(struct tc_input_facts *facts, int64_t start_ns, int64_t end_ns)
{
    facts->fingerprint += mix(mix(1, (uint64_t)start_ns), (uint64_t)end_ns);
    if (!tc_is_time(start_ns) || !tc_is_time(end_ns))
        return;
    facts->first_ns = TC_MIN(facts->first_ns, start_ns);
    facts->last_ns = TC_MAX(facts->last_ns, TC_MAX(start_ns, end_ns));
}

static void describe(const struct tc_trace *trace, struct tc_input_facts *facts)
{
    facts->rank = trace->run.rank;
    facts->first_ns = INT64_MAX;
    facts->last_ns = INT64_MIN;
    facts->fingerprint = mix(mix(mix(1, (uint64_t)facts->origin_ns), (uint64_t)trace->run.pid),
                             (uint64_t)facts->rank);
    for (uint32_t i = 0; i < trace->calls.count; i++)
        take_event(facts, trace->calls.at[i].start_ns, trace->calls.at[i].end_ns);
    for (uint32_t i = 0; i < trace->spans.count; i++)
        take_event(facts, trace->spans.at[i].start_ns, trace->spans.at[i].end_ns);
    for (uint32_t i = 0; i < trace->ops.count; i++)
        take_event(facts, trace->ops.at[i].start_ns, trace->ops.at[i].end_ns);
    bool is_known = facts->first_ns <= facts->last_ns && tc_is_time(facts->origin_ns);
    facts->first_ns = is_known ? facts->first_ns + facts->origin_ns : 0;
    facts->last_ns = is_known ? facts->last_ns + facts->origin_ns : 0;
}

struct tc_trace *tc_catalog_survey(struct tc_catalog *catalog, size_t index, struct tc_error *error)
{
    const struct tc_input *input = &catalog->at[index];
    struct tc_input_facts *facts = &catalog->facts[index];
    struct tc_kineto_file file = {.process_count = 1};
    struct tc_trace *trace = load(input, &file, error);

    if (!trace)
        return NULL;
    facts->processes_to_add = file.process_count - 1;
    if (input->source == TC_SOURCE_KINETO)
        facts->origin_ns = file.base_ns;
    else if (input->source == TC_SOURCE_TRACECP)
        facts->origin_ns = origin_of_recording(input->path);
    describe(trace, facts);
    return trace;
}

/* Any part of a recording says whose it is, and its outline says the rest. */
static struct tc_recording *survey_recording(const char *path, struct tc_input_facts *facts,
                                             struct tc_error *error)
{
    struct tc_recording *recording = open_recording(path, error);

    if (!recording)
        return NULL;
    struct tc_recording_outline outline = tc_recording_outline(recording);
    struct tc_trace *start =
        tc_recording_read_part(recording, outline.start_ns, outline.start_ns, error);
    if (!start) {
        tc_recording_close(recording);
        return NULL;
    }
    facts->origin_ns = origin_of_recording(path);
    describe(start, facts);
    tc_trace_free(start);
    facts->fingerprint += mix(mix(1, outline.events), (uint64_t)outline.end_ns);
    bool is_known = outline.events > 0 && tc_is_time(facts->origin_ns) &&
                    tc_is_time(outline.start_ns) && tc_is_time(outline.end_ns);
    facts->first_ns = is_known ? outline.start_ns + facts->origin_ns : 0;
    facts->last_ns = is_known ? outline.end_ns + facts->origin_ns : 0;
    return recording;
}

struct tc_events *tc_catalog_open(struct tc_catalog *catalog, size_t index, struct tc_error *error)
{
    if (catalog->at[index].source == TC_SOURCE_TRACECP)
        return tc_events_of_recording(
            survey_recording(catalog->at[index].path, &catalog->facts[index], error), error);
    return tc_events_of_trace(tc_catalog_survey(catalog, index, error), error);
}
