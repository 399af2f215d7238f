/* The summary and the text report of several processes. */
#include <inttypes.h>

#include "analyzer/report/job_sections.h"
#include "common/array.h"
#include "tracecp/job.h"
#include "tracecp/report_parts.h"

#define SITES_IN_SUMMARY 3
#define SITES_IN_REPORT 10

static struct tc_number name_of(const struct tc_report *report)
{
    struct tc_number name = {"a process"};

    if (report->run.rank != TC_UNKNOWN)
        snprintf(name.text, sizeof name.text, "rank %" PRId64, report->run.rank);
    else if (report->run.pid != TC_UNKNOWN)
        snprintf(name.text, sizeof name.text, "pid %" PRId64, report->run.pid);
    return name;
}

static struct tc_number count_processes(const struct tc_job *job)
{
    struct tc_number count;
    uint32_t runs = job->catalog.run_count;
    size_t ranks = 0;

    for (size_t i = 0; i < job->count; i++)
        ranks += i == 0 || job->reports[i]->run.rank != job->reports[i - 1]->run.rank;
    if (runs < 2)
        snprintf(count.text, sizeof count.text, "%zu processes", job->count);
    else if (job->reports[0]->run.rank != TC_UNKNOWN && ranks * runs == job->count)
        snprintf(count.text, sizeof count.text, "%" PRIu32 " runs of %u rank%s", runs,
                 (unsigned)ranks, ranks == 1 ? "" : "s");
    else
        snprintf(count.text, sizeof count.text, "%u processes in %" PRIu32 " runs",
                 (unsigned)job->count, runs);
    return count;
}

static void print_title(struct tc_page page, const struct tc_job *job)
{
    const struct tc_report *leader = job->reports[tc_job_leader(job)];
    struct tc_name evidence = tc_cut(tc_evidence_label(leader), 30);
    size_t incomplete = 0;
    int64_t longest = 0;

    for (size_t i = 0; i < job->count; i++) {
        incomplete += !job->reports[i]->complete;
        longest = TC_MAX(longest, job->reports[i]->window_ns);
    }
    if (job->joined && job->catalog.run_count < 2)
        tc_line(page, TC_BOLD, "tracecp: a job of %" PRIu32 " ranks, %s (%s)",
                job->joined->ranks.count, tc_duration(job->joined->report->window_ns).text,
                evidence.text);
    else
        tc_line(page, TC_BOLD, "tracecp: %s, up to %s (%s)", count_processes(job).text,
                tc_duration(longest).text, evidence.text);
    if (incomplete && !job->hang)
        tc_line(page, TC_YELLOW, "! The recordings of %zu of them are INCOMPLETE.", incomplete);
}

static void print_hang(struct tc_page page, const struct tc_hang *hang)
{
    const struct tc_hung_rank *rank = hang->ranks, *end = rank + hang->rank_count;

    tc_paragraph(page, TC_RED, "! ", "%s", hang->text);
    while (rank < end && rank->has_arrived)
        rank++;
    if (rank < end)
        tc_print_source(page, 2, TC_CYAN, rank->place.source);
}

static void print_overview(struct tc_page page, const struct tc_job *job)
{
    const struct tc_report *leader = job->reports[tc_job_leader(job)];

    print_title(page, job);
    if (job->hang) {
        print_hang(page, job->hang);
        return;
    }
    if (job->joined && job->catalog.run_count > 1)
        tc_line(page, TC_PLAIN, "The job's path and gains are those of the newest run.");
    if (tc_job_has_gains(job)) {
        tc_print_joined_overview(page, job->joined);
        return;
    }
    if (job->straggler)
        tc_paragraph(page, TC_PLAIN, "",
                     "The others wait for %s: they are %s longer in collectives. There:",
                     name_of(leader).text, tc_duration(job->peers_wait_ns).text);
    else
        tc_line(page, TC_PLAIN, "In %s, which ran for %s:", name_of(leader).text,
                tc_duration(leader->window_ns).text);
    tc_print_verdict(page, leader);
    tc_print_bar(page, leader);
    for (uint32_t i = 0; job->joined && i < job->joined->lateness.count; i++)
        tc_paragraph(page, TC_PLAIN, "", "Among those joined, %s. %s",
                     job->joined->lateness.at[i].title, job->joined->lateness.at[i].reason);
}

