#include "analyzer/model/stretches.h"

#include "common/sort.h"

static int compare(const void *left, const void *right, void *context)
{
    const struct tc_stretch *a = left, *b = right;

    (void)context;
    if (a->thread != b->thread)
        return TC_ORDER(a->thread, b->thread);
    if (a->start_ns != b->start_ns)
        return TC_ORDER(a->start_ns, b->start_ns);
    return a->end_ns != b->end_ns ? TC_ORDER(b->end_ns, a->end_ns) : TC_ORDER(a->tag, b->tag);
}

void tc_stretches_seal(struct tc_stretches *stretches)
{
    struct tc_stretch *at = stretches->list.at;
    uint32_t kept = 0;

    tc_sort(at, stretches->list.count, sizeof *at, compare, NULL);
    for (uint32_t i = 0; i < stretches->list.count; i++) {
        if (kept > 0 && at[kept - 1].thread == at[i].thread)
            at[i].start_ns = TC_MAX(at[i].start_ns, at[kept - 1].end_ns);
        if (at[i].start_ns < at[i].end_ns)
            at[kept++] = at[i];
    }
    stretches->list.count = kept;
}

const struct tc_stretch *tc_stretch_after(const struct tc_stretches *stretches, uint32_t thread,
                                          int64_t time)
{
    const struct tc_stretch *at = stretches->list.at;
    uint32_t low = 0, high = stretches->list.count;

    while (low < high) {
        uint32_t probe = low + (high - low) / 2;
        if (at[probe].thread < thread || (at[probe].thread == thread && at[probe].end_ns <= time))
            low = probe + 1;
        else
            high = probe;
    }
    return low < stretches->list.count && at[low].thread == thread ? &at[low] : NULL;
}

int64_t tc_stretches_cover(const struct tc_stretches *stretches, uint32_t thread, int64_t from,
                           int64_t to)
{
    const struct tc_stretch *stretch = tc_stretch_after(stretches, thread, from);
    int64_t covered = 0;

    if (!stretch || to <= from)
        return 0;
    for (const struct tc_stretch *end = stretches->list.at + stretches->list.count;
         stretch < end && stretch->thread == thread && stretch->start_ns < to; stretch++)
        covered += TC_MIN(stretch->end_ns, to) - TC_MAX(stretch->start_ns, from);
    return covered;
}
