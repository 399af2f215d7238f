/* Parts of a recording. Until there is an index, each is all of it, and events count as even. */
#include <stdlib.h>
#include <string.h>

#include "tracecp/recording_reader.h"

struct tc_recording {
    char *path;
    struct tc_recording_outline outline;
};

static void include(struct tc_recording_outline *outline, int64_t start_ns, int64_t end_ns)
{
    if (start_ns != TC_NO_TIME)
        outline->start_ns = TC_MIN(outline->start_ns, start_ns);
    outline->end_ns = TC_MAX(outline->end_ns, end_ns);
    outline->events++;
}

struct tc_recording *tc_recording_open(const char *path, struct tc_error *error)
{
    struct tc_trace *trace = tc_recording_read(path, error);
    struct tc_recording *recording = trace ? malloc(sizeof *recording) : NULL;

    if (recording) {
        struct tc_recording_outline all = {TC_TIME_LIMIT, 0, 0, trace->notices.count};

        for (uint32_t i = 0; i < trace->calls.count; i++)
            if (!(trace->calls.at[i].flags & TC_CALL_NESTED))
                include(&all, trace->calls.at[i].start_ns, trace->calls.at[i].end_ns);
        for (uint32_t i = 0; i < trace->ops.count; i++)
            include(&all, trace->ops.at[i].start_ns, trace->ops.at[i].end_ns);
        for (uint32_t i = 0; i < trace->spans.count; i++)
            include(&all, trace->spans.at[i].start_ns, trace->spans.at[i].end_ns);
        all.end_ns = trace->to_ns != TC_NO_TIME ? trace->to_ns : all.end_ns;
        all.start_ns = trace->from_ns != TC_NO_TIME ? trace->from_ns : all.start_ns;
        all.start_ns = TC_MIN(all.start_ns, all.end_ns);
        *recording = (struct tc_recording){strdup(path), all};
    }
    tc_trace_free(trace);
    return recording;
}

void tc_recording_close(struct tc_recording *recording)
{
    if (recording)
        free(recording->path);
    free(recording);
}

struct tc_recording_outline tc_recording_outline(const struct tc_recording *recording)
{
    return recording->outline;
}

uint64_t tc_recording_events_before(const struct tc_recording *recording, int64_t time_ns)
{
    struct tc_recording_outline all = recording->outline;

    if (time_ns <= all.start_ns || time_ns >= all.end_ns)
        return time_ns <= all.start_ns ? 0 : all.events;
    return (uint64_t)((double)all.events * (double)(time_ns - all.start_ns) /
                      (double)(all.end_ns - all.start_ns));
}

int64_t tc_recording_time_after(const struct tc_recording *recording, uint64_t events)
{
    struct tc_recording_outline all = recording->outline;

    if (events >= all.events)
        return all.end_ns;
    return all.start_ns +
           (int64_t)((double)(all.end_ns - all.start_ns) * (double)events / (double)all.events);
}

struct tc_trace *tc_recording_read_part(const struct tc_recording *recording, int64_t from_ns,
                                        int64_t to_ns, struct tc_error *error)
{
    (void)from_ns, (void)to_ns;
    return tc_recording_read(recording->path, error);
}
