/* The text of a job whose ranks were joined. */
#include <inttypes.h>
#include <string.h>

#include "analyzer/report/job_sections.h"

#define MOST_PARTNERS 2
#define MOST_ROWS 16
#define RANKS_NAMED 3

/* The next by time on the path, after `last`; NULL gives the first. */
static const struct tc_rank *next_on_path(const struct tc_joined *joined,
                                          const struct tc_rank *last)
{
    const struct tc_rank *next = NULL;

    for (const struct tc_rank *rank = joined->ranks.at;
         rank < joined->ranks.at + joined->ranks.count; rank++)
        if ((!last || rank->on_path_ns < last->on_path_ns ||
             (rank->on_path_ns == last->on_path_ns && rank > last)) &&
            (!next || rank->on_path_ns > next->on_path_ns))
            next = rank;
    return next;
}

static struct tc_name path_by_rank(const struct tc_joined *joined)
{
    struct tc_name text = {""};
    const struct tc_rank *rank = next_on_path(joined, NULL);

    for (int i = 0;
         rank && i <= RANKS_NAMED && (i == 0 || rank->on_path_ns > joined->report->window_ns / 100);
         i++, rank = next_on_path(joined, rank)) {
        size_t length = strlen(text.text);

        if (i == RANKS_NAMED)
            snprintf(text.text + length, sizeof text.text - length, " and others");
        else
            snprintf(text.text + length, sizeof text.text - length, "%s%s (%s)", i ? ", " : "",
                     rank->name, tc_percent(rank->on_path_ns, joined->report->window_ns).text);
    }
    return text;
}

void tc_print_joined_overview(struct tc_page page, const struct tc_joined *joined)
{
    const struct tc_steps *steps = &joined->report->steps;
    int64_t count = steps->have_own_verdict ? tc_steady_count(steps) : 1, transfer = 0, waited = 0;

    for (uint32_t i = 0; i < joined->ranks.count; i++) {
        transfer += joined->ranks.at[i].transfer_ns / joined->ranks.count;
        waited = TC_MAX(waited, joined->ranks.at[i].waited_ns);
    }
    tc_print_verdict(page, joined->report);
    tc_print_bar(page, joined->report);
    tc_paragraph(page, TC_PLAIN, "",
                 "The path runs on %s. In %scollectives a rank transfers for %s, and %s%s.",
                 path_by_rank(joined).text, steps->have_own_verdict ? "a step's " : "",
                 tc_duration(transfer / count).text,
                 waited / count > 0 ? "waits for others for up to " : "waits for no other",
                 waited / count > 0 ? tc_duration(waited / count).text : "");
    for (uint32_t i = 0; i < joined->lateness.count; i++) {
        const struct tc_lateness *late = &joined->lateness.at[i];

        if (late->kind == TC_LATE_START)
            tc_paragraph(page, TC_YELLOW, "! ", "%s, which costs the job %s. %s %s", late->title,
                         tc_duration(late->gain.run_ns).text, late->reason, late->advice);
    }
}

static void print_gain(struct tc_page page, const struct tc_joined *joined, const char *condition,
                       struct tc_job_gain gain)
{
    const struct tc_report *report = joined->report;
    int64_t in_steps = gain.step_ns > 0 ? gain.step_ns * tc_steady_count(&report->steps) : 0;

    tc_paragraph(
        page, TC_GREEN, "   ", "%s, the job gains %s.", condition,
        tc_host_gain_text(report, gain.run_ns, in_steps > report->steps.net_ns / 100 ? in_steps : 0)
            .text);
}

static void print_lateness(struct tc_page page, const struct tc_joined *joined, const char *lead,
                           const struct tc_lateness *lateness, bool advises)
{
    tc_paragraph(page, TC_BOLD, lead, "%s", lateness->title);
    tc_paragraph(page, TC_PLAIN, "   ", "%s", lateness->reason);
    if (lateness->site)
        tc_print_source(page, (int)strlen(lead), TC_CYAN, lateness->site->place.source);
    print_gain(page, joined,
               lateness->kind == TC_LATE_SLOW_LINK ? "If it were as fast"
               : lateness->ranks.count == 1        ? "If it kept pace"
                                                   : "If they kept pace",
               lateness->gain);
    if (advises)
        tc_paragraph(page, TC_PLAIN, "   ", "%s", lateness->advice);
}

