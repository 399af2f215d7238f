/* The diff for a terminal. */
#include <stdlib.h>
#include <string.h>

#include "cli/diff/diff.h"
#include "common/sort.h"
#include "tracecp/report_parts.h"

#define MOST_WAITS_OF_A_SECTION 10
#define MOST_HOST_SITES_OF_A_SECTION 3
#define INDENT "  "

static void print_side(struct tc_page page, const char *lead, const struct tc_side *side)
{
    size_t length = strlen(side->path), room = 68;
    const char *tail = side->path + (length > room ? length - room + 3 : 0);
    char processes[48] = "";

    while (tail > side->path && (*tail & 0xc0) == 0x80)
        tail++;
    if (side->job.count > 1)
        snprintf(processes, sizeof processes, ", %zu processes%s", side->job.count,
                 tc_job_has_gains(&side->job) ? ", joined" : "");
    tc_paragraph(page, TC_FAINT, lead, "%s%s (%s%s)", tail > side->path ? "..." : "", tail,
                 tc_cut(tc_evidence_label(tc_job_weakest_evidence(&side->job)), 40).text,
                 processes);
}

/* A time over the run of BEFORE, as the comparison has it. */
static int64_t shown_ns(const struct tc_diff *diff, int64_t ns)
{
    return diff->by_step ? ns / diff->before.steps : ns;
}

static int64_t whole_ns(const struct tc_diff *diff)
{
    return diff->by_step ? diff->before.mean_step_ns : diff->before.run_ns;
}

static void print_outcome(struct tc_page page, const struct tc_diff *diff)
{
    const char *what = diff->by_step ? "a step" : "the run";
    int64_t gain = shown_ns(diff, diff->achieved_ns), was = whole_ns(diff);
    int64_t median_gain = diff->is_mixed ? diff->before.step_ns - diff->after.step_ns : 0;

    if (!diff->is_comparable)
        tc_paragraph(page, TC_YELLOW, "", "tracecp diff: NOT COMPARABLE: %s took %s, now %s.", what,
                     tc_duration(was).text, tc_duration(was - gain).text);
    else if (diff->is_mixed)
        tc_paragraph(
            page, TC_YELLOW, "",
            "tracecp diff: MIXED: the median step takes %s (%s) %s, but %s takes %s (%s) %s.",
            tc_duration(llabs(median_gain)).text,
            tc_percent(llabs(median_gain), diff->before.step_ns).text,
            median_gain > 0 ? "less" : "more", diff->by_step ? "the mean step" : "the run",
            tc_duration(llabs(gain)).text, tc_percent(llabs(gain), was).text,
            gain > 0 ? "less" : "more");
    else if (diff->is_within_noise && llabs(diff->achieved_ns) > tc_diff_notable_ns(diff))
        tc_paragraph(page, TC_BOLD, "",
                     "tracecp diff: within the noise: %s took %s, now %s, and the spread of the "
                     "steps could explain %s either way. Record more steps to tell.",
                     what, tc_duration(was).text, tc_duration(was - gain).text,
                     tc_duration(shown_ns(diff, diff->noise_ns)).text);
    else if (diff->outcome == TC_SAME)
        tc_paragraph(page, TC_BOLD, "",
                     "tracecp diff: no faster and no slower: %s took %s, now %s.", what,
                     tc_duration(was).text, tc_duration(was - gain).text);
    else
        tc_paragraph(page, diff->outcome == TC_FASTER ? TC_GREEN : TC_RED, "",
                     "tracecp diff: %s: %s takes %s (%s) %s.",
                     diff->outcome == TC_FASTER ? "FASTER" : "SLOWER", what,
                     tc_duration(llabs(gain)).text, tc_percent(llabs(gain), was).text,
                     gain > 0 ? "less" : "more");
}

static void print_row(struct tc_page page, const char *label, int64_t before, int64_t after,
                      struct tc_number (*format)(int64_t))
{
    bool is_known = before != TC_UNKNOWN && after != TC_UNKNOWN;

