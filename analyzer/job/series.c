/*
 * A collective ends on all its members at once. So whatever their clocks say, the times from one
 * end to the next are the same on each, and they tell which calls belong together.
 */
#include "analyzer/job/series.h"

#include <stdlib.h>

#define CALLS_PROBED 64

struct fit {
    int64_t shift; /* other[i] is model[i + shift] */
    int64_t overlap;
    int64_t misfit_ns; /* the mean; TC_UNKNOWN if they do not fit */
    bool clocks_agree;
};

bool tc_calls_agree(const struct tc_rank_call *a, const struct tc_rank_call *b)
{
    bool sizes_vary = a->way == TC_WAY_ALL &&
                      (a->kind == TC_COLLECTIVE_ALL_TO_ALL || a->kind == TC_COLLECTIVE_SEND_RECV ||
                       a->kind == TC_COLLECTIVE_OTHER);

    return a->kind == b->kind &&
           (a->bytes == b->bytes || a->bytes < 0 || b->bytes < 0 || sizes_vary);
}

static const struct tc_rank_op *op_in(const struct tc_series *series, int64_t index)
{
    return &series->summary->ops.at[tc_call_in(series, (uint32_t)index)->op];
}

static bool agree_at(const struct tc_series *model, int64_t i, const struct tc_series *other,
                     int64_t k)
{
    return tc_calls_agree(tc_call_in(model, (uint32_t)i), tc_call_in(other, (uint32_t)k));
}

/* How far two ends may differ, `since_ns` after two that were taken to coincide. */
static int64_t tolerance(const struct tc_rank_op *a, const struct tc_rank_op *b, int64_t since_ns)
{
    return tc_end_spread_ns(TC_MIN(a->end_ns - a->start_ns, b->end_ns - b->start_ns)) +
           llabs(since_ns) / TC_FASTEST_DRIFT_PART;
}

static struct fit try_shift(const struct tc_series *model, const struct tc_series *other,
                            int64_t shift)
{
    int64_t first = TC_MAX(-shift, 0), end = TC_MIN(other->calls.count, model->calls.count - shift);
    struct fit fit = {shift, end - first, TC_UNKNOWN, false};
    int64_t probed = TC_MIN(fit.overlap, CALLS_PROBED), misses = 0, misfit = 0;

    for (int64_t i = first; i < first + probed; i++) {
        if (!agree_at(model, i + shift, other, i))
            return fit;
        if (i == first)
            continue;
        const struct tc_rank_op *a = op_in(model, i + shift), *b = op_in(other, i);
        int64_t since = a->end_ns - op_in(model, i + shift - 1)->end_ns;
        int64_t error = llabs(b->end_ns - op_in(other, i - 1)->end_ns - since);
        int64_t most = tolerance(a, b, since);

        misfit += TC_MIN(error, most);
        if (error > most && ++misses * 100 > probed * TC_MOST_MISFITS_PERCENT)
            return fit;
    }
    fit.misfit_ns = misfit / TC_MAX(probed - 1, 1);
    fit.clocks_agree =
        llabs(model->origin_ns - other->origin_ns + op_in(model, first + shift)->end_ns -
              op_in(other, first)->end_ns) < TC_AGREEING_CLOCKS_NS;
    return fit;
}

/* Within three standard errors of the closest, for errors that spread as widely as their mean. */
static bool fits_as_well(struct fit fit, int64_t closest_ns)
{
    double beyond = (double)(fit.misfit_ns - closest_ns);
    double error = (double)TC_MAX(closest_ns, TC_ROUNDING_NS);

    return fit.misfit_ns != TC_UNKNOWN &&
           beyond * beyond * (double)TC_MIN(fit.overlap, CALLS_PROBED) <= 9 * error * error;
}

/* In a very even loop several shifts fit alike. Then the hosts' clocks decide, or the order. */
static struct fit best_fit(const struct tc_series *model, const struct tc_series *other)
{
    int64_t shorter = TC_MIN(model->calls.count, other->calls.count);
    int64_t least = TC_MAX(shorter / TC_LEAST_OVERLAP_PART, TC_MIN(shorter, TC_FEWEST_STEPS));
    int64_t from = least - other->calls.count, to = model->calls.count - least, closest = INT64_MAX;
    struct fit best = {.misfit_ns = TC_UNKNOWN};

    for (int64_t shift = from; shift <= to; shift++) {
        struct fit fit = try_shift(model, other, shift);

        if (fit.misfit_ns != TC_UNKNOWN)
            closest = TC_MIN(closest, fit.misfit_ns);
    }
    for (int64_t shift = from; closest != INT64_MAX && shift <= to; shift++) {
        struct fit fit = try_shift(model, other, shift);

        if (!fits_as_well(fit, closest))
            continue;
        if (best.misfit_ns == TC_UNKNOWN || fit.clocks_agree > best.clocks_agree ||
            (fit.clocks_agree == best.clocks_agree &&
             (fit.overlap != best.overlap ? fit.overlap > best.overlap
                                          : fit.misfit_ns < best.misfit_ns)))
            best = fit;
    }
    return best;
}

