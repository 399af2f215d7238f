/* What a recording's header says: of the run, how it ended, and what is missing. */
#include <inttypes.h>
#include <string.h>

#include "analyzer/recording/recording.h"
#include "common/format.h"

static void describe_run(struct tc_recording *recording)
{
    const struct tc_recording_header *header = &recording->chunks.header;

    if (header->call_cost_ns > 0 && header->call_cost_ns < TC_TIME_LIMIT)
        recording->shared->call_cost_ns = header->call_cost_ns;
    recording->shared->run = (struct tc_run){
        .command = tc_shared_text(recording, header->command),
        .label = tc_shared_text(recording, header->label),
        .host = tc_shared_text(recording, header->host),
        .pid = header->pid,
        .rank = header->rank,
        .cuda_version = header->cuda_version,
        .driver_version = header->driver_version,
        .cupti_version = header->cupti_version,
    };
}

/* The earlier of two limits, of which TC_NO_TIME is none. */
static int64_t earlier(int64_t a, int64_t b)
{
    return a == TC_NO_TIME || (b != TC_NO_TIME && b < a) ? b : a;
}

/* It ends where the user wanted it to, whatever its process has done since. */
static bool was_ended_on_demand(const struct tc_recording_header *header)
{
    return header->flags & (TC_RECORDING_SNAPSHOT | TC_RECORDING_MANUAL) && header->to_ns != 0;
}

static void set_limits(struct tc_recording *recording, bool lost_tail)
{
    const struct tc_recording_header *header = &recording->chunks.header;
    struct tc_trace *trace = recording->shared;
    int64_t start_ns = TC_MAX(tc_recorded_time(header->start_ns), 0);

    trace->to_ns = earlier(tc_recorded_time(header->to_ns), tc_recorded_time(header->stopped_ns));
    trace->from_ns =
        TC_MAX(tc_recorded_time(header->from_ns), tc_recorded_time(header->kept_from_ns));
    if (!(header->flags & TC_RECORDING_DEVICE))
        return;
    if (!(header->flags & TC_RECORDING_DEVICE_COMPLETE) &&
        !(was_ended_on_demand(header) && header->device_until_ns >= header->to_ns))
        trace->device_until_ns = TC_MAX(tc_recorded_time(header->device_until_ns), start_ns);
    if (lost_tail)
        trace->device_until_ns =
            earlier(trace->device_until_ns, TC_MAX(recording->all.device.last, start_ns));
}

static void describe_process(const struct tc_recording_header *header, struct tc_trace *trace)
{
    if (header->fatal_signal != 0)
        tc_trace_notice(trace, TC_NOTICE_PROGRAM_KILLED, 1,
                        "The program was killed by signal %" PRId32 " (%s).", header->fatal_signal,
                        strsignal(header->fatal_signal));
    else if (header->flags & TC_RECORDING_EXITED && header->exit_status != 0)
        tc_trace_notice(trace, TC_NOTICE_PROGRAM_FAILED, 1,
                        "The program failed: it exited with status %" PRId32 ".",
                        header->exit_status);
    tc_trace_notice(trace, TC_NOTICE_SNAPSHOT, (header->flags & TC_RECORDING_SNAPSHOT) != 0,
                    "This is a snapshot of a process that was still running.");
    if (header->flags & (TC_RECORDING_ENDED | TC_RECORDING_SNAPSHOT) || header->fatal_signal != 0 ||
        was_ended_on_demand(header))
        return;
    tc_trace_notice(trace, TC_NOTICE_NO_END, 1, "The recording has no end: %s.",
                    header->flags & TC_RECORDING_EXITED
                        ? "its process exited before the last records could be fetched"
                        : "its process is still running, or was killed, crashed or left without "
                          "running its exit handlers");
}

static int64_t count_since(uint64_t now, uint64_t before)
{
    return now > before ? (int64_t)TC_MIN(now - before, INT64_MAX / 2) : 0;
}

