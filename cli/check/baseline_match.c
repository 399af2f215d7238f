/* Pairs a baseline's entries with sites. Entries that give the same keys are looked up together. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/check/check.h"
#include "cli/sites/labels.h"
#include "cli/sites/pairing.h"
#include "common/sort.h"

#define TOLERATED_GROWTH 1.1

/* Which keys an entry gives, as sets of 1 << key. */
struct shape {
    unsigned given;
    unsigned exact;   /* those that only one value of a site can fit */
    unsigned slashes; /* in the file, which may be the end of a path */
};

struct round {
    const struct tc_check *check;
    struct shape shape;
    bool is_strict;      /* the entry names all that is known of the site */
    enum tc_key ignored; /* the source, where the site's file could not be read; else TC_KEYS */
};

static const char *without_dot(const char *path)
{
    return strncmp(path, "./", 2) == 0 ? path + 2 : path;
}

static struct shape shape_of(const struct tc_entry *entry)
{
    struct shape shape = {0};

    for (enum tc_key key = 0; key <= TC_KEY_LINE; key++) {
        const struct tc_value *value = &entry->values[key];

        shape.given |= value->text ? 1U << key : 0;
        if (value->text && !value->is_pattern && key != TC_KEY_OPERATION && key != TC_KEY_LIBRARY)
            shape.exact |= 1U << key;
    }
    if (shape.exact & 1U << TC_KEY_FILE)
        for (const char *at = without_dot(entry->values[TC_KEY_FILE].text); *at; at++)
            shape.slashes += *at == '/';
    return shape;
}

/* The most specific first, so that a loose entry does not take the site of an exact one. */
static int by_strictness(const void *left, const void *right, void *context)
{
    const struct shape *a = left, *b = right;

    (void)context;
    if (__builtin_popcount(a->exact) != __builtin_popcount(b->exact))
        return __builtin_popcount(b->exact) - __builtin_popcount(a->exact);
    if (a->given != b->given)
        return TC_ORDER(b->given, a->given);
    return TC_ORDER(tc_pair(b->exact, b->slashes), tc_pair(a->exact, a->slashes));
}

static const char *end_of_path(const char *path, unsigned slashes)
{
    for (const char *at = path + strlen(path); at > path; at--)
        if (at[-1] == '/' && slashes-- == 0)
            return at;
    return path;
}

static const char *value_of(const struct tc_finding *finding, enum tc_key key)
{
    const char *values[TC_KEYS] = {[TC_KEY_FILE] = finding->place.file,
                                   [TC_KEY_MODULE] = finding->place.module,
                                   [TC_KEY_FUNCTION] = finding->place.function,
                                   [TC_KEY_OPERATION] = tc_operation_of(finding),
                                   [TC_KEY_DIRECTION] = tc_direction_name(finding->direction),
                                   [TC_KEY_LIBRARY] = finding->library.function,
                                   [TC_KEY_RANGE] = finding->range,
                                   [TC_KEY_SOURCE] = finding->place.source};

    return values[key];
}

static void label_value(struct tc_labels labels, const struct round *round,
                        struct tc_pairable *pairable, enum tc_key key, struct tc_value value)
{
    const char *text = value.text ? value.text : "";

    if (!(round->shape.given & 1U << key) || key == round->ignored)
        return;
    if (key == TC_KEY_LINE) {
        pairable->bucket = tc_label_number(labels, pairable->bucket, (uint32_t)value.number);
        return;
    }
    pairable->look = tc_label_text(labels, pairable->look, value.text);
    if (key == TC_KEY_FILE || key == TC_KEY_MODULE)
        text = end_of_path(text, key == TC_KEY_FILE ? round->shape.slashes : 0);
    if (round->shape.exact & 1U << key)
        pairable->bucket = tc_label_text(labels, pairable->bucket, text);
}

static void label_entry(struct tc_labels labels, const struct round *round,
                        struct tc_pairable *pairable, const struct tc_entry *entry)
{
    pairable->bucket = TC_EMPTY_LABEL;
    pairable->look = tc_label_number(labels, TC_EMPTY_LABEL, entry->kind);
    for (enum tc_key key = 0; key <= TC_KEY_LINE; key++) {
        label_value(labels, round, pairable, key, entry->values[key]);
        if (entry->values[key].is_pattern)
            pairable->look = tc_label_number(labels, pairable->look, key);
    }
}

static bool takes_part(const struct round *round, const struct tc_finding *finding)
{
    static const enum tc_key told[] = {TC_KEY_SOURCE, TC_KEY_LIBRARY, TC_KEY_FUNCTION};

    for (size_t i = 0; round->is_strict && i < TC_LENGTH(told); i++)
        if (!(round->shape.given & 1U << told[i]) != !value_of(finding, told[i]))
            return false;
    return round->ignored == TC_KEYS || !finding->place.source;
}

static void label_site(struct tc_labels labels, const struct round *round,
                       struct tc_pairable *pairable, const struct tc_finding *finding)
{
    pairable->bucket = TC_EMPTY_LABEL;
    pairable->look = tc_label_number(labels, TC_EMPTY_LABEL, finding->kind);
    pairable->look = tc_label_text(labels, pairable->look, finding->api);
    pairable->look = tc_label_text(labels, pairable->look, finding->library.file);
    for (enum tc_key key = 0; key <= TC_KEY_LINE; key++)
        label_value(labels, round, pairable, key,
                    (struct tc_value){value_of(finding, key), .number = finding->place.line});
}