/* How many end before a time on their host's clock. */
static int64_t ended_before(const struct tc_series *series, int64_t time_ns)
{
    int64_t low = 0, high = series->calls.count;

    while (low < high) {
        int64_t middle = low + (high - low) / 2;

        if (series->origin_ns + op_in(series, middle)->end_ns < time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct fit fit_on_hosts_clocks(const struct tc_series *model, const struct tc_series *other)
{
    struct fit best = {.misfit_ns = TC_UNKNOWN};
    int64_t both_ns = TC_MAX(model->origin_ns + op_in(model, 0)->end_ns,
                             other->origin_ns + op_in(other, 0)->end_ns);
    int64_t k = ended_before(other, both_ns - TC_END_SPREAD_NS), closest = INT64_MAX;

    if (k == other->calls.count)
        return best;
    int64_t end = other->origin_ns + op_in(other, k)->end_ns, next = ended_before(model, end);

    for (int64_t i = TC_MAX(next - 1, 0); i <= next && i < model->calls.count; i++) {
        int64_t apart = llabs(model->origin_ns + op_in(model, i)->end_ns - end);

        if (apart < closest && apart <= tolerance(op_in(model, i), op_in(other, k), 0)) {
            closest = apart;
            best = try_shift(model, other, i - k);
        }
    }
    return best;
}

/*
 * A buffered send ends long before its receive. But no receive ends before its send starts, and at
 * some time in a step nothing is in flight. Returns by how many places the sends are ahead.
 */
static int64_t sends_ahead(const struct tc_series *sends, const struct tc_series *receives)
{
    int64_t least = INT64_MAX, started = 0;

    for (int64_t i = 0, probed = 0; i < receives->calls.count && probed < CALLS_PROBED; i++) {
        int64_t end = tc_job_time(receives->clock, op_in(receives, i)->end_ns) + TC_END_SPREAD_NS;

        while (started < sends->calls.count &&
               tc_job_time(sends->clock, op_in(sends, started)->start_ns) <= end)
            started++;
        least = TC_MIN(least, started - 1 - i);
        probed += started > 0;
        if (started == sends->calls.count)
            break;
    }
    return least;
}

static struct fit fit_by_cause(const struct tc_series *model, const struct tc_series *other)
{
    int64_t shift = tc_call_in(model, 0)->way == TC_WAY_SEND ? sends_ahead(model, other)
                                                             : -sends_ahead(other, model);
    bool overlaps = shift < model->calls.count && -shift < other->calls.count;

    return (struct fit){shift, .misfit_ns = overlaps ? 0 : TC_UNKNOWN};
}

struct walk {
    const struct tc_series *model, *other;
    int64_t offset_ns, since_ns; /* at the last ends that coincided */
};

static bool coincide(const struct walk *walk, int64_t i, int64_t k)
{
    if (i >= walk->model->calls.count || k >= walk->other->calls.count ||
        !agree_at(walk->model, i, walk->other, k))
        return false;
    const struct tc_rank_op *a = op_in(walk->model, i), *b = op_in(walk->other, k);
    return llabs(a->end_ns - b->end_ns - walk->offset_ns) <=
           tolerance(a, b, a->end_ns - walk->since_ns);
}

/* By order, unless the times show that one side has lost records. Returns how many. */
static int64_t walk_along(struct walk walk, int64_t shift, uint32_t *likes)
{
    int64_t i = TC_MAX(shift, 0), k = TC_MAX(-shift, 0), count = 0;

    walk.since_ns = op_in(walk.model, i)->end_ns;
    walk.offset_ns = walk.since_ns - op_in(walk.other, k)->end_ns;
    while (i < walk.model->calls.count && k < walk.other->calls.count) {
        const struct tc_rank_call *call = tc_call_in(walk.model, (uint32_t)i);
        int64_t end = op_in(walk.model, i)->end_ns, offset = end - op_in(walk.other, k)->end_ns;

        if (coincide(&walk, i, k)) {
            walk.since_ns = end;
            walk.offset_ns = offset;
        } else if (!agree_at(walk.model, i, walk.other, k) ||
                   (tc_holds_all(call->kind, call->way != TC_WAY_ALL) &&
                    !coincide(&walk, i + 1, k + 1))) {
            i += offset <= walk.offset_ns;
            k += offset > walk.offset_ns;
            continue;
        }
        likes[k++] = (uint32_t)i++;
        count++;
    }
    return count;
}

static bool has_loose_ends(const struct tc_series *series)
{
    for (uint32_t i = 0; i < series->calls.count; i++)
        if (!tc_holds_all(tc_call_in(series, i)->kind, tc_call_in(series, i)->way != TC_WAY_ALL))
            return true;
    return false;
}

static bool agree_in_order(const struct tc_series *model, const struct tc_series *other)
{
    for (uint32_t i = 0; model->calls.count == other->calls.count && i < model->calls.count; i++)
        if (!agree_at(model, i, other, i))
            return false;
    return model->calls.count == other->calls.count;
}

static struct fit fit_on_channel(const struct tc_series *model, const struct tc_series *other)
{
    if (tc_call_in(model, 0)->way != TC_WAY_ALL && model->clock && other->clock)
        return fit_by_cause(model, other);
    struct fit fit = best_fit(model, other);

    /* Where ends need not coincide, the times can only correct the order. */
    return !fit.clocks_agree && has_loose_ends(model) && agree_in_order(model, other)
               ? (struct fit){0}
               : fit;
}

bool tc_line_up(const struct tc_series *model, const struct tc_series *other,
                enum tc_kinship kinship, uint32_t *likes)
{
    struct fit fit = kinship == TC_SHARE_A_CHANNEL ? fit_on_channel(model, other)
                     : kinship == TC_SHARE_A_CLOCK ? fit_on_hosts_clocks(model, other)
                                                   : best_fit(model, other);

    if (fit.misfit_ns == TC_UNKNOWN ||
        (kinship == TC_MAY_MEET && fit.overlap == 1 && model->calls.count > 1))
        return false;
    for (uint32_t i = 0; i < other->calls.count; i++)
        likes[i] = TC_NONE;
    int64_t count = walk_along((struct walk){model, .other = other}, fit.shift, likes);

    /* Two communicators can begin in step, and part. */
    return kinship == TC_SHARE_A_CHANNEL ||
           (fit.overlap - count) * 100 <= fit.overlap * TC_MOST_MISFITS_PERCENT;
}