static void describe_omissions(const struct tc_recording_header *header, struct tc_trace *trace)
{
    int64_t device = count_since(header->dropped_device, header->before_kept.dropped_device);
    int64_t host = count_since(header->dropped_host, header->before_kept.dropped_host);
    int64_t queries = count_since(header->folded_queries, header->before_kept.folded_queries);

    tc_trace_notice(trace, TC_NOTICE_STOPPED_EARLY, header->stopped_ns != 0, "%.*s",
                    (int)sizeof header->stop_reason, header->stop_reason);
    tc_trace_notice(trace, TC_NOTICE_DEVICE_RECORDS_DROPPED, device,
                    "CUPTI dropped %" PRId64 " device records.", device);
    tc_trace_notice(trace, TC_NOTICE_HOST_RECORDS_DROPPED, host,
                    "%" PRId64 " host records could not be written.", host);
    tc_trace_notice(trace, TC_NOTICE_QUERIES_FOLDED, queries,
                    "Polling loops repeated a query that found the work not ready. These repeats "
                    "are in the loops' time, but not in the counts of calls: %" PRId64 ".",
                    queries);
    tc_trace_notice(trace, TC_NOTICE_CAPTURE_NEVER_BEGAN,
                    header->flags & TC_RECORDING_RANGED && header->from_ns == 0,
                    "The capture range never began, so no work was recorded.%s",
                    header->flags & TC_RECORDING_MANUAL ? " `tracecp start` begins it." : "");
    trace->dropped = (uint64_t)(device + host);
}

static void describe_dropped_start(const struct tc_recording *recording)
{
    const struct tc_recording_header *header = &recording->chunks.header;
    int64_t kept_from_ns = tc_recorded_time(header->kept_from_ns);
    int64_t start_ns = TC_MAX(TC_MAX(header->from_ns, header->start_ns), 0);

    if (kept_from_ns > start_ns)
        tc_trace_notice(recording->shared, TC_NOTICE_ONLY_LATEST_KEPT, 1,
                        "Only the latest part of the run was kept: the %s before it are gone.",
                        tc_duration(kept_from_ns - start_ns).text);
}

void tc_describe_ending(struct tc_recording *recording)
{
    const struct tc_chunks *chunks = &recording->chunks;
    const struct tc_recording_header *header = &chunks->header;
    struct tc_trace *trace = recording->shared;
    uint64_t size = TC_MAX(header->file_size, header->header_size);
    int64_t segments = count_since(header->next_segment, header->first_segment);
    int64_t missing = count_since((uint64_t)segments, recording->segments_read);
    bool is_cut = chunks->size < size, is_damaged = chunks->damaged_at != 0 && missing == 0;
    bool lost_tail = is_cut || is_damaged || header->stopped_ns != 0;

    describe_run(recording);
    describe_process(header, trace);
    tc_trace_notice(trace, TC_NOTICE_CUT_SHORT, is_cut,
                    "The recording is cut short at byte %" PRIu64 " of %" PRIu64 ".", chunks->size,
                    size);
    tc_trace_notice(trace, TC_NOTICE_DAMAGED, is_damaged,
                    "The recording is damaged at byte %" PRIu64 ", and a part of it was skipped.",
                    chunks->damaged_at);
    tc_trace_notice(trace, TC_NOTICE_SEGMENT_DAMAGED, missing,
                    "Segments of the recording that are damaged or missing, and were skipped: "
                    "%" PRId64 " of %" PRId64 ".",
                    missing, segments);
    describe_omissions(header, trace);
    describe_dropped_start(recording);
    set_limits(recording, lost_tail);
    trace->complete = (header->flags & TC_RECORDING_ENDED || was_ended_on_demand(header)) &&
                      !lost_tail && missing == 0 && trace->dropped == 0 &&
                      trace->device_until_ns == TC_NO_TIME;
}
