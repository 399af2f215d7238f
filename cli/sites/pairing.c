#include "cli/sites/pairing.h"

#include <stdlib.h>

#include "common/sort.h"

#define MOST_STARTS_TRIED 64
#define MOST_NEIGHBOURS_ASKED 512
#define MOST_LOOKS 64 /* on each side of a bucket, all of whose pairs are tried */

struct tc_pairable *tc_pairables_of(struct tc_pool *pool, const struct tc_site *sites, size_t count)
{
    struct tc_pairable *all = TC_NEW(pool, struct tc_pairable, count);

    for (size_t i = 0; i < count; i++) {
        const struct tc_finding *finding = sites[i].finding;
        all[i] = (struct tc_pairable){tc_home_of(&finding->place), tc_position_of(&finding->place),
                                      finding->site, .partner = TC_NONE};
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

/* The sites of one list that have the same bucket and look. */
struct look {
    const uint32_t *members;
    uint32_t count, free_count;
    uint32_t bucket;
    bool is_tried;
};

struct side {
    struct tc_pairable *all;
    TC_ARRAY(struct look) looks;    /* in order of bucket */
    struct tc_map *first_looks;     /* by bucket */
    uint32_t *look_of;              /* by site */
    uint32_t *chosen, chosen_count; /* the looks of the group in hand, */
    uint32_t chosen_sites;          /* and how many free sites they have */
    uint32_t *members;              /* room for that group */
};

struct search {
    const struct tc_pairing *pairing;
    tc_pair_test *fits;
    const void *context;
    struct side earlier, later;
    uint32_t *by_place, *ranks; /* the earlier sites by home and position, and the reverse */
};

static bool takes_part(const struct tc_pairable *site)
{
    return site->partner == TC_NONE && site->bucket != TC_NONE;
}

static int by_look(const void *left, const void *right, void *context)
{
    const struct tc_pairable *all = context;
    const struct tc_pairable *a = &all[*(const uint32_t *)left],
                             *b = &all[*(const uint32_t *)right];

    return TC_ORDER(tc_pair(a->bucket, a->look), tc_pair(b->bucket, b->look));
}

static int by_place(const void *left, const void *right, void *context)
{
    const struct tc_pairable *all = context;
    int order =
        tc_compare_text(all[*(const uint32_t *)left].home, all[*(const uint32_t *)right].home);

    return order != 0 ? order : by_position(left, right, context);
}

static struct group free_sites(struct tc_pool *pool, struct tc_pairable *all, uint32_t count,
                               tc_compare *order)
{
    struct group sites = {all, TC_NEW(pool, uint32_t, count), 0};

    for (uint32_t i = 0; i < count; i++)
        if (takes_part(&all[i]))
            sites.members[sites.count++] = i;
    tc_sort(sites.members, sites.count, sizeof(uint32_t), order, all);
    return sites;
}

static struct side side_of(struct tc_pool *pool, struct tc_pairable *all, uint32_t count)
{
    struct group sites = free_sites(pool, all, count, by_look);
    struct side side = {
        all, .first_looks = tc_pool_map(pool), .look_of = TC_NEW(pool, uint32_t, count),
        .chosen = TC_NEW(pool, uint32_t, count), .members = TC_NEW(pool, uint32_t, count)};

    for (uint32_t i = 0; i < sites.count; i++) {
        const uint32_t *site = &sites.members[i];

        if (tc_map_get(side.first_looks, all[*site].bucket) == TC_NONE)
            tc_pool_put(pool, side.first_looks, all[*site].bucket, side.looks.count);
        if (i == 0 || by_look(site - 1, site, all) != 0)
            TC_APPEND(pool, side.looks, (struct look){site, .bucket = all[*site].bucket});
        side.looks.at[side.looks.count - 1].count++;
        side.looks.at[side.looks.count - 1].free_count++;
        side.look_of[*site] = side.looks.count - 1;
    }
    return side;
}

static bool is_in_bucket(const struct side *side, uint32_t look, uint32_t bucket)
{
    return look < side->looks.count && side->looks.at[look].bucket == bucket;
}

static void choose(struct side *side, uint32_t look)
{
    side->chosen[side->chosen_count++] = look;
    side->chosen_sites += side->looks.at[look].free_count;
}

static bool fits_all(const struct search *search, uint32_t site)
{
    const struct side *later = &search->later;

    for (uint32_t i = 0; i < later->chosen_count; i++)
        if (!search->fits(site, later->looks.at[later->chosen[i]].members[0], search->context))
            return false;
    return true;
}

/* The free later sites that fit this one, and the free earlier ones that fit all of those. */
static bool gather(struct search *search, uint32_t site)
{
    struct side *earlier = &search->earlier, *later = &search->later;
    uint32_t bucket = earlier->all[site].bucket;
    bool fits_bucket = true;

    earlier->chosen_count = earlier->chosen_sites = later->chosen_count = later->chosen_sites = 0;
    for (uint32_t i = tc_map_get(later->first_looks, bucket); is_in_bucket(later, i, bucket); i++) {
        if (later->looks.at[i].free_count == 0)
            continue;
        if (search->fits(site, later->looks.at[i].members[0], search->context))
            choose(later, i);
        else
            fits_bucket = false;
    }
    for (uint32_t i = tc_map_get(earlier->first_looks, bucket);
         later->chosen_count > 0 && is_in_bucket(earlier, i, bucket); i++) {
        struct look *look = &earlier->looks.at[i];
        if (look->free_count > 0 && fits_all(search, look->members[0])) {
            choose(earlier, i);
            look->is_tried |= fits_bucket; /* it would gather the same again */
        }
    }
    return earlier->chosen_count > 0;
}

static struct group chosen_group(const struct side *side)
{
    struct group group = {side->all, side->members, 0};

    for (uint32_t i = 0; i < side->chosen_count; i++) {
        const struct look *look = &side->looks.at[side->chosen[i]];
        for (uint32_t k = 0; k < look->count; k++)
            if (side->all[look->members[k]].partner == TC_NONE)
                group.members[group.count++] = look->members[k];
    }
    tc_sort(group.members, group.count, sizeof(uint32_t), by_position, group.all);
    return group;
}

static void note_paired(struct side *side, const struct group *group)
{
    for (uint32_t i = 0; i < group->count; i++)
        side->looks.at[side->look_of[group->members[i]]].free_count -=
            side->all[group->members[i]].partner != TC_NONE;
}

static void order_by_place(struct search *search, struct tc_pool *pool)
{
    uint32_t count = search->pairing->earlier_count;

    search->by_place = TC_NEW(pool, uint32_t, count);
    search->ranks = TC_NEW(pool, uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        search->by_place[i] = i;
    tc_sort(search->by_place, count, sizeof(uint32_t), by_place, search->pairing->earlier);
    for (uint32_t i = 0; i < count; i++)
        search->ranks[search->by_place[i]] = i;
}

/* How far the nearest site of the same file that has a partner has moved. */
static int64_t known_shift(const struct search *search, uint32_t index)
{
    const struct tc_pairing *pairing = search->pairing;
    const struct tc_pairable *site = &pairing->earlier[index];
    int64_t shift = 0, nearest = INT64_MAX;

    for (int way = -1; way <= 1; way += 2) {
        int64_t at = search->ranks[index];

        for (int asked = 0; asked < MOST_NEIGHBOURS_ASKED; asked++) {
            at += way;
            if (at < 0 || at >= pairing->earlier_count)
                break;
            const struct tc_pairable *other = &pairing->earlier[search->by_place[at]];
            int64_t distance = llabs(other->position - site->position);
            if (distance >= nearest || tc_compare_text(other->home, site->home) != 0)
                break;
            if (other->partner != TC_NONE) {
                nearest = distance;
                shift = pairing->later[other->partner].position - other->position;
            }
        }
    }
    return shift;
}

static void pair_chosen(struct search *search, uint32_t site, struct tc_pool *scratch)
{
    struct group earlier = chosen_group(&search->earlier), later = chosen_group(&search->later);

    if (earlier.count != later.count && !search->by_place)
        order_by_place(search, scratch);
    int64_t shift = earlier.count == later.count ? 0 : known_shift(search, site);
    if (earlier.count <= later.count)
        align(&earlier, &later, shift);
    else
        align(&later, &earlier, -shift);
    note_paired(&search->earlier, &earlier);
    note_paired(&search->later, &later);
}

void tc_pair_sites(const struct tc_pairing *pairing, tc_pair_test *fits, const void *context)
{
    struct tc_pool *scratch = tc_pool_within(pairing->pool);
    struct search search = {pairing, fits, context,
                            side_of(scratch, pairing->earlier, pairing->earlier_count),
                            .later = side_of(scratch, pairing->later, pairing->later_count)};

    /* Groups of equal size leave no doubt, so they go first and show how the others moved. */
    for (int with_doubt = 0; with_doubt < 2; with_doubt++) {
        for (uint32_t i = 0; i < search.earlier.looks.count; i++)
            search.earlier.looks.at[i].is_tried = false;
        for (uint32_t i = 0; i < pairing->earlier_count; i++) {
            if (!takes_part(&pairing->earlier[i]))
                continue;
            struct look *look = &search.earlier.looks.at[search.earlier.look_of[i]];
            if (!look->is_tried && gather(&search, i) &&
                (with_doubt || search.earlier.chosen_sites == search.later.chosen_sites))
                pair_chosen(&search, i, scratch);
            look->is_tried = true;
        }
    }
    tc_pool_release(pairing->pool, scratch);
}

/* Gives the bucket's sites, in their order, to `slices` buckets from `first` on. */
static void slice(struct side *side, uint32_t slices, uint32_t first)
{
    struct group group = chosen_group(side);

    for (uint32_t i = 0; i < group.count; i++)
        group.all[group.members[i]].bucket = first + (uint32_t)((uint64_t)i * slices / group.count);
}

static void choose_bucket(struct side *side, uint32_t bucket)
{
    side->chosen_count = side->chosen_sites = 0;
    for (uint32_t i = tc_map_get(side->first_looks, bucket); is_in_bucket(side, i, bucket); i++)
        choose(side, i);
}

void tc_split_crowded_buckets(const struct tc_pairing *pairing)
{
    struct tc_pool *scratch = tc_pool_within(pairing->pool);
    struct side earlier = side_of(scratch, pairing->earlier, pairing->earlier_count);
    struct side later = side_of(scratch, pairing->later, pairing->later_count);
    uint32_t unused = TC_NONE; /* labels count up, so new buckets count down */

    for (uint32_t i = 0; i < earlier.looks.count; i += earlier.chosen_count) {
        choose_bucket(&earlier, earlier.looks.at[i].bucket);
        choose_bucket(&later, earlier.looks.at[i].bucket);
        uint32_t slices = TC_MIN(earlier.chosen_count, later.chosen_count) / MOST_LOOKS;
        if (slices > 1) {
            unused -= slices;
            slice(&earlier, slices, unused);
            slice(&later, slices, unused);
        }
    }
    tc_pool_release(pairing->pool, scratch);
}