static void print_finding(struct tc_page page, const struct tc_job *job, size_t index,
                          const char *lead, bool advises, bool in_full)
{
    const struct tc_merged_finding *merged = &job->findings[index];
    const struct tc_finding *finding = merged->finding;
    bool has_gain = merged->fix_gain_ns.median != TC_UNKNOWN;
    struct tc_spread time = has_gain ? merged->fix_gain_ns : merged->blocked_ns;
    const struct tc_fix *fix = &merged->report->fixes.at[finding->fix];
    bool pays_in_few = has_gain && !fix->worth_fixing;
    char low[100] = "";

    if (has_gain && fix->gain_ns - fix->gain_low_ns > tc_report_net_ns(merged->report) / 200)
        snprintf(low, sizeof low, "; %s if peers and data loaders get no faster",
                 tc_duration(fix->gain_low_ns).text);

    tc_print_site(page, lead, finding, merged->count);
    const char *together = fix->count > 1 ? ", if fixed together with others" : "";
    if (merged->process_count == 1)
        tc_paragraph(page, TC_GREEN, "   ", "Only in %s: %s %s%s%s.", name_of(merged->report).text,
                     has_gain ? "gives back up to" : "blocked for", tc_duration(time.median).text,
                     together, low);
    else
        tc_paragraph(page, TC_GREEN, "   ", "In %" PRIu32 " of %zu: %s %s (%s; %s to %s)%s%s.",
                     merged->process_count, job->count,
                     has_gain ? "gives back up to" : "blocked for",
                     tc_duration(pays_in_few ? time.most : time.median).text,
                     pays_in_few ? "in the best case" : "median", tc_duration(time.least).text,
                     tc_duration(time.most).text, together, low);
    if (advises)
        tc_paragraph(page, TC_PLAIN, "   ", "%s %s", finding->remedy,
                     in_full ? finding->experiment : "");
}

static void print_host_site(struct tc_page page, const struct tc_job *job, size_t index,
                            const char *lead, bool advises)
{
    const struct tc_merged_host_site *merged = &job->host_sites.at[index];

    tc_print_host_site(page, lead, merged->site);
    if (merged->process_count == 1)
        tc_paragraph(page, TC_GREEN, "   ", "Only in %s: gives back up to %s.",
                     name_of(merged->report).text, tc_duration(merged->gain_ns.median).text);
    else
        tc_paragraph(
            page, TC_GREEN, "   ", "In %" PRIu32 " of %zu: gives back up to %s (median; %s to %s).",
            merged->process_count, job->count, tc_duration(merged->gain_ns.median).text,
            tc_duration(merged->gain_ns.least).text, tc_duration(merged->gain_ns.most).text);
    if (advises)
        tc_paragraph(page, TC_PLAIN, "   ", "%s", merged->site->advice);
}

/* Without a replay of the job, each process's own gains are all there is. Returns how many. */
static size_t print_own_gains(struct tc_page page, const struct tc_job *job, size_t most,
                              bool in_full, size_t *waits)
{
    size_t shown = 0;

    for (size_t sites = 0; shown < most; shown++) {
        const struct tc_merged_finding *wait =
            *waits < job->finding_count ? &job->findings[*waits] : NULL;
        const struct tc_merged_host_site *site =
            sites < job->host_sites.count ? &job->host_sites.at[sites] : NULL;
        bool has_wait = wait && (wait->worth_fixing || !tc_report_has_gains(wait->report));
        char lead[32];

        snprintf(lead, sizeof lead, "%zu. ", shown + 1);
        if (site && site->worth_fixing &&
            (!has_wait || site->gain_ns.median > wait->fix_gain_ns.median))
            print_host_site(page, job, sites++, lead, shown == 0 || in_full);
        else if (has_wait)
            print_finding(page, job, (*waits)++, lead, shown == 0 || in_full, in_full);
        else
            break;
    }
    return shown;
}

static void print_fixes(struct tc_page page, const struct tc_job *job, size_t most, bool in_full)
{
    const struct tc_report *leader = job->reports[tc_job_leader(job)];
    size_t waits = 0, shown = tc_job_has_gains(job)
                                  ? tc_print_job_fixes(page, job, most, in_full, &waits)
                                  : print_own_gains(page, job, most, in_full, &waits);
    bool has_stall = leader->stalls.count > 0 && leader->stalls.at[0].worth_fixing;
    bool has_region = leader->graph_region.worth_fixing &&
                      (in_full || shown < (tc_job_has_gains(job) ? 1 : most));
    bool has_accepted = false;

    if (tc_job_has_gains(job) && (has_stall || has_region))
        tc_line(page, TC_FAINT, "By %s's own replay, not the job's:", name_of(leader).text);
    if (has_stall)
        tc_print_stall(page, " * ", leader, &leader->stalls.at[0]);
    if (has_region)
        tc_print_region(page, " * ", leader);
    for (size_t i = 0; i < job->finding_count; i++)
        has_accepted |= job->findings[i].finding->accepted;
    if (waits > 0)
        tc_line(page, TC_FAINT,
                "Gains assume that the program can go on without waiting for the value.");
    else if (shown == 0 && job->finding_count == 0)
        tc_line(page, TC_PLAIN, "No waits were recorded in any process.");
    else if (shown == 0)
        tc_line(page, TC_PLAIN, "No wait is worth fixing in any process%s.",
                has_accepted ? ", apart from accepted findings" : "");
    if (shown == 0 && tc_job_has_gains(job))
        tc_paragraph(page, TC_PLAIN, "", "%s%s",
                     job->joined->lateness.count ? "" : "No rank is late. ",
                     tc_main_verdict(job->joined->report)->next_step);
}

