/*
 * A baseline is written like a suppressions file, but each entry accepts one site, for about as
 * many calls as it had. So a copy of an accepted line is still new.
 */
#include <inttypes.h>
#include <string.h>

#include "cli/check/check.h"
#include "cli/check/repository.h"
#include "common/sort.h"
#include "tracecp/places.h"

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