    if (before == TC_UNKNOWN && after == TC_UNKNOWN)
        return;
    tc_put(page, TC_PLAIN, "%-26s %11s %13s", label, format(before).text, format(after).text);
    if (is_known && before != after) {
        char change[48];
        snprintf(change, sizeof change, "%s%s", after > before ? "+" : "",
                 format(after - before).text);
        tc_put(page, TC_PLAIN, " %11s", change);
        if (before > 0)
            tc_put(page, TC_PLAIN, "  (%s%s)", after > before ? "+" : "",
                   tc_percent(after - before, before).text);
    }
    tc_end_line(page);
}

static void print_table(struct tc_page page, const struct tc_diff *diff)
{
    const struct tc_side *before = &diff->before, *after = &diff->after;

    tc_end_line(page);
    tc_line(page, TC_FAINT, "%-26s %11s %13s %11s", "", "before", "after", "change");
    print_row(page, "run time, start-up aside", before->run_ns, after->run_ns, tc_duration);
    print_row(page, "steps", before->steps ? before->steps : TC_UNKNOWN,
              after->steps ? after->steps : TC_UNKNOWN, tc_count);
    print_row(page, "time per step, median", before->step_ns, after->step_ns, tc_duration);
    print_row(page, "time per step, mean", before->mean_step_ns, after->mean_step_ns, tc_duration);
    print_row(page, "  if the host cost nothing", before->step_floor_ns, after->step_floor_ns,
              tc_duration);
    if (tc_step_spread_ns(before) > 0 || tc_step_spread_ns(after) > 0)
        print_row(page, "spread of the steps", tc_step_spread_ns(before), tc_step_spread_ns(after),
                  tc_duration);
    print_row(page, "syncs, final waits aside", before->waits, after->waits, tc_count);
    print_row(page, "gain left", before->joint_gain_ns, after->joint_gain_ns, tc_duration);
    if (tc_bound_name(before->bound) && tc_bound_name(after->bound))
        tc_line(page, TC_PLAIN, "%-24s %13s %13s", "bound by", tc_bound_name(before->bound),
                tc_bound_name(after->bound));
}

static bool any_wait_moved(const struct tc_diff *diff)
{
    for (uint32_t i = 0; i < diff->changes.count; i++)
        if (diff->changes.at[i].moved_to &&
            diff->changes.at[i].moved_to->after->merged->worth_fixing)
            return true;
    return false;
}

static bool any_host_site_grew(const struct tc_diff *diff)
{
    for (uint32_t i = 0; i < diff->host_changes.count; i++)
        if (diff->host_changes.at[i].fate == TC_COSTLIER ||
            diff->host_changes.at[i].fate == TC_NEW_SITE)
            return true;
    return false;
}

static void explain_difference(struct tc_page page, const struct tc_diff *diff)
{
    int64_t margin = TC_MAX(diff->predicted_ns / 4, tc_diff_notable_ns(diff));
    bool is_more = diff->achieved_ns > diff->predicted_ns + margin;

    if (diff->is_mixed)
        tc_paragraph(page, TC_PLAIN, "",
                     "A few steps, or the time outside the steps, outweigh the usual step. Repeat "
                     "both runs to see whether that holds.");
    else if (diff->outcome == TC_SLOWER)
        tc_paragraph(page, TC_RED, "",
                     "The gain is negative: with fewer waits the program got slower. Repeat both "
                     "runs, and if that holds, look at what replaced the waits, or keep them.");
    else if (diff->is_within_noise && diff->noise_ns > margin)
        tc_paragraph(page, TC_PLAIN, "", "The steps vary too much to test the prediction.");
    else if (is_more && !diff->predicts_host_time && diff->batched_ns > diff->predicted_ns)
        tc_paragraph(page, TC_PLAIN, "",
                     "A prediction removes only the waiting. The operations around these waits "
                     "took %s, and batching saves that too.",
                     tc_duration(shown_ns(diff, diff->batched_ns)).text);
    else if (is_more)
        tc_paragraph(page, TC_PLAIN, "",
                     "A prediction removes only %s, so the rest has another cause.",
                     diff->predicts_host_time || diff->predicts_lateness ? "that" : "the waiting");
    else if (any_wait_moved(diff) && diff->achieved_ns < diff->before.joint_gain_ns / 2)
        tc_paragraph(page, TC_YELLOW, "", "The wait has only moved: see where, below.");
    else if (any_host_site_grew(diff) &&
             diff->achieved_ns < diff->predicted_low_ns - diff->predicted_low_ns / 10)
        tc_paragraph(page, TC_PLAIN, "",
                     "New or slower host code takes some of it back: see below.");
}

