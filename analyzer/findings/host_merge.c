/* Adds one part's host sites, launch sites and phases to those of the parts before it. */
#include <string.h>

#include "analyzer/findings/host_findings.h"
#include "common/sort.h"

static struct tc_place copy_place(struct tc_pool *pool, struct tc_place place)
{
    place.function = tc_pool_text(pool, place.function);
    place.file = tc_pool_text(pool, place.file);
    place.module = tc_pool_text(pool, place.module);
    place.source = tc_pool_text(pool, place.source);
    return place;
}

static struct tc_place *copy_stack(struct tc_pool *pool, const struct tc_place *stack,
                                   uint32_t depth)
{
    struct tc_place *copy = TC_NEW(pool, struct tc_place, depth);

    for (uint32_t i = 0; i < depth; i++)
        copy[i] = copy_place(pool, stack[i]);
    return copy;
}

static struct tc_host_site copy_host_site(struct tc_pool *pool, struct tc_host_site site)
{
    site.site = tc_pool_text(pool, site.site);
    site.place = copy_place(pool, site.place);
    site.library = copy_place(pool, site.library);
    site.holder = copy_place(pool, site.holder);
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
    to->is_launching |= from->is_launching;
}

static int longest_first(const void *left, const void *right, void *context)
{
    const struct tc_awaited *a = left, *b = right;

    (void)context;
    return a->ns != b->ns ? TC_ORDER(b->ns, a->ns) : tc_compare_text(a->name, b->name);
}

static void add_launch_site(struct tc_pool *pool, struct tc_launch_site *to,
                            const struct tc_launch_site *from)
{
    to->launches += from->launches;
    to->host_ns += from->host_ns;
    to->device_ns += from->device_ns;
    to->device_on_path_ns += from->device_on_path_ns;
    to->steps_on_path_ns += from->steps_on_path_ns;
    for (uint32_t i = 0; i < from->kernel_count; i++) {
        const struct tc_awaited *kernel = &from->kernels[i];
        uint32_t at = 0;

        while (at < to->kernel_count && strcmp(to->kernels[at].name, kernel->name) != 0)
            at++;
        if (at < to->kernel_count) {
            to->kernels[at].ns += kernel->ns;
        } else if (at < TC_LENGTH(to->kernels) || to->kernels[--at].ns < kernel->ns) {
            to->kernels[at] = (struct tc_awaited){tc_pool_text(pool, kernel->name), kernel->ns};
            to->kernel_count = at + 1;
        }
        tc_sort(to->kernels, to->kernel_count, sizeof *to->kernels, longest_first, NULL);
    }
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

        if (number < report->host_sites.count)
            add_host_site(&report->host_sites.at[number], site);
        else
            TC_APPEND(report->pool, report->host_sites, copy_host_site(report->pool, *site));
    }
}

static void add_launch_sites(struct tc_report *report, const struct tc_report *part,
                             struct tc_pool *scratch)
{
    struct tc_interner *keys = tc_pool_interner(scratch);
    struct tc_pool *pool = report->pool;

    for (uint32_t i = 0; i < report->launch_sites.count; i++)
        number_of(scratch, keys, report->launch_sites.at[i].site);
    for (uint32_t i = 0; i < part->launch_sites.count; i++) {
        const struct tc_launch_site *site = &part->launch_sites.at[i];
        uint32_t number = number_of(scratch, keys, site->site);

        if (number == report->launch_sites.count)
            TC_APPEND(pool, report->launch_sites,
                      (struct tc_launch_site){
                          tc_pool_text(pool, site->site), copy_place(pool, site->place),
                          copy_place(pool, site->library),
                          copy_stack(pool, site->stack, site->stack_depth), site->stack_depth,
                          .operation = tc_pool_text(pool, site->operation)});
        add_launch_site(pool, &report->launch_sites.at[number], site);
    }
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
            tc_pool_text(report->pool, from->site), copy_place(report->pool, from->place),
            copy_place(report->pool, from->caller), .last_line = from->last_line};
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

void tc_add_host_measures(struct tc_report *report, const struct tc_report *part)
{
    struct tc_pool *scratch = tc_pool_within(report->pool);

    add_host_sites(report, part, scratch);
    add_launch_sites(report, part, scratch);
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
