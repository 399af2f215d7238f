/* What the graph had to guess, and the notices of a run's parts as one list. */
#include "analyzer/findings/findings.h"
#include "common/format.h"

#define MOST_NOTICES 256

void tc_tell_of_guesses(const struct tc_tally *tally)
{
    const struct tc_guesses *guesses = &tally->guesses;
    struct tc_report *report = tally->report;

    tc_report_notice(report, TC_NOTICE_INFERRED_EVENT_WAITS,
                     guesses->event_waits > 0 && report->counts.streams > 1,
                     "The trace does not say which stream waited for which event: those "
                     "dependencies are inferred from the times.");
    if (report->evidence != TC_EVIDENCE_HOST_ONLY) {
        tc_report_tally(report, TC_NOTICE_SYNC_STREAM_GUESSED, guesses->last_streams,
                        "Syncs whose stream the trace does not give, inferred to be the one that "
                        "their thread used last");
        tc_report_tally(report, TC_NOTICE_SYNC_STREAM_MATCHED, guesses->matched_streams,
                        "Syncs whose stream the trace does not give, inferred from the work that "
                        "ended as they returned");
        tc_report_tally(report, TC_NOTICE_EARLY_SYNCS, guesses->early_syncs,
                        "Syncs that return before their work ends, by the device's clock; the "
                        "dependency was kept");
        tc_report_notice(report, TC_NOTICE_UNEXPLAINED_SYNCS,
                         guesses->unexplained_ns > report->window_ns / TC_UNEXPLAINED_SYNCS_PART,
                         tc_pool_format(report->pool,
                                        "Syncs took %s with no recorded work to wait for: that "
                                        "time counts as CUDA calls, and in no gain.",
                                        tc_duration(guesses->unexplained_ns).text));
    }
    tc_report_notice(
        report, TC_NOTICE_EARLIER_WORK,
        guesses->unrecorded_ns > report->window_ns / TC_UNEXPLAINED_SYNCS_PART,
        tc_pool_format(report->pool,
                       "For %s the GPU held up a launch with nothing recorded running: probably "
                       "work from before the trace. It counts as the GPU's.",
                       tc_duration(guesses->unrecorded_ns).text));
    tc_report_notice(
        report, TC_NOTICE_OUTSIDE_SIGNALS,
        guesses->signals_ns > report->window_ns / TC_UNEXPLAINED_SYNCS_PART,
        tc_pool_format(report->pool,
                       "Waits for values in memory, semaphores or shared events took %s. The trace "
                       "does not show what ended them, so they count as communication.",
                       tc_duration(guesses->signals_ns).text));
    tc_report_tally(report, TC_NOTICE_INFERRED_HAND_OFFS, guesses->hand_offs,
                    "Hand-offs between threads, inferred from their taking turns");
    tc_report_tally(
        report, TC_NOTICE_INFERRED_PACING, guesses->paced_calls,
        "Calls by threads that launch nothing, inferred to keep pace with one that does");
}

static void add_guesses(struct tc_guesses *to, const struct tc_guesses *from)
{
    to->event_waits += from->event_waits;
    to->last_streams += from->last_streams;
    to->matched_streams += from->matched_streams;
    to->early_syncs += from->early_syncs;
    to->unexplained_ns += from->unexplained_ns;
    to->unrecorded_ns += from->unrecorded_ns;
    to->signals_ns += from->signals_ns;
    to->hand_offs += from->hand_offs;
    to->paced_calls += from->paced_calls;
}

/* A repair's count follows a colon. */
static const char *with_count(struct tc_pool *pool, const struct tc_notice *worded, int64_t count)
{
    const char *old = tc_pool_format(pool, ": %s.", tc_count(worded->count).text);
    const char *at = strstr(worded->text, old);

    return at ? tc_pool_format(pool, "%.*s: %s.%s", (int)(at - worded->text), worded->text,
                               tc_count(count).text, at + strlen(old))
              : worded->text;
}

/* What the input says is said in every part, and counts once. Repairs add up. */
static void add_notice(struct tc_tally *sum, struct tc_notice notice, bool is_of_input)
{
    struct tc_report *report = sum->report;
    int length = (int)strcspn(notice.text, is_of_input ? "" : "(0123456789");
    char key[512];

    if (is_of_input && report->notices.count >= MOST_NOTICES)
        length = 0;
    snprintf(key, sizeof key, "%d %d %.*s", notice.code, is_of_input, length, notice.text);
    uint32_t number = tc_number_text(sum->pool, sum->keys.notices, key);
    if (number == report->notices.count) {
        notice.text = tc_pool_text(report->pool, notice.text);
        TC_APPEND(report->pool, report->notices, notice);
        TC_APPEND(sum->pool, sum->worded, notice);
    } else if (!is_of_input) {
        report->notices.at[number].count += notice.count;
        if (notice.count > sum->worded.at[number].count)
            sum->worded.at[number] = (struct tc_notice){notice.code, notice.count,
                                                        tc_pool_text(report->pool, notice.text)};
    }
}

void tc_add_notices(struct tc_tally *sum, const struct tc_tally *part)
{
    add_guesses(&sum->guesses, &part->guesses);
    for (uint32_t i = 0; i < part->report->notices.count; i++)

        add_notice(sum, part->report->notices.at[i], i < part->input_notices);
    for (uint32_t i = 0; i < part->unfinished.count; i++) {
        struct tc_notice notice = part->unfinished.at[i];

        notice.text = tc_pool_text(sum->report->pool, notice.text);
        TC_APPEND(sum->pool, sum->unfinished, notice);
    }
}

void tc_word_notices(struct tc_tally *sum)
{
    struct tc_report *report = sum->report;
    bool is_much = tc_is_much(&sum->loss, report->window_ns);

    for (uint32_t i = 0; i < sum->worded.count; i++)
        report->notices.at[i].text =
            with_count(report->pool, &sum->worded.at[i], report->notices.at[i].count);
    tc_report_notice(report, is_much ? TC_NOTICE_MUCH_WORK_LOST : TC_NOTICE_SOME_WORK_LOST,
                     sum->loss.lost_calls,
                     tc_describe_loss(&sum->loss, report->source, is_much, report->pool));
}
