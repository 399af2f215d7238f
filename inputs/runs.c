/* Tells runs that were made one after another from the processes of one run. */
#include <stdlib.h>

#include "common/sort.h"
#include "inputs/catalog.h"

struct member {
    struct tc_input_facts *facts;
    bool is_imported;
};

static bool is_timed(const struct tc_input_facts *facts)
{
    return facts->first_ns || facts->last_ns;
}

static bool overlap(const struct tc_input_facts *a, const struct tc_input_facts *b)
{
    return a->first_ns <= b->last_ns && b->first_ns <= a->last_ns;
}

static int by_rank_then_newest(const void *left, const void *right, void *context)
{
    const struct tc_input_facts *a = ((const struct member *)left)->facts;
    const struct tc_input_facts *b = ((const struct member *)right)->facts;

    (void)context;
    if (a->rank != b->rank)
        return TC_ORDER(b->rank, a->rank);
    return a->last_ns != b->last_ns ? TC_ORDER(b->last_ns, a->last_ns) : TC_ORDER(b, a);
}

/*
 * Gives ages to the members of one rank, or of none. A profiler writes one trace for a rank at a
 * time, but a recording's rank is inherited by its children, so there only a gap in time counts.
 */
static void age_alike(struct member *members, size_t count)
{
    int64_t first_ns = INT64_MAX;
    uint32_t age = 0;

    for (size_t i = 0; i < count; i++) {
        struct tc_input_facts *facts = members[i].facts;

        age += i > 0 && (facts->last_ns < first_ns || (facts->rank >= 0 && members[i].is_imported));
        facts->age = age;
        first_ns = TC_MIN(first_ns, facts->first_ns);
    }
}

/* A rank that some runs lack, or a process with no rank, belongs to the run that it overlaps. */
static void follow(struct tc_input_facts *facts, const struct member *model, size_t count)
{
    for (size_t i = count; i-- > 0;)
        if (overlap(facts, model[i].facts))
            facts->age = model[i].facts->age;
}

static uint32_t age_members(struct member *members, size_t count)
{
    const struct member *model = members;
    size_t model_count = 0;
    uint32_t oldest = 0;
    bool has_ranks = count && members[0].facts->rank >= 0;

    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && members[end].facts->rank == members[first].facts->rank)
            end++;
        if (has_ranks && members[first].facts->rank < 0)
            break;
        age_alike(members + first, end - first);
        if (members[end - 1].facts->age > oldest) {
            oldest = members[end - 1].facts->age;
            model = members + first;
            model_count = end - first;
        }
    }
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && members[end].facts->rank == members[first].facts->rank)
            end++;
        bool is_in_every_run = members[end - 1].facts->age == oldest;
        for (size_t i = first; i < end && !is_in_every_run; i++)
            follow(members[i].facts, model, model_count);
    }
    return oldest + 1;
}

/* The processes in one file were recorded together. */
static bool is_one_file(const struct tc_catalog *catalog)
{
    for (size_t i = 1; i < catalog->count; i++)
        if (tc_compare_text(catalog->at[i].path, catalog->at[0].path) != 0)
            return false;
    return true;
}

bool tc_catalog_find_runs(struct tc_catalog *catalog)
{
    if (is_one_file(catalog))
        return true;
    struct member *members = calloc(catalog->count, sizeof *members);
    size_t count = 0;

    if (!members)
        return false;
    for (size_t i = 0; i < catalog->count; i++)
        if (!catalog->facts[i].is_left_out && is_timed(&catalog->facts[i]))
            members[count++] =
                (struct member){&catalog->facts[i], catalog->at[i].source != TC_SOURCE_TRACECP};
    tc_sort(members, count, sizeof *members, by_rank_then_newest, NULL);
    catalog->run_count = age_members(members, count);
    free(members);
    return true;
}
