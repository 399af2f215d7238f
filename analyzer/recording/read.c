#include "tracecp/recording_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analyzer/recording/chunks.h"
#include "analyzer/symbols/files.h"
#include "tracecp/version.h"

#define MAGIC_SIZE (sizeof TC_RECORDING_MAGIC - 1)

bool tc_is_recording(const void *start, size_t length)
{
    return length >= MAGIC_SIZE && memcmp(start, TC_RECORDING_MAGIC, MAGIC_SIZE) == 0;
}

static bool read_header(int file, const char *path, struct tc_recording_header *header,
                        struct tc_error *error)
{
    size_t size = tc_read_at(file, header, sizeof *header, 0);

    if (size == 0)
        return tc_fail(error, "%s: the file is empty", path);
    if (memcmp(header->magic, TC_RECORDING_MAGIC, TC_MIN(size, MAGIC_SIZE)) != 0)
        return tc_fail(error, "%s: not a tracecp recording", path);
    if (size >= offsetof(struct tc_recording_header, header_size) &&
        header->version > TC_RECORDING_VERSION)
        return tc_fail(error,
                       "%s: the recording has format version %" PRIu32 ", and tracecp " TC_VERSION
                       " reads up to version %d: use a newer tracecp",
                       path, header->version, TC_RECORDING_VERSION);
    if (size < sizeof *header)
        return tc_fail(error, "%s: the recording is cut short at byte %zu, inside its header", path,
                       size);
    if (header->version == 0 || header->header_size == 0 ||
        header->header_size % TC_RECORDING_PAGE != 0)
        return tc_fail(error, "%s: the recording's header is damaged", path);
    return true;
}

bool tc_recording_read_status(const char *path, struct tc_recording_status *status)
{
    struct tc_recording_header header;
    struct tc_error error;
    struct stat file_status;
    int file = tc_open_regular_file(path, &file_status);

    if (file < 0)
        return false;
    bool is_recording = read_header(file, path, &header, &error);
    close(file);
    if (is_recording)
        *status = (struct tc_recording_status){header.pid, header.flags & TC_RECORDING_ENDED,
                                               header.flags & TC_RECORDING_EXITED,
                                               header.exit_status != 0 || header.fatal_signal != 0};
    return is_recording;
}

