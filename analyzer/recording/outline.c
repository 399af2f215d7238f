/* A recording's extent, and its events over time, taken to be even within each block. */
#include <stdlib.h>

#include "analyzer/recording/recording.h"
#include "common/sort.h"

/* Shorter blocks count as this long, which keeps the sum of rates exact enough. */
#define SHORTEST_BLOCK_NS 1000

static int by_time(const void *left, const void *right, void *context)
{
    const struct tc_milestone *a = left, *b = right;

    (void)context;
    return TC_ORDER(a->time_ns, b->time_ns);
}

/* Until they are summed, the milestones hold changes in the rate of events. */
static bool note_rate(struct tc_recording *recording, const struct tc_record_block *block)
{
    struct tc_hull times = block->host;

    tc_widen(&times, block->device);
    if (times.first > times.last) {
        times = block->spans;
        tc_widen(&times, block->samples);
    }
    if (times.first > times.last)
        return true;
    times.last = TC_MAX(times.last, times.first + SHORTEST_BLOCK_NS);
    double rate = block->events / (double)(times.last - times.first);
    return TC_PUSH(recording->milestones, (struct tc_milestone){times.first, rate}) &&
           TC_PUSH(recording->milestones, (struct tc_milestone){times.last, -rate});
}

static void sum_rates(struct tc_milestone *milestones, uint32_t count)
{
    double rate = 0, events = 0;

    tc_sort(milestones, count, sizeof *milestones, by_time, NULL);
    for (uint32_t i = 0; i < count; i++) {
        if (i > 0 && rate > 0)
            events += rate * (double)(milestones[i].time_ns - milestones[i - 1].time_ns);
        rate += milestones[i].events;
        milestones[i].events = TC_MIN(events, (double)TC_TIME_LIMIT);
    }
}

/* The first milestone that is beyond both, or the count. */
static uint32_t first_beyond(const struct tc_recording *recording, int64_t time_ns, double events)
{
    uint32_t low = 0;

    for (uint32_t high = recording->milestones.count; low < high;) {
        uint32_t middle = low + (high - low) / 2;

        if (recording->milestones.at[middle].time_ns > time_ns &&
            recording->milestones.at[middle].events > events)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static double all_events_before(const struct tc_recording *recording, int64_t time_ns)
{
    uint32_t next = first_beyond(recording, time_ns, -1);

    if (next == 0)
        return 0;
    const struct tc_milestone *a = &recording->milestones.at[next - 1], *b = a + 1;
    if (next == recording->milestones.count)
        return a->events;
    return a->events + (b->events - a->events) * (double)(time_ns - a->time_ns) /
                           (double)(b->time_ns - a->time_ns);
}

uint64_t tc_recording_events_before(const struct tc_recording *recording, int64_t time_ns)
{
    struct tc_recording_outline all = recording->outline;
    double events = all_events_before(recording, TC_MIN(time_ns, all.end_ns)) -
                    all_events_before(recording, all.start_ns);

    return events > 0 ? (uint64_t)(events + 0.5) : 0;
}

int64_t tc_recording_time_after(const struct tc_recording *recording, uint64_t events)
{
    struct tc_recording_outline all = recording->outline;
    double wanted = all_events_before(recording, all.start_ns) + (double)events;
    uint32_t next = first_beyond(recording, INT64_MIN, wanted);

    if (events >= all.events || next == recording->milestones.count)
        return all.end_ns;
    if (events == 0 || next == 0)
        return all.start_ns;
    const struct tc_milestone *a = &recording->milestones.at[next - 1], *b = a + 1;
    int64_t time_ns = a->time_ns + (int64_t)((double)(b->time_ns - a->time_ns) *
                                             (wanted - a->events) / (b->events - a->events));
    return TC_MAX(all.start_ns, TC_MIN(TC_MIN(time_ns, b->time_ns), all.end_ns));
}

void tc_draw_outline(struct tc_recording *recording)
{
    const struct tc_trace *shared = recording->shared;
    struct tc_hull extent = {TC_MIN(recording->all.host.first, recording->all.device.first),
                             recording->last_ns};

    for (uint32_t i = 0; i < recording->blocks.count; i++) {
        tc_widen(&extent, recording->blocks.at[i].summary.spans);
        tc_got(recording->shared, note_rate(recording, &recording->blocks.at[i].summary));
    }
    sum_rates(recording->milestones.at, recording->milestones.count);
    if (extent.first > extent.last)
        extent = (struct tc_hull){0, 0};
    extent.first = shared->from_ns != TC_NO_TIME ? shared->from_ns : extent.first;
    extent.last = TC_MAX(shared->to_ns != TC_NO_TIME ? shared->to_ns : extent.last, extent.first);
    recording->outline =
        (struct tc_recording_outline){extent.first, extent.last, 0, shared->notices.count};
    recording->outline.events = tc_recording_events_before(recording, extent.last);
}

struct tc_recording_outline tc_recording_outline(const struct tc_recording *recording)
{
    return recording->outline;
}
