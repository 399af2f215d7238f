#include "cli/pictures/host_time.h"

#include "common/sort.h"
#include "tracecp/places.h"

struct gatherer {
    const struct tc_shown_part *part;
    struct tc_pool *pool;
    tc_host_stays stays;
};

static void gather(const struct tc_path_piece *piece, void *context)
{
    struct gatherer *gatherer = context;
    tc_host_stays *stays = &gatherer->stays;
    struct tc_host_stay stay = {
        {piece->segment.start_ns, piece->segment.end_ns}, piece->site, piece->segment.thread};

    if (!tc_is_named(gatherer->part, stay.site) || !tc_part_clips(gatherer->part, &stay.time) ||
        stay.time.start_ns >= stay.time.end_ns)
        return;
    if (stays->count > 0) {
        struct tc_host_stay *last = &stays->at[stays->count - 1];

        if (last->site == stay.site && last->thread == stay.thread &&
            last->time.end_ns == stay.time.start_ns) {
            last->time.end_ns = stay.time.end_ns;
            return;
        }
    }
    TC_APPEND(gatherer->pool, *stays, stay);
}

static int by_thread(const void *left, const void *right, void *context)
{
    const struct tc_host_stay *a = left, *b = right;

    (void)context;
    return TC_ORDER(a->thread, b->thread);
}

tc_host_stays tc_host_stays_of(const struct tc_shown_part *part, struct tc_pool *pool)
{
    struct gatherer gatherer = {part, pool, {0}};

    tc_visit_host_pieces(part->analysis, gather, &gatherer);
    tc_sort_by_time(pool, gatherer.stays.at, gatherer.stays.count, sizeof *gatherer.stays.at,
                    by_thread, NULL);
    return gatherer.stays;
}

struct tc_name tc_host_site_label(const struct tc_host_site *site)
{
    bool has_cause = !tc_activity_may_be_work(site->activity);
    struct tc_name label;

    snprintf(label.text, sizeof label.text, "%.120s%s%.60s", tc_host_where(site, 70).text,
             has_cause ? ": " : "", has_cause ? tc_activity_label(site->activity) : "");
    return label;
}
