#include <string.h>

#include "cli/html/layout.h"

/* `events` begin with their start, and are sorted by it. */
static int64_t count_before(const void *events, uint32_t count, size_t size, int64_t time)
{
    uint32_t low = 0;

    while (low < count) {
        uint32_t middle = low + (count - low) / 2;
        int64_t start;

        memcpy(&start, (const char *)events + middle * size, sizeof start);
        if (start < time)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

static int64_t events_before(const struct tc_trace *trace, int64_t time)
{
    return count_before(trace->calls.at, trace->calls.count, sizeof *trace->calls.at, time) +
           count_before(trace->ops.at, trace->ops.count, sizeof *trace->ops.at, time) +
           count_before(trace->spans.at, trace->spans.count, sizeof *trace->spans.at, time);
}

static struct tc_interval widest_around(const struct tc_trace *trace, int64_t window,
                                        int64_t centre, int64_t most_events)
{
    struct tc_interval found = {centre, centre};

    for (int64_t reach = 0, step = window; step > 0; step /= 2) {
        struct tc_interval wider = {centre - TC_MIN(reach + step, centre),
                                    centre + TC_MIN(reach + step, window - centre)};

        if (events_before(trace, wider.end_ns) - events_before(trace, wider.start_ns) <=
            most_events) {
            reach = TC_MIN(reach + step, window);
            found = wider;
        }
    }
    return found;
}

void tc_choose_details(struct tc_layout *layout, const struct tc_trace *trace,
                       const struct tc_report *report, int64_t budget)
{
    uint32_t findings = TC_MIN(report->findings.count, TC_MOST_DETAILS - 1);
    const struct tc_steps *steps = &report->steps;
    int64_t steady =
        steps->count ? steps->steady_from_ns / 2 + steps->steady_to_ns / 2 : report->window_ns / 2;

    layout->detail_count = findings + 1;
    for (uint32_t i = 0; i <= findings; i++) {
        int64_t centre = i < findings ? report->findings.at[i].worst_end_ns : steady;

        layout->details[i] =
            widest_around(trace, report->window_ns, TC_MAX(TC_MIN(centre, report->window_ns), 0),
                          budget / layout->detail_count);
    }
}
