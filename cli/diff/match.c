/* Recognizes the sites of one run in another, whose lines, files and checkout may have moved. */
#include <string.h>

#include "cli/diff/diff.h"
#include "cli/sites/labels.h"
#include "cli/sites/pairing.h"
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
    const struct tc_site *before, *after;
    unsigned traits;
};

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

/* The traits that must be equal. */
static uint32_t bucket_of(struct tc_labels labels, unsigned traits,
                          const struct tc_finding *finding)
{
    const struct tc_place *place = &finding->place;
    const char *parts[] = {tc_operation_of(finding),
                           traits & PATH ? place->file : NULL,
                           traits & FOLDER ? with_folder(place->file) : NULL,
                           traits & HOME ? tc_home_of(place) : NULL,
                           traits & HOME && !tc_is_place(place) ? finding->range : NULL,
                           traits & FUNCTION ? place->function : NULL,
                           traits & SOURCE ? place->source : NULL,
                           traits & LIBRARY ? finding->library.function : NULL,
                           traits & STACK ? finding->site : NULL};

    if ((traits & KNOWN_SOURCE && !place->source) || (traits & STACK && place->file))
        return TC_NONE;
    uint32_t label = tc_label_number(labels, TC_EMPTY_LABEL, finding->kind);
    label = tc_label_number(labels, label, finding->direction);
    for (size_t i = 0; i < TC_LENGTH(parts); i++)
        label = tc_label_text(labels, label, parts[i]);
    return label;
}

/* The traits that need only be near, for two sites of one bucket. */
static bool fits(uint32_t before, uint32_t after, const void *context)
{
    const struct round *round = context;
    const struct tc_finding *a = round->before[before].finding;
    const struct tc_finding *b = round->after[after].finding;

    if (round->traits & LIKE_SOURCE && !is_like(a->place.source, b->place.source))
        return false;
    return !(round->traits & LIBRARY) || !a->library.source || !b->library.source ||
           strcmp(a->library.source, b->library.source) == 0;
}

static void label_side(struct tc_labels labels, unsigned traits, const struct tc_site *sites,
                       struct tc_pairable *all, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        const struct tc_finding *finding = sites[i].finding;

        if (all[i].partner != TC_NONE)
            continue;
        all[i].bucket = bucket_of(labels, traits, finding);
        all[i].look = tc_label_text(labels, TC_EMPTY_LABEL, finding->place.source);
        all[i].look = tc_label_text(labels, all[i].look, finding->library.source);
    }
}

static void play(const struct tc_pairing *pairing, const struct round *round)
{
    struct tc_labels labels = tc_labels_in(tc_pool_within(pairing->pool));

    label_side(labels, round->traits, round->before, pairing->earlier, pairing->earlier_count);
    label_side(labels, round->traits, round->after, pairing->later, pairing->later_count);
    tc_pool_release(pairing->pool, labels.pool);
    if (round->traits & LIKE_SOURCE)
        tc_split_crowded_buckets(pairing);
    tc_pair_sites(pairing, fits, round);
}

tc_changes tc_match_sites(struct tc_pool *pool, const struct tc_site *before, size_t before_count,
                          const struct tc_site *after, size_t after_count)
{
    struct tc_pairing pairing = {pool, tc_pairables_of(pool, before, before_count),
                                 tc_pairables_of(pool, after, after_count), (uint32_t)before_count,
                                 (uint32_t)after_count};
    tc_changes changes = {0};

    for (size_t i = 0; i < TC_LENGTH(rounds); i++)
        play(&pairing, &(struct round){before, after, rounds[i]});
    for (uint32_t i = 0; i < pairing.earlier_count; i++) {
        uint32_t partner = pairing.earlier[i].partner;

        TC_APPEND(pool, changes,
                  (struct tc_change){.before = &before[i],
                                     .after = partner == TC_NONE ? NULL : &after[partner]});
    }
    for (uint32_t i = 0; i < pairing.later_count; i++)
        if (pairing.later[i].partner == TC_NONE)
            TC_APPEND(pool, changes, (struct tc_change){.after = &after[i]});
    return changes;
}