static const char *subject_of_prediction(const struct tc_diff *diff)
{
    if (diff->predicts_lateness)
        return "the lateness that is gone";
    if (!diff->predicts_host_time)
        return "the waits that were taken out";
    return diff->predicts_waits ? "the waits and the host time that were taken out"
                                : "the host time that was taken out";
}

static void print_prediction(struct tc_page page, const struct tc_diff *diff)
{
    const char *unit = diff->by_step ? " a step" : "";
    int64_t achieved = shown_ns(diff, diff->achieved_ns);

    tc_end_line(page);
    if (diff->predicted_ns == TC_UNKNOWN) {
        tc_paragraph(page, TC_PLAIN, "", "%s, so no gain was predicted%s.",
                     diff->before.joint_gain_ns == TC_UNKNOWN ? "BEFORE has no device activity"
                                                              : "No wait was taken out",
                     diff->is_comparable && diff->outcome == TC_FASTER &&
                             diff->before.joint_gain_ns != TC_UNKNOWN
                         ? ": the time was saved in another way"
                         : "");
        return;
    }
    tc_paragraph(page, TC_PLAIN, "Predicted gain  ", "%s%s, for %s",
                 tc_gain_text(shown_ns(diff, diff->predicted_ns),
                              shown_ns(diff, diff->predicted_low_ns), whole_ns(diff))
                     .text,
                 unit, subject_of_prediction(diff));
    tc_paragraph(page, TC_PLAIN, "Achieved gain   ", "%s (%s)%s", tc_duration(achieved).text,
                 tc_percent(achieved, whole_ns(diff)).text, unit);
    if (diff->is_comparable)
        explain_difference(page, diff);
}

/* "40 times", "once a step", "once in 10 steps". */
static struct tc_name frequency(const struct tc_side *side, const struct tc_site *site)
{
    int64_t steps = side->steps * (int64_t)side->job.count, count = site->merged->count;
    int64_t tenths = steps > 0 ? (count * 10 + steps / 2) / steps : 0;
    struct tc_name text = {"once"};

    if (steps > 0 && site->finding->step_count == 0)
        snprintf(text.text, sizeof text.text, "outside the steps");
    else if (count > 1 && steps == 0)
        snprintf(text.text, sizeof text.text, "%s times", tc_count(count).text);
    else if (tenths == 10 || (side->steps >= 5 && llabs(count - steps) <= (int64_t)side->job.count))
        snprintf(text.text, sizeof text.text, "once a step");
    else if (count > 1 && count * 2 <= steps)
        snprintf(text.text, sizeof text.text, "once in %s steps",
                 tc_count((steps + count / 2) / count).text);
    else if (count > 1)
        snprintf(text.text, sizeof text.text, "%s times a step",
                 tc_decimal((double)tenths / 10).text);
    return text;
}

/* To follow "which". */
static struct tc_name cost(const struct tc_side *side, const struct tc_site *site)
{
    const struct tc_merged_finding *merged = site->merged;
    const struct tc_fix *fix = &merged->report->fixes.at[site->finding->fix];
    bool is_jobs = tc_job_has_gains(&side->job);
    int64_t gain_ns = is_jobs ? merged->job_fix_gain.run_ns : merged->fix_gain_ns.most;
    struct tc_name text;

