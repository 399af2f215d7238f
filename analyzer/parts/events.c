#include "analyzer/parts/events.h"

#include <stdlib.h>

static struct tc_events *new_events(struct tc_events value, struct tc_error *error)
{
    struct tc_events *events = malloc(sizeof *events);

    if (events) {
        *events = value;
        return events;
    }
    tc_recording_close(value.recording);
    tc_trace_free(value.trace);
    tc_fail(error, TC_NO_MEMORY);
    return NULL;
}

struct tc_events *tc_events_of_recording(struct tc_recording *recording, struct tc_error *error)
{
    if (!recording)
        return NULL;
    struct tc_recording_outline outline = tc_recording_outline(recording);
    return new_events((struct tc_events){recording, .span = {outline.start_ns, outline.end_ns}},
                      error);
}

struct tc_events *tc_events_of_trace(struct tc_trace *trace, struct tc_error *error)
{
    return trace ? new_events((struct tc_events){.trace = trace}, error) : NULL;
}

void tc_events_free(struct tc_events *events)
{
    if (!events)
        return;
    tc_recording_close(events->recording);
    tc_trace_free(events->trace);
    tc_pool_clear(&events->pool);
    free(events);
}

bool tc_index_events(struct tc_events *events, struct tc_error *error)
{
    jmp_buf on_failure;

    if (!events->trace)
        return true;
    events->pool.on_failure = &on_failure;
    if (setjmp(on_failure) != 0 || events->trace->out_of_memory)
        return tc_fail(error, TC_NO_MEMORY);
    tc_index_trace(events);
    events->pool.on_failure = NULL;
    return true;
}

uint64_t tc_events_before(const struct tc_events *events, int64_t time_ns)
{
    return events->recording ? tc_recording_events_before(events->recording, time_ns)
                             : tc_trace_events_before(events->trace, time_ns);
}

int64_t tc_time_after(const struct tc_events *events, uint64_t count)
{
    struct tc_interval range = events->span;

    if (events->recording)
        return tc_recording_time_after(events->recording, count);
    while (range.start_ns < range.end_ns) {
        int64_t probe = range.start_ns + (range.end_ns - range.start_ns) / 2;
        if (tc_trace_events_before(events->trace, probe) < count)
            range.start_ns = probe + 1;
        else
            range.end_ns = probe;
    }
    return range.start_ns;
}

struct tc_trace *tc_read_events(const struct tc_events *events, struct tc_interval time,
                                struct tc_error *error)
{
    if (events->recording)
        return tc_recording_read_part(events->recording, time.start_ns, time.end_ns, error);
    struct tc_trace *trace = tc_copy_part(events, time);
    if (!trace)
        tc_fail(error, TC_NO_MEMORY);
    return trace;
}
