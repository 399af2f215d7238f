/*
 * A baseline is written like a suppressions file, but each entry accepts one site, for about as
 * many calls as it had. So a copy of an accepted line is still new.
 */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "cli/check/check.h"
#include "cli/check/repository.h"
#include "cli/sites/pairing.h"
#include "common/sort.h"
#include "tracecp/places.h"

#define TOLERATED_GROWTH 1.1

static bool fits_exactly(uint32_t entry_index, uint32_t site, const void *context)
{
    const struct tc_check *check = context;
    const struct tc_entry *entry = &check->baseline.list.at[entry_index];
    const struct tc_finding *finding = check->sites[site].finding;

    return !entry->values[TC_KEY_SOURCE].text == !finding->place.source &&
           !entry->values[TC_KEY_LIBRARY].text == !finding->library.function &&
           !entry->values[TC_KEY_FUNCTION].text == !finding->place.function &&
           tc_entry_fits(entry, finding, TC_KEYS);
}

/* A recording has no source text where the file could not be read. */
static bool fits(uint32_t entry, uint32_t site, const void *context)
{
    const struct tc_check *check = context;
    const struct tc_finding *finding = check->sites[site].finding;

    return tc_entry_fits(&check->baseline.list.at[entry], finding,
                         finding->place.source ? TC_KEYS : TC_KEY_SOURCE);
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

static struct tc_pairing pairing_of(const struct tc_check *check)
{
    uint32_t entries = check->baseline.list.count, sites = (uint32_t)check->job.finding_count;
    struct tc_pairing pairing = {check->pool, TC_NEW(check->pool, struct tc_pairable, entries),
                                 tc_pairables_of(check->pool, check->sites, sites), entries, sites};

    for (uint32_t i = 0; i < entries; i++) {
        const struct tc_value *values = check->baseline.list.at[i].values;
        pairing.earlier[i] = (struct tc_pairable){tc_base_name(values[TC_KEY_FILE].text),
                                                  values[TC_KEY_NEAR].number, NULL, TC_NONE};
    }
    return pairing;
}

void tc_baseline_match(struct tc_check *check)
{
    struct tc_pairing pairing = pairing_of(check);

    tc_pair_sites(&pairing, fits_exactly, check);
    tc_pair_sites(&pairing, fits, check);
    for (uint32_t i = 0; i < pairing.earlier_count; i++) {
        if (pairing.earlier[i].partner == TC_NONE)
            continue;
        const struct tc_site *site = &check->sites[pairing.earlier[i].partner];
        const char *key = tc_pool_text(check->pool, site->finding->site);
        int64_t allowed = allowed_count(&check->baseline.list.at[i], tc_job_steps(&check->job));

        check->baseline.list.at[i].used = true;
        if (site->most_count <= allowed)
            TC_APPEND(check->pool, check->accepted_sites, key);
        else
            TC_APPEND(check->pool, check->overgrown, (struct tc_overgrown){key, allowed});
    }
}

bool tc_check_accepts(const struct tc_finding *finding, void *context)
{
    struct tc_check *check = context;
    bool is_accepted = tc_is_suppressed(finding, &check->suppressions);

    for (uint32_t i = 0; !is_accepted && i < check->accepted_sites.count; i++)
        is_accepted = strcmp(check->accepted_sites.at[i], finding->site) == 0;
    return is_accepted;
}

struct line {
    const struct tc_site *site;
    const char *file;
};

/* Not by gain, so that writing the baseline again changes few of its lines. */
static int by_place(const void *left, const void *right, void *context)
{
    const struct line *a = left, *b = right;
    const struct tc_finding *of_a = a->site->finding, *of_b = b->site->finding;
    int order = tc_compare_text(a->file, b->file);

    (void)context;
    if (order == 0)
        order = TC_ORDER(tc_position_of(&of_a->place), tc_position_of(&of_b->place));
    return order != 0 ? order : strcmp(of_a->site, of_b->site);
}

static void write_entry(FILE *out, const struct line *line, int64_t steps)
{
    const struct tc_finding *finding = line->site->finding;
    const struct tc_place *place = &finding->place;

    fputs(tc_finding_kind_name(finding->kind), out);
    tc_entry_write_value(out, TC_KEY_FILE, line->file);
    tc_entry_write_value(out, TC_KEY_MODULE, line->file ? NULL : tc_base_name(place->module));
    tc_entry_write_value(out, TC_KEY_FUNCTION, place->function);
    tc_entry_write_value(out, TC_KEY_OPERATION, tc_operation_of(finding));
    if (finding->kind != TC_SCALAR_READBACK)
        tc_entry_write_value(out, TC_KEY_DIRECTION, tc_direction_name(finding->direction));
    tc_entry_write_value(out, TC_KEY_LIBRARY, finding->library.function);
    if (!tc_is_place(place))
        tc_entry_write_value(out, TC_KEY_RANGE, finding->range ? finding->range : "");
    tc_entry_write_value(out, TC_KEY_SOURCE, place->source);
    if (tc_position_of(place) > 0)
        fprintf(out, " near=%" PRId64, tc_position_of(place));
    fprintf(out, " count=%" PRId64, line->site->most_count);
    if (steps > 0)
        fprintf(out, " steps=%" PRId64, steps);
    fputc('\n', out);
}

size_t tc_baseline_write(const struct tc_check *check, FILE *out)
{
    struct line *lines = TC_NEW(check->pool, struct line, check->job.finding_count);
    size_t count = 0;

    for (size_t i = 0; i < check->job.finding_count; i++) {
        const struct tc_site *site = &check->sites[i];
        if (site->waits > 0 && !site->finding->accepted)
            lines[count++] = (struct line){
                site, tc_portable_path(check->pool, check->root, &site->finding->place)};
    }
    tc_sort(lines, count, sizeof *lines, by_place, NULL);
    fputs("# Findings that 'tracecp check --baseline' accepts, one a line.\n", out);
    for (size_t i = 0; i < count; i++)
        write_entry(out, &lines[i], tc_job_steps(&check->job));
    return count;
}