    if (fix->gain_ns == TC_UNKNOWN || gain_ns == TC_UNKNOWN || site->finding->accepted)
        snprintf(text.text, sizeof text.text, "blocks for %s",
                 tc_duration(merged->blocked_ns.median).text);
    else if (gain_ns == 0)
        snprintf(text.text, sizeof text.text, "costs nothing");
    else
        snprintf(text.text, sizeof text.text, "costs %s%.160s%s",
                 merged->worth_fixing ? "" : "little: ",
                 (is_jobs ? tc_job_gain_text(&side->job, merged->job_fix_gain)
                          : tc_fix_gain_text(merged->report, fix))
                     .text,
                 fix->count > 1 ? ", with others" : "");
    return text;
}

static void print_host_state(struct tc_page page, const char *lead, const struct tc_side *side,
                             const struct tc_site *site)
{
    const struct tc_merged_host_site *host = site->host;
    struct tc_name gain = tc_host_site_gain_text(&side->job, site);
    char among[96] = "";

    if (side->job.count > 1)
        snprintf(among, sizeof among, ", in %s of %zu processes",
                 tc_count(host->process_count).text, side->job.count);
    tc_paragraph(page, TC_PLAIN, lead, "takes %s%s%s%s%s",
                 host->total_ns.least < host->total_ns.most ? "up to " : "",
                 tc_duration(host->total_ns.most).text, among,
                 !*gain.text          ? ""
                 : host->worth_fixing ? "; costs "
                                      : "; costs little: ",
                 gain.text);
}

static void print_state(struct tc_page page, const char *lead, const struct tc_side *side,
                        const struct tc_site *site, const struct tc_change *change)
{
    bool adds_to_count = side->steps > 0 || (change->before && change->after);

    if (site->host)
        print_host_state(page, lead, side, site);
    else if (site->waits == 0)
        tc_paragraph(page, TC_PLAIN, lead, "only a final wait, which costs nothing");
    else
        tc_paragraph(page, TC_PLAIN, lead, "%s%s%s",
                     adds_to_count ? frequency(side, site).text : "", adds_to_count ? "; " : "",
                     cost(side, site).text);
}

static void print_change(struct tc_page page, const struct tc_diff *diff, const char *lead,
                         const struct tc_change *change)
{
    const struct tc_site *site = tc_latest_site(change);

    if (site->host)
        tc_print_host_site(page, lead, site->host->site);
    else
        tc_print_site(page, lead, site->finding, site->merged->count);
    if (change->before && change->after) {
        struct tc_name was_at = tc_where(change->before->finding, 36);
        if (strcmp(was_at.text, tc_where(site->finding, 36).text) != 0)
            tc_paragraph(page, TC_FAINT, INDENT "was at  ", "%s", was_at.text);
    }
    if (change->before && change->fate != TC_UNCHANGED)
        print_state(page, INDENT "before  ", &diff->before, change->before, change);
    if (change->after)
        print_state(page, INDENT "after   ", &diff->after, change->after, change);
    if (change->moved_to) {
        const struct tc_site *heir = change->moved_to->after;
        tc_paragraph(page, heir->merged->worth_fixing ? TC_YELLOW : TC_PLAIN, INDENT,
                     "The wait moved to %s, %s, which %s.", tc_where(heir->finding, 36).text,
                     tc_what(heir->finding).text, cost(&diff->after, heir).text);
    }
}

static bool is_listed(const struct tc_change *change)
{
    const struct tc_site *site = tc_latest_site(change);

    return !site->finding->accepted &&
           (change->fate != TC_UNCHANGED ||
            (site->host ? site->host->worth_fixing : site->merged->worth_fixing));
}