bool tc_recording_note_fatal_signal(const char *path, int number)
{
    int file = open(path, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    int32_t field = number;

    if (file < 0)
        return false;
    bool is_noted = pwrite(file, &field, sizeof field,
                           offsetof(struct tc_recording_header, fatal_signal)) == sizeof field;
    return close(file) == 0 && is_noted;
}

static void describe_run(struct tc_reader *reader)
{
    const struct tc_recording_header *header = &reader->header;

    if (header->call_cost_ns > 0 && header->call_cost_ns < TC_TIME_LIMIT)
        reader->trace->call_cost_ns = header->call_cost_ns;
    reader->trace->run = (struct tc_run){
        .command = tc_reader_text(reader, header->command),
        .label = tc_reader_text(reader, header->label),
        .host = tc_reader_text(reader, header->host),
        .pid = header->pid,
        .rank = header->rank,
        .cuda_version = header->cuda_version,
        .driver_version = header->driver_version,
        .cupti_version = header->cupti_version,
    };
}

static void end_unfinished_calls(struct tc_reader *reader)
{
    struct tc_trace *trace = reader->trace;
    int64_t last_ns = TC_MAX(reader->last_ns, tc_recorded_time(reader->header.alive_ns));

    for (uint32_t i = 0; reader->has_unfinished_calls && i < trace->calls.count; i++)
        if (trace->calls.at[i].flags & TC_CALL_UNFINISHED)
            trace->calls.at[i].end_ns = reader->last_ns = last_ns;
}

/* The earlier of two limits, of which TC_NO_TIME is none. */
static int64_t earlier(int64_t a, int64_t b)
{
    return a == TC_NO_TIME || (b != TC_NO_TIME && b < a) ? b : a;
}

static void set_limits(struct tc_reader *reader, bool lost_part)
{
    const struct tc_recording_header *header = &reader->header;
    struct tc_trace *trace = reader->trace;
    int64_t start_ns = TC_MAX(tc_recorded_time(header->start_ns), 0);

    trace->from_ns = tc_recorded_time(header->from_ns);
    trace->to_ns = earlier(tc_recorded_time(header->to_ns), tc_recorded_time(header->stopped_ns));
    if (!(header->flags & TC_RECORDING_DEVICE))
        return;
    if (!(header->flags & TC_RECORDING_DEVICE_COMPLETE))
        trace->device_until_ns = TC_MAX(tc_recorded_time(header->device_until_ns), start_ns);
    if (lost_part)
        trace->device_until_ns =
            earlier(trace->device_until_ns, TC_MAX(reader->last_op_ns, start_ns));
}

static void describe_ending(struct tc_reader *reader)
{
    const struct tc_recording_header *header = &reader->header;
    struct tc_trace *trace = reader->trace;

    if (header->fatal_signal != 0)
        tc_trace_notice(trace, TC_NOTICE_PROGRAM_KILLED, 1,
                        "The program was killed by signal %" PRId32 " (%s).", header->fatal_signal,
                        strsignal(header->fatal_signal));
    else if (header->flags & TC_RECORDING_EXITED && header->exit_status != 0)
        tc_trace_notice(trace, TC_NOTICE_PROGRAM_FAILED, 1,
                        "The program failed: it exited with status %" PRId32 ".",
                        header->exit_status);
    if (header->flags & TC_RECORDING_ENDED || header->fatal_signal != 0)
        return;
    tc_trace_notice(trace, TC_NOTICE_NO_END, 1, "The recording has no end: %s.",
                    header->flags & TC_RECORDING_EXITED
                        ? "its process exited before the last records could be fetched"
                        : "its process is still running, or was killed, crashed or left without "
                          "running its exit handlers");
}

static int64_t as_count(uint64_t number)
{
    return (int64_t)TC_MIN(number, INT64_MAX / 2);
}

static void judge_completeness(struct tc_reader *reader, uint64_t size, uint64_t damaged_at)
{
    const struct tc_recording_header *header = &reader->header;
    struct tc_trace *trace = reader->trace;
    bool has_ended = header->flags & TC_RECORDING_ENDED;
    bool is_cut = size < TC_MAX(header->file_size, header->header_size);
    bool lost_part = is_cut || damaged_at != 0 || header->stopped_ns != 0;

    tc_trace_notice(trace, TC_NOTICE_CUT_SHORT, is_cut,
                    "The recording is cut short at byte %" PRIu64 " of %" PRIu64 ".", size,
                    TC_MAX(header->file_size, header->header_size));
    tc_trace_notice(trace, TC_NOTICE_DAMAGED, damaged_at != 0,
                    "The recording is damaged at byte %" PRIu64 ", and a part of it was skipped.",
                    damaged_at);
    tc_trace_notice(trace, TC_NOTICE_STOPPED_EARLY, header->stopped_ns != 0, "%.*s",
                    (int)sizeof header->stop_reason, header->stop_reason);
    tc_trace_notice(trace, TC_NOTICE_DEVICE_RECORDS_DROPPED, as_count(header->dropped_device),
                    "CUPTI dropped %" PRIu64 " device records.", header->dropped_device);
    tc_trace_notice(trace, TC_NOTICE_HOST_RECORDS_DROPPED, as_count(header->dropped_host),
                    "%" PRIu64 " host records could not be written.", header->dropped_host);
    tc_trace_notice(trace, TC_NOTICE_QUERIES_FOLDED, as_count(header->folded_queries),
                    "Polling loops repeated a query that found the work not ready. These repeats "
                    "are in the loops' time, but not in the counts of calls: %" PRIu64 ".",
                    header->folded_queries);
    tc_trace_notice(trace, TC_NOTICE_NAMELESS_CALLS, as_count(reader->nameless_calls),
                    "The recording lacks the names of %" PRIu64 " calls.", reader->nameless_calls);
    tc_trace_notice(trace, TC_NOTICE_CAPTURE_NEVER_BEGAN,
                    header->flags & TC_RECORDING_RANGED && header->from_ns == 0,
                    "The capture range never began, so no work was recorded.");

    set_limits(reader, lost_part);
    trace->dropped = (uint64_t)(as_count(header->dropped_device) + as_count(header->dropped_host));
    trace->complete = has_ended && !lost_part && trace->dropped == 0 &&
                      reader->nameless_calls == 0 && trace->device_until_ns == TC_NO_TIME;
}

static void free_reader(struct tc_reader *reader)
{
    struct tc_map *maps[] = {&reader->texts,         &reader->call_kind_ids, &reader->module_ids,
                             &reader->stack_ids,     &reader->named_by_user, &reader->top_ranges,
                             &reader->started_ranges};

    for (size_t i = 0; i < TC_LENGTH(maps); i++) // NOLINT(bugprone-sizeof-expression)
        tc_map_free(maps[i]);
    free(reader->call_kinds.at);
    free(reader->modules.at);
    free(reader->stacks.at);
    free(reader->frames.at);
    free(reader->loose_ops.at);
    free(reader->ranges.at);
    free(reader->range_ends.at);
    tc_handles_free(&reader->handles);
    tc_demangler_free(&reader->demangler);
}

/* Gives false if memory is short. */
static bool read_contents(struct tc_reader *reader, int file)
{
    struct tc_trace *trace = reader->trace;
    /* Taken after the header was read, or a file that is growing would pass for a cut one. */
    off_t end = lseek(file, 0, SEEK_END);
    uint64_t size = end > 0 ? (uint64_t)end : 0;

    reader->handles.trace = reader->demangler.trace = trace;
    uint64_t damaged_at = tc_read_chunks(reader, file, size);
    if (trace->out_of_memory)
        return false;
    reader->last_ns = TC_MAX(reader->last_ns, reader->last_op_ns);
    describe_run(reader);
    describe_ending(reader);
    judge_completeness(reader, size, damaged_at);
    end_unfinished_calls(reader);
    tc_reader_size_kernels(reader);
    tc_close_ranges(reader);
    tc_handles_settle(&reader->handles);
    tc_join_loose_ops(reader);
    tc_settle_last_launches(reader);
    if (!trace->out_of_memory)
        tc_build_stacks(reader);
    return !trace->out_of_memory;
}

struct tc_trace *tc_recording_read(const char *path, struct tc_error *error)
{
    struct tc_reader reader = {.path = path, .last_ns = TC_NO_TIME, .last_op_ns = TC_NO_TIME};
    struct stat status;
    int file = tc_open_regular_file(path, &status);

    if (file < 0) {
        tc_fail(error, "%s: %s", path,
                errno == ESPIPE ? "a recording must be a regular file" : strerror(errno));
        return NULL;
    }
    if (read_header(file, path, &reader.header, error)) {
        reader.trace = tc_trace_new(TC_SOURCE_TRACECP);
        if (!reader.trace || !read_contents(&reader, file)) {
            tc_fail(error, "%s: not enough memory to read the recording", path);
            tc_trace_free(reader.trace);
            reader.trace = NULL;
        }
    }
    free_reader(&reader);
    close(file);
    return reader.trace;
}
