#include "cli/pictures/numbering.h"

#include <string.h>

/* The keys of one list, numbered in its order. */
struct list {
    struct tc_pool *pool;
    struct tc_interner *keys;
};

static uint32_t number(struct list list, const char *key)
{
    return tc_pool_intern(list.pool, list.keys, key, strlen(key));
}

static uint32_t *number_findings(const struct tc_shown_part *part, struct tc_pool *pool)
{
    const struct tc_report *own = tc_analysis_report(part->analysis);
    const struct tc_report *whole = part->job->reports[part->process];
    size_t count = part->is_of_job ? part->job->finding_count : whole->findings.count;
    struct list list = {pool, tc_pool_interner(pool)};
    uint32_t *numbers = tc_pool_indexes(pool, own->findings.count);

    for (size_t i = 0; i < count; i++)
        number(list,
               (part->is_of_job ? part->job->findings[i].finding : &whole->findings.at[i])->site);
    for (uint32_t i = 0; i < own->findings.count; i++) {
        uint32_t found = number(list, own->findings.at[i].site);

        numbers[i] = found < count ? found : TC_NONE;
    }
    return numbers;
}

static uint32_t *number_host_sites(const struct tc_shown_part *part, struct tc_pool *pool)
{
    const struct tc_report *own = tc_analysis_report(part->analysis);
    const struct tc_report *whole = part->job->reports[part->process];
    uint32_t count = part->is_of_job ? part->job->host_sites.count : whole->host_sites.count;
    struct list list = {pool, tc_pool_interner(pool)};
    uint32_t *numbers = tc_pool_indexes(pool, own->host_sites.count);

    for (uint32_t i = 0; i < count; i++)
        number(
            list,
            (part->is_of_job ? part->job->host_sites.at[i].site : &whole->host_sites.at[i])->site);
    for (uint32_t i = 0; i < own->host_sites.count; i++) {
        uint32_t found = number(list, own->host_sites.at[i].site);

        numbers[i] = found < count ? found : TC_NONE;
    }
    return numbers;
}

struct tc_numbering tc_number_sites(const struct tc_shown_part *part, struct tc_pool *pool)
{
    return (struct tc_numbering){number_findings(part, pool), number_host_sites(part, pool)};
}
