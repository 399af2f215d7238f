#include "cli/sites/pairing.h"

#include <stdlib.h>

#include "common/sort.h"

#define MOST_STARTS_TRIED 64

struct tc_pairable *tc_pairables_of(struct tc_pool *pool, const struct tc_site *sites, size_t count)
{
    struct tc_pairable *all = TC_NEW(pool, struct tc_pairable, count);

    for (size_t i = 0; i < count; i++) {
        const struct tc_finding *finding = sites[i].finding;
        all[i] = (struct tc_pairable){tc_home_of(&finding->place), tc_position_of(&finding->place),
                                      finding->site, TC_NONE};
    }
    return all;
}

/* Sites of one list that look alike, in order of position. */
struct group {
    struct tc_pairable *all;
    uint32_t *members;
    uint32_t count;
};

static int64_t position(const struct group *group, uint32_t member)
{
    return group->all[group->members[member]].position;
}

static int by_position(const void *left, const void *right, void *context)
{
    const struct tc_pairable *all = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

    if (all[a].position != all[b].position)
        return TC_ORDER(all[a].position, all[b].position);
    int order = tc_compare_text(all[a].key, all[b].key);
    return order != 0 ? order : TC_ORDER(a, b);
}

/* How far the nearest site of the same file that has a partner has moved. */
static int64_t known_shift(const struct tc_pairing *pairing, const struct tc_pairable *site)
{
    int64_t shift = 0, nearest = INT64_MAX;

    for (uint32_t i = 0; i < pairing->earlier_count; i++) {
        const struct tc_pairable *other = &pairing->earlier[i];
        int64_t distance = llabs(other->position - site->position);

        if (other->partner != TC_NONE && distance < nearest &&
            tc_compare_text(other->home, site->home) == 0) {
            nearest = distance;
            shift = pairing->later[other->partner].position - other->position;
        }
    }
    return shift;
}

/* Lays the smaller group on the larger from `start` on, and gives by how much the distances differ.
 */
static int64_t lay(const struct group *few, const struct group *many, uint32_t start, bool commit)
{
    int64_t misfit = 0;

    for (uint32_t i = 0, at = start; i < few->count; i++, at++) {
        if (i > 0) {
            int64_t expected = position(many, at - 1) + position(few, i) - position(few, i - 1);

            while (many->count - at > few->count - i &&
                   llabs(position(many, at + 1) - expected) < llabs(position(many, at) - expected))
                at++;
            misfit += llabs(position(many, at) - expected);
        }
        if (commit) {
            few->all[few->members[i]].partner = many->members[at];
            many->all[many->members[at]].partner = few->members[i];
        }
    }
    return misfit;
}

/* `shift` is how far the larger group is thought to lie from the smaller. */
static void align(const struct group *few, const struct group *many, int64_t shift)
{
    int64_t least_misfit = INT64_MAX, least_surprise = INT64_MAX;
    uint32_t best = 0;

    for (uint32_t start = 0; start <= TC_MIN(many->count - few->count, MOST_STARTS_TRIED);
         start++) {
        int64_t misfit = lay(few, many, start, false);
        int64_t surprise = llabs(position(many, start) - position(few, 0) - shift);

        if (misfit < least_misfit || (misfit == least_misfit && surprise < least_surprise)) {
            least_misfit = misfit;
            least_surprise = surprise;
            best = start;
        }
    }
    lay(few, many, best, true);
}

struct search {
    const struct tc_pairing *pairing;
    tc_pair_test *fits;
    const void *context;
    struct group earlier, later;
};

static bool fits_all(const struct search *search, uint32_t site)
{
    for (uint32_t i = 0; i < search->later.count; i++)
        if (!search->fits(site, search->later.members[i], search->context))
            return false;
    return true;
}

/* The free later sites that fit this one, and the free earlier ones that fit all of those. */
static bool gather(struct search *search, uint32_t site)
{
    const struct tc_pairing *pairing = search->pairing;
    struct group *earlier = &search->earlier, *later = &search->later;

    earlier->count = later->count = 0;
    for (uint32_t i = 0; i < pairing->later_count; i++)
        if (pairing->later[i].partner == TC_NONE && search->fits(site, i, search->context))
            later->members[later->count++] = i;
    for (uint32_t i = 0; later->count > 0 && i < pairing->earlier_count; i++)
        if (pairing->earlier[i].partner == TC_NONE && fits_all(search, i))
            earlier->members[earlier->count++] = i;
    tc_sort(earlier->members, earlier->count, sizeof(uint32_t), by_position, earlier->all);
    tc_sort(later->members, later->count, sizeof(uint32_t), by_position, later->all);
    return earlier->count > 0;
}

void tc_pair_sites(const struct tc_pairing *pairing, tc_pair_test *fits, const void *context)
{
    struct search search = {
        pairing,
        fits,
        context,
        {pairing->earlier, TC_NEW(pairing->pool, uint32_t, pairing->earlier_count), 0},
        {pairing->later, TC_NEW(pairing->pool, uint32_t, pairing->later_count), 0}};

    /* Groups of equal size leave no doubt, so they go first and show how the others moved. */
    for (int with_doubt = 0; with_doubt < 2; with_doubt++) {
        for (uint32_t i = 0; i < pairing->earlier_count; i++) {
            if (pairing->earlier[i].partner != TC_NONE || !gather(&search, i) ||
                (!with_doubt && search.earlier.count != search.later.count))
                continue;
            int64_t shift = known_shift(pairing, &pairing->earlier[i]);
            if (search.earlier.count <= search.later.count)
                align(&search.earlier, &search.later, shift);
            else
                align(&search.later, &search.earlier, -shift);
        }
    }
}