static bool fits(uint32_t entry, uint32_t site, const void *context)
{
    const struct round *round = context;

    return tc_entry_fits(&round->check->baseline.list.at[entry], round->check->sites[site].finding,
                         round->ignored);
}

static void play(const struct tc_pairing *pairing, const struct shape *shapes,
                 const struct round *round)
{
    struct tc_labels labels = tc_labels_in(tc_pool_within(pairing->pool));

    for (uint32_t i = 0; i < pairing->earlier_count; i++) {
        pairing->earlier[i].bucket = TC_NONE;
        if (pairing->earlier[i].partner == TC_NONE &&
            by_strictness(&shapes[i], &round->shape, NULL) == 0)
            label_entry(labels, round, &pairing->earlier[i], &round->check->baseline.list.at[i]);
    }
    bool has_entries = labels.numbers->count > 0;
    for (uint32_t i = 0; has_entries && i < pairing->later_count; i++) {
        const struct tc_finding *finding = round->check->sites[i].finding;

        pairing->later[i].bucket = TC_NONE;
        if (pairing->later[i].partner == TC_NONE && takes_part(round, finding))
            label_site(labels, round, &pairing->later[i], finding);
    }
    tc_pool_release(pairing->pool, labels.pool);
    if (has_entries)
        tc_pair_sites(pairing, fits, round);
}

static struct tc_pairing pair_entries(const struct tc_check *check)
{
    uint32_t entries = check->baseline.list.count, sites = (uint32_t)check->job.finding_count;
    struct tc_pairing pairing = {check->pool, TC_NEW(check->pool, struct tc_pairable, entries),
                                 tc_pairables_of(check->pool, check->sites, sites), entries, sites};
    struct shape *shapes = TC_NEW(check->pool, struct shape, entries);
    struct shape *sorted = TC_NEW(check->pool, struct shape, entries);
    struct round rounds[] = {{check, .is_strict = true, .ignored = TC_KEYS},
                             {check, .ignored = TC_KEYS},
                             {check, .ignored = TC_KEY_SOURCE}};

    for (uint32_t i = 0; i < entries; i++) {
        const struct tc_value *values = check->baseline.list.at[i].values;

        pairing.earlier[i] = (struct tc_pairable){tc_base_name(values[TC_KEY_FILE].text),
                                                  values[TC_KEY_NEAR].number, .partner = TC_NONE};
        sorted[i] = shapes[i] = shape_of(&check->baseline.list.at[i]);
    }
    tc_sort(sorted, entries, sizeof *sorted, by_strictness, NULL);
    for (size_t round = 0; round < TC_LENGTH(rounds); round++) {
        for (uint32_t i = 0; i < entries; i++) {
            rounds[round].shape = sorted[i];
            if (i == 0 || by_strictness(&sorted[i - 1], &sorted[i], NULL) != 0)
                play(&pairing, shapes, &rounds[round]);
        }
    }
    return pairing;
}

static int64_t allowed_count(const struct tc_entry *entry, int64_t steps)
{
    double count = (double)entry->values[TC_KEY_COUNT].number;
    double old_steps = (double)entry->values[TC_KEY_STEPS].number;
    double scale = old_steps > 0 && steps > 0 ? (double)steps / old_steps : 1;

    if (count == 0)
        return INT64_MAX;
    /* A site that was not in every step may be the set-up's, which a short run has too. */
    if (count < old_steps)
        scale = TC_MAX(scale, 1);
    return (int64_t)TC_MIN(ceil(count * scale - 1e-9) * TOLERATED_GROWTH, 1e18);
}

static int by_site(const void *left, const void *right, void *context)
{
    (void)context;
    return strcmp(((const struct tc_allowance *)left)->site,
                  ((const struct tc_allowance *)right)->site);
}

void tc_baseline_match(struct tc_check *check)
{
    struct tc_pairing pairing = pair_entries(check);
    int64_t steps = tc_job_steps(&check->job);

    for (uint32_t i = 0; i < pairing.earlier_count; i++) {
        if (pairing.earlier[i].partner == TC_NONE)
            continue;
        const struct tc_site *site = &check->sites[pairing.earlier[i].partner];
        int64_t allowed = allowed_count(&check->baseline.list.at[i], steps);

        check->baseline.list.at[i].used = true;
        check->baseline_accepts_any |= site->most_count <= allowed;
        TC_APPEND(check->pool, check->allowances,
                  (struct tc_allowance){tc_pool_text(check->pool, site->finding->site), allowed,
                                        site->most_count > allowed});
    }
    tc_sort(check->allowances.at, check->allowances.count, sizeof *check->allowances.at, by_site,
            NULL);
}

static int find_site(const void *site, const void *allowance)
{
    return strcmp(site, ((const struct tc_allowance *)allowance)->site);
}

const struct tc_allowance *tc_allowance_of(const struct tc_check *check,
                                           const struct tc_finding *finding)
{
    if (check->allowances.count == 0)
        return NULL;
    return bsearch(finding->site, check->allowances.at, check->allowances.count,
                   sizeof *check->allowances.at, find_site);
}

bool tc_check_accepts(const struct tc_finding *finding, void *context)
{
    struct tc_check *check = context;
    const struct tc_allowance *allowance = tc_allowance_of(check, finding);

    return tc_is_suppressed(finding, &check->suppressions) ||
           (allowance && !allowance->is_exceeded);
}
