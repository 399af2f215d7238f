/* The check for a terminal or a CI log. */
#include <string.h>

#include "cli/check/check.h"
#include "tracecp/report_parts.h"

#define MOST_SITES 20

static const struct {
    const char *title, *lead;
    enum tc_ink ink;
} results[] = {[TC_PASS] = {"passed", "  ok    ", TC_GREEN},
               [TC_UNDECIDED] = {"UNDECIDED", "  ?     ", TC_YELLOW},
               [TC_FAIL] = {"FAILED", "  FAIL  ", TC_RED}};

static void print_limits(struct tc_page page, const struct tc_check *check)
{
    const char *range = check->options.range;

    tc_paragraph(page, results[check->result].ink, "", "tracecp check: %s (%s)%s%s",
                 results[check->result].title,
                 tc_cut(tc_evidence_label(tc_job_weakest_evidence(&check->job)), 40).text,
                 range ? ", in range " : "", range ? tc_cut(range, 60).text : "");
    for (int kind = 0; kind < TC_LIMIT_KINDS; kind++) {
        const struct tc_limit *limit = &check->limits[kind];
        if (limit->is_set)
            tc_paragraph(page, results[limit->result].ink, results[limit->result].lead, "%s",
                         limit->text);
    }
    for (uint32_t i = 0; i < check->warnings.count; i++)
        tc_paragraph(page, TC_YELLOW, "! ", "%s.", check->warnings.at[i]);
}

static bool repeats_earlier(const char *const *texts, int64_t index)
{
    for (int64_t i = 0; i < index; i++)
        if (strcmp(texts[i], texts[index]) == 0)
            return true;
    return false;
}

static void print_sites(struct tc_page page, const struct tc_check *check, bool to_blame)
{
    const char *remedies[MOST_SITES];
    int64_t shown = 0;

    for (size_t i = 0; i < check->job.finding_count; i++) {
        const struct tc_site *site = &check->sites[i];

        if (!tc_is_shown(check, site) || tc_is_to_blame(check, site) != to_blame ||
            shown++ >= MOST_SITES)
            continue;
        if (shown == 1)
            tc_heading(page, to_blame ? "What counts against the limits"
                                      : "Within the limits, but worth fixing");
        tc_print_site(page, "- ", site->finding, site->merged->count);
        tc_paragraph(page, TC_PLAIN, "  ", "%s", tc_check_describe(check, site));
        remedies[shown - 1] = site->finding->remedy;
        if (to_blame && !repeats_earlier(remedies, shown - 1))
            tc_paragraph(page, TC_PLAIN, "  ", "%s", site->finding->remedy);
    }
    if (shown > MOST_SITES)
        tc_line(page, TC_PLAIN, "- %s more, with --format json", tc_count(shown - MOST_SITES).text);
}

static void print_other_culprits(struct tc_page page, const struct tc_check *check)
{
    if (check->costly_lateness.count > 0)
        tc_heading(page, "Lateness over the limit");
    for (uint32_t i = 0; i < check->costly_lateness.count; i++) {
        const struct tc_lateness *late = check->costly_lateness.at[i];

        tc_paragraph(page, TC_BOLD, "- ", "%s", late->title);
        tc_paragraph(page, TC_PLAIN, "  ", "%s It costs the job %s. %s", late->reason,
                     tc_job_gain_text(&check->job, late->gain).text, late->advice);
    }
    if (check->costly_host_sites.count > 0)
        tc_heading(page, "Host sites over the limit");
    for (uint32_t i = 0; i < check->costly_host_sites.count; i++) {
        const struct tc_site *site = &check->costly_host_sites.at[i];

        tc_print_host_site(page, "- ", site->host->site);
        tc_paragraph(page, TC_PLAIN, "  ", "It costs %s. %s",
                     tc_host_site_gain_text(&check->job, site).text, site->host->site->advice);
    }
}

static void print_uncounted(struct tc_page page, const struct tc_check *check)
{
    int64_t accepted = 0, finals = 0;

    for (size_t i = 0; i < check->job.finding_count; i++) {
        const struct tc_site *site = &check->sites[i];
        accepted += site->finding->accepted;
        finals += site->finding->accepted ? 0 : site->merged->count - site->waits;
    }
    if (accepted + finals == 0)
        return;
    tc_end_line(page);
    tc_put(page, TC_FAINT, "Not counted: ");
    if (accepted > 0)
        tc_put(page, TC_FAINT, "%s accepted %s%s", tc_count(accepted).text,
               tc_plural(accepted, "site", "sites"), finals > 0 ? " and " : "");
    if (finals > 0)
        tc_put(page, TC_FAINT, "%s final %s", tc_count(finals).text,
               tc_plural(finals, "wait", "waits"));
    tc_line(page, TC_FAINT, ".");
}

void tc_check_write_text(const struct tc_check *check, FILE *out, bool colour)
{
    struct tc_page page = {out, colour};

    print_limits(page, check);
    print_sites(page, check, true);
    print_other_culprits(page, check);
    print_sites(page, check, false);
    print_uncounted(page, check);
}