static const struct tc_notice *notice_in(const struct tc_report *report, enum tc_notice_code code)
{
    for (uint32_t i = 0; i < report->notices.count; i++)
        if (report->notices.at[i].code == code)
            return &report->notices.at[i];
    return NULL;
}

/* Of each kind that affects the answer, the first process's. */
static void print_vital_notices(struct tc_page page, const struct tc_job *job)
{
    for (enum tc_notice_code code = 0; code < TC_NOTICE_COUNT; code++) {
        const struct tc_report *first = NULL;
        size_t count = 0;
        char others[48] = "";

        for (size_t i = 0; i < job->count && tc_notice_affects_answer(code); i++)
            if (notice_in(job->reports[i], code) && count++ == 0)
                first = job->reports[i];
        if (count > 1)
            snprintf(others, sizeof others, " and %zu more", count - 1);
        if (count == job->count)
            tc_paragraph(page, TC_YELLOW, "! ", "%s", notice_in(first, code)->text);
        else if (first)
            tc_paragraph(page, TC_YELLOW, "! ", "%s%s: %s", name_of(first).text, others,
                         notice_in(first, code)->text);
    }
    for (uint32_t i = 0; i < job->notices.count; i++) {
        const struct tc_notice *notice = &job->notices.at[i];

        if (notice->code != TC_NOTICE_JOB_HANGS && tc_notice_affects_answer(notice->code))
            tc_paragraph(page, TC_YELLOW, "! ", "%s", notice->text);
    }
}

static void print_other_notices(struct tc_page page, const struct tc_job *job)
{
    for (uint32_t i = 0; i < job->notices.count; i++)
        if (!tc_notice_affects_answer(job->notices.at[i].code))
            tc_paragraph(page, TC_FAINT, "", "%s", job->notices.at[i].text);
}

static void print_processes(struct tc_page page, const struct tc_job *job)
{
    tc_heading(page, "Processes");
    tc_line(page, TC_FAINT, "%-12s %9s %9s %11s %10s  %s", "", "window", "step", "collectives",
            "joint gain", "bound by");
    for (size_t i = 0; i < job->count; i++) {
        const struct tc_report *report = job->reports[i];
        const char *bound = tc_bound_name(tc_main_verdict(report)->bound);

        tc_line(page, TC_PLAIN, "%-12s %9s %9s %11s %10s  %s%s", name_of(report).text,
                tc_duration(report->window_ns).text,
                tc_duration(report->steps.count ? report->steps.step_ns : TC_UNKNOWN).text,
                tc_duration(report->communication_ns).text, tc_duration(report->joint_gain_ns).text,
                bound ? bound : "-", report->complete ? "" : ", incomplete");
    }
}

void tc_job_write_summary(const struct tc_job *job, FILE *out, struct tc_text_style style)
{
    struct tc_page page = {out, style.colour};

    if (!tc_job_has_own_report(job)) {
        tc_report_write_summary(job->reports[0], out, style);
        return;
    }
    /* They take the lines of one entry. */
    bool has_steps = tc_job_has_gains(job) && job->joined->report->steps.have_own_verdict;

    print_overview(page, job);
    if (!job->hang) {
        tc_end_line(page);
        print_fixes(page, job, SITES_IN_SUMMARY - has_steps, false);
        print_vital_notices(page, job);
    }
    if (style.full_report)
        tc_line(page, TC_PLAIN, "Full report: %s", style.full_report);
}

void tc_job_write_text(const struct tc_job *job, FILE *out, struct tc_text_style style)
{
    struct tc_page page = {out, style.colour};
    const struct tc_report *leader = job->reports[tc_job_leader(job)];

    if (tc_job_has_own_report(job)) {
        print_overview(page, job);
        print_vital_notices(page, job);
        if (!job->hang) {
            tc_heading(page, "What to fix");
            print_fixes(page, job, SITES_IN_REPORT, true);
        }
        if (job->joined)
            tc_print_joined_tables(page, job->joined);
        print_processes(page, job);
        tc_end_line(page);
        print_other_notices(page, job);
        tc_paragraph(page, TC_FAINT, "",
                     "The report of %s follows. The JSON report has every process's.",
                     name_of(leader).text);
        tc_end_line(page);
    }
    tc_report_write_text(leader, out, style);
}