static void print_wait(struct tc_page page, const struct tc_job *job, const char *lead,
                       const struct tc_merged_finding *merged, bool advises, bool in_full)
{
    const struct tc_fix *fix = &merged->report->fixes.at[merged->finding->fix];
    char condition[64] = "Fixed on every rank";

    tc_print_site(page, lead, merged->finding, merged->count);
    for (uint32_t i = fix->first, shown = 0;
         i < fix->first + fix->count && shown < (in_full ? MOST_PARTNERS : advises); i++) {
        const char *site = merged->report->findings.at[i].site;

        for (const struct tc_merged_finding *other = job->findings;
             other < job->findings + job->finding_count; other++) {
            if (other != merged && strcmp(other->finding->site, site) == 0) {
                tc_print_site(page, " + ", other->finding, other->count);
                shown++;
            }
        }
    }
    if (fix->count > 1)
        snprintf(condition, sizeof condition, "With %" PRIu32 " sites fixed together on every rank",
                 fix->count);
    print_gain(page, job->joined, condition, merged->job_fix_gain);
    if (advises)
        tc_paragraph(page, TC_PLAIN, "   ", "%s %s", merged->finding->remedy,
                     in_full ? merged->finding->experiment : "");
}

static void print_host_site(struct tc_page page, const struct tc_job *job, const char *lead,
                            const struct tc_merged_host_site *merged, bool advises)
{
    char condition[64] = "Without it on any rank";

    if (merged->process_count == 1 && merged->report->run.rank != TC_UNKNOWN)
        snprintf(condition, sizeof condition, "Only rank %" PRId64 " does this. Without it",
                 merged->report->run.rank);
    tc_print_host_site(page, lead, merged->site);
    print_gain(page, job->joined, condition, merged->job_gain);
    if (advises)
        tc_paragraph(page, TC_PLAIN, "   ", "%s", merged->advice);
}

size_t tc_print_job_fixes(struct tc_page page, const struct tc_job *job, size_t most, bool in_full,
                          size_t *waits)
{
    size_t count = TC_MIN(most, job->fixes.count);

    for (size_t i = 0; i < count; i++) {
        const struct tc_job_fix *fix = &job->fixes.at[i];
        bool advises = i == 0 || in_full;
        char lead[32];

        snprintf(lead, sizeof lead, "%zu. ", i + 1);
        *waits += fix->kind == TC_FIX_WAIT;
        if (fix->kind == TC_FIX_LATENESS)
            print_lateness(page, job->joined, lead, &job->joined->lateness.at[fix->index], advises);
        else if (fix->kind == TC_FIX_WAIT)
            print_wait(page, job, lead, &job->findings[fix->index], advises, in_full);
        else
            print_host_site(page, job, lead, &job->host_sites.at[fix->index], advises);
    }
    return count;
}

static void print_collectives(struct tc_page page, const struct tc_joined *joined)
{
    tc_heading(page, "Collectives (times on a mean member)");
    tc_line(page, TC_FAINT, "%7s %9s %9s %7s %9s  %s", "count", "transfer", "waiting", "overlap",
            "bus GB/s", "operation");
    for (uint32_t i = 0; i < TC_MIN(joined->kinds.count, MOST_ROWS); i++) {
        const struct tc_collective_totals *totals = &joined->kinds.at[i];
        const char *name = tc_collective_kind_name(totals->operation);
        int64_t bus = tc_bandwidth_of(totals).bus, tenths = bus / 100000000;
        char rate[32] = "-";

        if (bus != TC_UNKNOWN)
            snprintf(rate, sizeof rate, "%" PRId64 ".%" PRId64, tenths / 10, tenths % 10);
        tc_line(page, TC_PLAIN, "%7s %9s %9s %7s %9s  %s, %s", tc_count(totals->count).text,
                tc_duration(totals->transfer_ns).text, tc_duration(totals->imbalance_ns).text,
                tc_percent(totals->overlap_ns, totals->transfer_ns + totals->imbalance_ns).text,
                rate, name, tc_cut(totals->communicator, 31 - strlen(name)).text);
    }
    if (joined->kinds.count > MOST_ROWS)
        tc_line(page, TC_FAINT, "The JSON report has %" PRIu32 " more.",
                joined->kinds.count - MOST_ROWS);
}

static void print_ranks(struct tc_page page, const struct tc_joined *joined)
{
    const struct tc_rank *rank = next_on_path(joined, NULL);

    tc_heading(page, joined->report->steps.have_own_verdict
                         ? "Ranks (all but the first figure in the steady steps)"
                         : "Ranks");
    tc_line(page, TC_FAINT, "%-18s %9s %9s %9s %10s", "", "on path", "waits", "is late",
            "comes last");
    for (int i = 0; rank && i < MOST_ROWS; i++, rank = next_on_path(joined, rank))
        tc_line(page, TC_PLAIN, "%-18s %9s %9s %9s %10s", rank->name,
                tc_duration(rank->on_path_ns).text, tc_duration(rank->waited_ns).text,
                tc_duration(rank->late_ns).text, tc_count(rank->last_count).text);
    if (rank)
        tc_line(page, TC_FAINT, "The JSON report has %" PRIu32 " more.",
                joined->ranks.count - MOST_ROWS);
}

void tc_print_joined_tables(struct tc_page page, const struct tc_joined *joined)
{
    print_collectives(page, joined);
    print_ranks(page, joined);
}
