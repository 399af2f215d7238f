/* Recognizes the sites of one run in another, whose lines, files and checkout may have moved. */
#include <string.h>

#include "cli/diff/diff.h"
#include "cli/sites/pairing.h"
#include "common/sort.h"
#include "tracecp/places.h"

enum trait {
    PATH = 1 << 0,
    FOLDER = 1 << 1, /* the name of the file's own folder */
    HOME = 1 << 2,
    FUNCTION = 1 << 3,
    SOURCE = 1 << 4,       /* equal, or unknown in both */
    KNOWN_SOURCE = 1 << 5, /* known in both */
    LIKE_SOURCE = 1 << 6,  /* much the same, or unknown in either */
    LIBRARY = 1 << 7,
    STACK = 1 << 8 /* machine code with no lines, from one build */
};

/* What must agree besides the kind, the direction and the operation; the surest first. */
static const unsigned rounds[] = {
    STACK,
    PATH | HOME | FUNCTION | SOURCE | LIBRARY,
    FOLDER | HOME | FUNCTION | SOURCE | LIBRARY,
    HOME | FUNCTION | SOURCE | LIBRARY,
    HOME | SOURCE | KNOWN_SOURCE | LIBRARY,
    FUNCTION | SOURCE | KNOWN_SOURCE | LIBRARY,
    HOME | FUNCTION | LIKE_SOURCE | LIBRARY,
    HOME | FUNCTION | SOURCE | KNOWN_SOURCE,
};

struct round {
    const struct tc_diff *diff;
    unsigned traits;
};

static bool same(const char *a, const char *b)
{
    return tc_compare_text(a, b) == 0;
}

static const char *with_folder(const char *path)
{
    const char *name = tc_base_name(path);
    const char *slash = name != path ? memrchr(path, '/', (size_t)(name - 1 - path)) : NULL;

    return slash ? slash + 1 : path;
}

/* One edit leaves the two ends of a line as they were. */
static bool is_like(const char *a, const char *b)
{
    if (!a || !b)
        return true;
    size_t a_length = strlen(a), b_length = strlen(b), shorter = TC_MIN(a_length, b_length);
    size_t head = 0, tail = 0;

    while (head < shorter && a[head] == b[head])
        head++;
    while (head + tail < shorter && a[a_length - 1 - tail] == b[b_length - 1 - tail])
        tail++;
    return (head + tail) * 4 >= shorter * 3 || strstr(a, b) || strstr(b, a);
}

static bool has_trait(enum trait trait, const struct tc_finding *a, const struct tc_finding *b)
{
    switch (trait) {
    case PATH:
        return same(a->place.file, b->place.file);
    case FOLDER:
        return same(with_folder(a->place.file), with_folder(b->place.file));
    case HOME:
        return same(tc_home_of(&a->place), tc_home_of(&b->place)) &&
               (tc_is_place(&a->place) || same(a->range, b->range));
    case FUNCTION:
        return same(a->place.function, b->place.function);
    case SOURCE:
        return same(a->place.source, b->place.source);
    case KNOWN_SOURCE:
        return a->place.source && b->place.source;
    case LIKE_SOURCE:
        return is_like(a->place.source, b->place.source);
    case LIBRARY:
        return same(a->library.function, b->library.function) &&
               (!a->library.source || !b->library.source ||
                same(a->library.source, b->library.source));
    default:
        return !a->place.file && same(a->site, b->site);
    }
}

static bool fits(uint32_t before, uint32_t after, const void *context)
{
    const struct round *round = context;
    const struct tc_finding *a = round->diff->before.sites[before].finding;
    const struct tc_finding *b = round->diff->after.sites[after].finding;

    if (a->kind != b->kind || a->direction != b->direction ||
        !same(tc_operation_of(a), tc_operation_of(b)))
        return false;
    for (unsigned trait = 1; trait <= round->traits; trait <<= 1)
        if (round->traits & trait && !has_trait((enum trait)trait, a, b))
            return false;
    return true;
}

void tc_diff_match(struct tc_diff *diff)
{
    struct tc_pairing pairing = {
        diff->pool, tc_pairables_of(diff->pool, diff->before.sites, diff->before.job.finding_count),
        tc_pairables_of(diff->pool, diff->after.sites, diff->after.job.finding_count),
        (uint32_t)diff->before.job.finding_count, (uint32_t)diff->after.job.finding_count};

    for (size_t i = 0; i < TC_LENGTH(rounds); i++)
        tc_pair_sites(&pairing, fits, &(struct round){diff, rounds[i]});
    for (uint32_t i = 0; i < pairing.earlier_count; i++) {
        uint32_t partner = pairing.earlier[i].partner;
        TC_APPEND(
            diff->pool, diff->changes,
            (struct tc_change){.before = &diff->before.sites[i],
                               .after = partner == TC_NONE ? NULL : &diff->after.sites[partner]});
    }
    for (uint32_t i = 0; i < pairing.later_count; i++)
        if (pairing.later[i].partner == TC_NONE)
            TC_APPEND(diff->pool, diff->changes,
                      (struct tc_change){.after = &diff->after.sites[i]});
}