struct section {
    const char *title, *lead;
    enum tc_fate first, last;
    bool has_begun;
};

static void begin_section(struct tc_page page, struct section *section)
{
    if (!section->has_begun)
        tc_heading(page, section->title);
    section->has_begun = true;
}

/* Returns how many of the section's are not worth showing. */
static uint32_t print_sites(struct tc_page page, const struct tc_diff *diff, tc_changes changes,
                            struct section *section, int64_t most)
{
    uint32_t unlisted = 0;
    int64_t listed = 0;

    for (const struct tc_change *change = changes.at; change < changes.at + changes.count;
         change++) {
        if (change->fate < section->first || change->fate > section->last)
            continue;
        unlisted += !is_listed(change);
        if (is_listed(change) && listed++ < most) {
            begin_section(page, section);
            print_change(page, diff, section->lead, change);
        }
    }
    if (listed > most)
        tc_line(page, TC_PLAIN, "%s%s more, with --format json", section->lead,
                tc_count(listed - most).text);
    return unlisted;
}

static void print_lateness(struct tc_page page, const struct tc_diff *diff, struct section *section)
{
    for (uint32_t i = 0; i < diff->late_changes.count; i++) {
        const struct tc_late_change *change = &diff->late_changes.at[i];
        const struct tc_lateness *latest = change->after ? change->after : change->before;

        if (section->last != (!change->after   ? TC_GONE
                              : change->before ? TC_UNCHANGED
                                               : TC_NEW_SITE))
            continue;
        begin_section(page, section);
        tc_paragraph(page, TC_BOLD, section->lead, "%s", latest->title);
        tc_paragraph(page, TC_PLAIN, INDENT, "%s", latest->reason);
        if (change->before)
            tc_paragraph(page, TC_PLAIN, INDENT "before  ", "costs %s",
                         tc_job_gain_text(&diff->before.job, change->before->gain).text);
        if (change->after)
            tc_paragraph(page, TC_PLAIN, INDENT "after   ", "costs %s",
                         tc_job_gain_text(&diff->after.job, change->after->gain).text);
    }
}

static void print_changes(struct tc_page page, const struct tc_diff *diff)
{
    struct section sections[] = {
        {"Gone", "- ", TC_GONE, .last = TC_GONE},
        {"Changed for the better", "~ ", TC_FINAL_ONLY, .last = TC_CHEAPER},
        {"Changed for the worse", "~ ", TC_MORE, .last = TC_COSTLIER},
        {"New", "+ ", TC_NEW_SITE, .last = TC_NEW_SITE},
        {"Unchanged, and still worth fixing", "= ", TC_UNCHANGED, .last = TC_UNCHANGED}};
    uint32_t unlisted = 0;

    for (struct section *section = sections; section < sections + TC_LENGTH(sections); section++) {
        print_lateness(page, diff, section);
        unlisted += print_sites(page, diff, diff->changes, section, MOST_WAITS_OF_A_SECTION);
        unlisted +=
            print_sites(page, diff, diff->host_changes, section, MOST_HOST_SITES_OF_A_SECTION);
    }
    if (unlisted > 0) {
        tc_end_line(page);
        tc_line(page, TC_FAINT, "Not shown: %s %s accepted, or unchanged and not worth fixing.",
                tc_count(unlisted).text, tc_plural(unlisted, "site that is", "sites that are"));
    }
}

void tc_diff_write_text(const struct tc_diff *diff, FILE *out, bool colour)
{
    struct tc_page page = {out, colour};

    print_outcome(page, diff);
    print_side(page, "BEFORE  ", &diff->before);
    print_side(page, "AFTER   ", &diff->after);
    for (uint32_t i = 0; i < diff->warnings.count; i++)
        tc_paragraph(page, TC_YELLOW, "! ", "%s", diff->warnings.at[i]);
    print_table(page, diff);
    print_prediction(page, diff);
    print_changes(page, diff);
}
