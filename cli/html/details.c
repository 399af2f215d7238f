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

static void add_detail(struct tc_layout *layout, const struct tc_report *report, int64_t centre_ns)
{
    layout->details[layout->detail_count++] =
        (struct tc_detail){.centre_ns = TC_MAX(TC_MIN(centre_ns, report->window_ns), 0),
                           .time = {0, report->window_ns}};
}

void tc_choose_details(struct tc_layout *layout, const struct tc_report *report)
{
    const struct tc_steps *steps = &report->steps;

    for (uint32_t i = 0; i < TC_MIN(report->findings.count, TC_MOST_DETAILED_FINDINGS); i++)
        add_detail(layout, report, report->findings.at[i].worst_end_ns);
    for (uint32_t i = 0; i < steps->slowest_count; i++)
        add_detail(layout, report, steps->slowest[i].start_ns + steps->slowest[i].duration_ns / 2);
    add_detail(layout, report,
               steps->count ? steps->steady_from_ns / 2 + steps->steady_to_ns / 2
                            : report->window_ns / 2);
}

uint32_t tc_details_in(struct tc_layout *layout, const struct tc_shown_part *part,
                       struct tc_interval *stretches)
{
    int64_t start_ns = tc_shown_time(part, part->own.start_ns);
    uint32_t count = 0;

    for (uint32_t i = 0; i < layout->detail_count; i++) {
        struct tc_detail *detail = &layout->details[i];
        int64_t centre = detail->centre_ns - start_ns + part->own.start_ns;

        if (centre < part->own.start_ns || centre > part->own.end_ns)
            continue;
        struct tc_interval *stretch = &stretches[count++];
        *stretch = widest_around(part->trace, part->own.end_ns, centre, layout->events_in_detail);
        tc_part_clips(part, stretch);
        detail->time.start_ns =
            TC_MAX(detail->time.start_ns, tc_shown_time(part, stretch->start_ns));
        detail->time.end_ns = TC_MIN(detail->time.end_ns, tc_shown_time(part, stretch->end_ns));
        detail->is_needed = true;
    }
    return count;
}
