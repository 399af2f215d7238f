/* Adds one part's host sites, launch sites and phases to those of the parts before it. */
#include <string.h>

#include "analyzer/findings/host_findings.h"
#include "common/sort.h"

static struct tc_place *copy_stack(struct tc_pool *pool, const struct tc_place *stack,
                                   uint32_t depth)
{
    struct tc_place *copy = TC_NEW(pool, struct tc_place, depth);

    for (uint32_t i = 0; i < depth; i++)
        copy[i] = tc_copy_place(pool, stack[i]);
    return copy;
}

static struct tc_host_site copy_host_site(struct tc_pool *pool, struct tc_host_site site)
{
    site.site = tc_pool_text(pool, site.site);
    site.place = tc_copy_place(pool, site.place);
    site.library = tc_copy_place(pool, site.library);
    site.holder = tc_copy_place(pool, site.holder);
    site.stack = copy_stack(pool, site.stack, site.stack_depth);
    site.operation = tc_pool_text(pool, site.operation);
    site.range = tc_pool_text(pool, site.range);
    site.advice = NULL;
    return site;
}

/* A site is left unreplayed where it has little of the path, and that little bounds its gain. */
static int64_t add_gains(int64_t a, int64_t a_bound, int64_t b, int64_t b_bound)
{
    if (a == TC_UNKNOWN && b == TC_UNKNOWN)
        return TC_UNKNOWN;
    return (a == TC_UNKNOWN ? a_bound : a) + (b == TC_UNKNOWN ? b_bound : b);
}

static void add_host_site(struct tc_host_site *to, const struct tc_host_site *from)
{
    to->gain_ns = add_gains(to->gain_ns, to->on_path_ns, from->gain_ns, from->on_path_ns);
    to->steps_gain_ns = add_gains(to->steps_gain_ns, to->steps_on_path_ns, from->steps_gain_ns,
                                  from->steps_on_path_ns);
    to->samples += from->samples;
    to->total_ns += from->total_ns;
    to->on_path_ns += from->on_path_ns;
    to->steps_on_path_ns += from->steps_on_path_ns;
    to->steps_long_gaps += from->steps_long_gaps;
    to->is_launching |= from->is_launching;
}

static void add_launch_site(struct tc_launch_site *to, const struct tc_launch_site *from)
{
    to->launches += from->launches;
    to->host_ns += from->host_ns;
    to->device_ns += from->device_ns;
    to->device_on_path_ns += from->device_on_path_ns;
    to->steps_on_path_ns += from->steps_on_path_ns;
}

static uint32_t number_of(struct tc_pool *scratch, struct tc_interner *keys, const char *key)
{
    return tc_pool_intern(scratch, keys, key, strlen(key));
}

static void add_host_sites(struct tc_report *report, const struct tc_report *part,
                           struct tc_pool *scratch)
{
    struct tc_interner *keys = tc_pool_interner(scratch);

    for (uint32_t i = 0; i < report->host_sites.count; i++)
        number_of(scratch, keys, report->host_sites.at[i].site);
    for (uint32_t i = 0; i < part->host_sites.count; i++) {
        const struct tc_host_site *site = &part->host_sites.at[i];
        uint32_t number = number_of(scratch, keys, site->site);

        if (number == report->host_sites.count) {
            TC_APPEND(report->pool, report->host_sites, copy_host_site(report->pool, *site));
            continue;
        }
        struct tc_host_site *sum = &report->host_sites.at[number], earlier = *sum;
        /* A part that has more of it than all before it knows best where it is. */
        if (site->total_ns > earlier.total_ns) {
            *sum = copy_host_site(report->pool, *site);
            site = &earlier;
        }
        add_host_site(sum, site);
    }
}

/* Returns the sum's number for each of the part's. */
static const uint32_t *add_launch_sites(struct tc_report *report, const struct tc_report *part,
                                        struct tc_pool *scratch)
{
    uint32_t *numbers = TC_NEW(scratch, uint32_t, part->launch_sites.count);
    struct tc_interner *keys = tc_pool_interner(scratch);
    struct tc_pool *pool = report->pool;

    for (uint32_t i = 0; i < report->launch_sites.count; i++)
        number_of(scratch, keys, report->launch_sites.at[i].site);
    for (uint32_t i = 0; i < part->launch_sites.count; i++) {
        const struct tc_launch_site *site = &part->launch_sites.at[i];
        uint32_t number = numbers[i] = number_of(scratch, keys, site->site);

        if (number == report->launch_sites.count)
            TC_APPEND(pool, report->launch_sites,
                      (struct tc_launch_site){
                          tc_pool_text(pool, site->site), tc_copy_place(pool, site->place),
                          tc_copy_place(pool, site->library),
                          copy_stack(pool, site->stack, site->stack_depth), site->stack_depth,
                          .operation = tc_pool_text(pool, site->operation)});
        add_launch_site(&report->launch_sites.at[number], site);
    }
    return numbers;
}

/* Where parts disagree on the region, a later one has to gain more than all before it. */
static void add_region(struct tc_report *report, const struct tc_graph_region *from)
{
    struct tc_graph_region *to = &report->graph_region;

    if (from->launches == 0)
        return;
    if (tc_compare_text(to->site, from->site) != 0) {
        if (to->launches > 0 && from->gain_ns <= to->gain_ns)
            return;
        *to = (struct tc_graph_region){
            tc_pool_text(report->pool, from->site), tc_copy_place(report->pool, from->place),
            tc_copy_place(report->pool, from->caller), .last_line = from->last_line};
    }
    to->launches += from->launches;
    to->gain_ns += from->gain_ns;
    to->steps_gain_ns += from->steps_gain_ns;
    for (uint32_t i = 0; i < from->wait_sites.count; i++) {
        uint32_t at = 0;

        while (at < to->wait_sites.count &&
               strcmp(to->wait_sites.at[at], from->wait_sites.at[i]) != 0)
            at++;
        if (at == to->wait_sites.count)
            TC_APPEND(report->pool, to->wait_sites,
                      tc_pool_text(report->pool, from->wait_sites.at[i]));
    }
}

void tc_add_host_measures(struct tc_tally *sum, const struct tc_tally *measured)
{
    struct tc_report *report = sum->report;
    const struct tc_report *part = measured->report;
    struct tc_pool *scratch = tc_pool_within(report->pool);

    add_host_sites(report, part, scratch);
    tc_add_shares(sum->pool, &sum->launched, sum->keys.launched, measured->launched,
                  add_launch_sites(report, part, scratch));
    add_region(report, &part->graph_region);
    report->edited_gain_ns += part->edited_gain_ns;
    report->edited_steps_gain_ns += part->edited_steps_gain_ns;
    for (int i = 0; i < TC_PHASE_COUNT; i++) {
        report->phases[i].host_on_path_ns += part->phases[i].host_on_path_ns;
        report->phases[i].device_on_path_ns += part->phases[i].device_on_path_ns;
        report->phases[i].device_ns += part->phases[i].device_ns;
        report->phases[i].launches += part->phases[i].launches;
    }
    tc_pool_release(report->pool, scratch);
}
