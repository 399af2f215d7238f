/* Adds up the findings of a run's parts, and what sets of them gain. */
#include "analyzer/findings/findings.h"

/* Sets that differ by sites worth less than this part of the run gain the same. */
#define NEGLIGIBLE_PART 1000

struct tc_place tc_copy_place(struct tc_pool *pool, struct tc_place place)
{
    place.function = tc_pool_text(pool, place.function);
    place.file = tc_pool_text(pool, place.file);
    place.module = tc_pool_text(pool, place.module);
    place.source = tc_pool_text(pool, place.source);
    return place;
}

/* With all that describes it, and nothing counted. */
static struct tc_finding empty_copy(struct tc_pool *pool, const struct tc_finding *from)
{
    struct tc_finding to = *from;

    to.site = tc_pool_text(pool, from->site);
    to.api = tc_pool_text(pool, from->api);
    to.operation = tc_pool_text(pool, from->operation);
    to.range = tc_pool_text(pool, from->range);
    to.place = tc_copy_place(pool, from->place);
    to.library = tc_copy_place(pool, from->library);
    to.stack = TC_NEW(pool, struct tc_place, from->stack_depth);
    for (uint32_t i = 0; i < from->stack_depth; i++)
        to.stack[i] = tc_copy_place(pool, from->stack[i]);
    to.author = from->author ? to.stack + (from->author - from->stack) : NULL;
    to.entry = from->entry ? to.stack + (from->entry - from->stack) : NULL;
    to.count = to.idle_count = to.final_count = to.step_count = to.blocked_ns = 0;
    to.gain_ns = to.gain_low_ns = to.potential_ns = to.enclosing_ns = TC_UNKNOWN;
    return to;
}

static void add_if_known(int64_t *to, int64_t from)
{
    if (from != TC_UNKNOWN)
        *to = (*to == TC_UNKNOWN ? 0 : *to) + from;
}

static void add_finding(struct tc_finding *to, const struct tc_finding *from, int64_t shift_ns)
{
    if (from->count > 0 && (to->count == 0 || from->worst_end_ns - from->worst_start_ns >
                                                  to->worst_end_ns - to->worst_start_ns)) {
        to->worst_start_ns = from->worst_start_ns + shift_ns;
        to->worst_end_ns = from->worst_end_ns + shift_ns;
    }
    to->count += from->count;
    to->idle_count += from->idle_count;
    to->final_count += from->final_count;
    to->step_count += from->step_count;
    to->blocked_ns += from->blocked_ns;
    to->unfinished |= from->unfinished;
    add_if_known(&to->enclosing_ns, from->enclosing_ns);
    add_if_known(&to->gain_ns, from->gain_ns);
    add_if_known(&to->gain_low_ns, from->gain_low_ns);
    add_if_known(&to->potential_ns, from->potential_ns);
}

/* What earlier parts gained is lost where this one waits for a peer or a loader. */
static void limit_low_ends(struct tc_tally *sum, const struct tc_tally *part,
                           const uint32_t *numbers, struct tc_pool *scratch)
{
    struct tc_report *report = sum->report;
    int64_t *limits = TC_NEW(scratch, int64_t, report->findings.count);

    for (uint32_t i = 0; i < report->findings.count; i++)
        limits[i] = part->no_gain.most_low_ns;
    for (uint32_t i = 0; i < part->report->findings.count; i++)
        if (numbers[i] != TC_NONE && part->report->findings.at[i].gain_ns != TC_UNKNOWN)
            limits[numbers[i]] = part->of_sites.at[i].most_low_ns;
    for (uint32_t i = 0; i < report->findings.count; i++)
        report->findings.at[i].gain_low_ns = TC_MIN(report->findings.at[i].gain_low_ns, limits[i]);
    for (uint32_t i = 0; i < part->set_gains.count; i++)
        sum->set_gains.at[i].low_ns =
            TC_MIN(sum->set_gains.at[i].low_ns, part->set_gains.at[i].most_low_ns);
    report->joint_gain_low_ns = TC_MIN(report->joint_gain_low_ns, part->joint_most_low_ns);
}

void tc_add_findings(struct tc_tally *sum, const struct tc_tally *part, int64_t shift_ns)
{
    struct tc_report *report = sum->report;
    struct tc_pool *scratch = tc_pool_within(sum->pool);
    uint32_t *numbers = tc_pool_indexes(scratch, part->report->findings.count);

    for (uint32_t i = 0; i < part->report->findings.count; i++) {
        const struct tc_finding *from = &part->report->findings.at[i];
        /* A wait that the margin's edge cuts through can look like one of another site. */
        if (from->count == 0 &&
            tc_interned(sum->keys.sites, from->site, strlen(from->site)) == TC_NONE)
            continue;
        uint32_t number = numbers[i] = tc_number_text(sum->pool, sum->keys.sites, from->site);

        if (number == report->findings.count) {
            TC_APPEND(report->pool, report->findings, empty_copy(report->pool, from));
            TC_APPEND(sum->pool, sum->of_sites, (struct tc_site_tally){0});
        }
        add_finding(&report->findings.at[number], from, shift_ns);
        sum->of_sites.at[number].steps_gain_ns += part->of_sites.at[i].steps_gain_ns;
        sum->of_sites.at[number].unreplayed_ns +=
            from->gain_ns == TC_UNKNOWN ? from->blocked_ns : 0;
    }
    tc_add_shares(sum->pool, &sum->awaited, sum->keys.awaited, part->awaited, numbers);
    for (uint32_t i = 0; i < part->set_gains.count; i++) {
        if (i == sum->set_gains.count)
            TC_APPEND(sum->pool, sum->set_gains, (struct tc_set_gain){0});
        sum->set_gains.at[i].ns += part->set_gains.at[i].ns;
        sum->set_gains.at[i].low_ns += part->set_gains.at[i].low_ns;
        sum->set_gains.at[i].steps_ns += part->set_gains.at[i].steps_ns;
    }
    report->joint_gain_ns = tc_add_known(report->joint_gain_ns, part->report->joint_gain_ns);
    report->joint_gain_low_ns =
        tc_add_known(report->joint_gain_low_ns, part->report->joint_gain_low_ns);
    sum->joint_steps_gain_ns += part->joint_steps_gain_ns;
    limit_low_ends(sum, part, numbers, scratch);
    tc_pool_release(sum->pool, scratch);
}

/* Parts start from slightly different leads, so a sum can be a little outside what is possible. */
static void bound_gain(int64_t *gain_ns, int64_t *low_ns, int64_t most_ns)
{
    *gain_ns = TC_MAX(TC_MIN(*gain_ns, most_ns), 0);
    *low_ns = TC_MAX(TC_MIN(*low_ns, *gain_ns), 0);
}

void tc_settle_gains(struct tc_tally *sum)
{
    struct tc_report *report = sum->report;

    if (report->floor_ns != TC_UNKNOWN)
        report->floor_ns = TC_MAX(TC_MIN(report->floor_ns, report->window_ns), 0);
    if (!tc_report_has_gains(report))
        return;
    bound_gain(&report->joint_gain_ns, &report->joint_gain_low_ns, report->window_ns);
    for (uint32_t i = 0; i < sum->set_gains.count; i++)
        bound_gain(&sum->set_gains.at[i].ns, &sum->set_gains.at[i].low_ns, report->joint_gain_ns);
    for (uint32_t i = 0; i < report->findings.count; i++) {
        struct tc_finding *finding = &report->findings.at[i];

        if (finding->gain_ns == TC_UNKNOWN ||
            sum->of_sites.at[i].unreplayed_ns > finding->blocked_ns / 2) {
            finding->gain_ns = finding->gain_low_ns = finding->potential_ns = TC_UNKNOWN;
        } else {
            bound_gain(&finding->gain_ns, &finding->gain_low_ns, report->joint_gain_ns);
            finding->potential_ns = TC_MAX(TC_MIN(finding->potential_ns, report->joint_gain_ns), 0);
        }
    }
}

static int64_t worth_of(const struct tc_finding *finding)
{
    return finding->gain_ns == TC_UNKNOWN ? finding->blocked_ns
                                          : TC_MAX(finding->gain_ns, finding->potential_ns);
}

/* What the sites are worth that are in the set or have the leader, but not both. */
static int64_t distance(const struct tc_tally *sum, const struct tc_site_set *set,
                        const uint32_t *leaders, uint32_t leader)
{
    const struct tc_finding *findings = sum->report->findings.at;
    int64_t total = 0;

    for (uint32_t i = 0; i < sum->report->findings.count; i++)
        total += leaders[i] == leader ? worth_of(&findings[i]) : 0;
    for (uint32_t i = 0; i < set->sites.count; i++) {
        uint32_t site = tc_interned(sum->keys.sites, set->sites.at[i], strlen(set->sites.at[i]));

        if (site != TC_NONE)
            total +=
                leaders[site] == leader ? -worth_of(&findings[site]) : worth_of(&findings[site]);
    }
    return total;
}

struct tc_set_gain tc_gain_from_parts(const struct tc_tally *sum, const uint32_t *leaders,
                                      uint32_t leader)
{
    struct tc_questions *questions = sum->questions;
    const struct tc_report *report = sum->report;
    int64_t least_ns = report->window_ns / NEGLIGIBLE_PART + 1, guess_ns = 0;
    uint32_t nearest = TC_NONE;
    struct tc_site_set set = {0};

    for (uint32_t i = 0; i < questions->sets.count; i++) {
        int64_t distance_ns = distance(sum, &questions->sets.at[i], leaders, leader);
        if (distance_ns < least_ns) {
            least_ns = distance_ns;
            nearest = i;
        }
    }
    if (nearest < sum->set_gains.count)
        return sum->set_gains.at[nearest];
    for (uint32_t i = 0; i < report->findings.count; i++) {
        if (leaders[i] != leader)
            continue;
        guess_ns = TC_MAX(guess_ns, report->findings.at[i].potential_ns);
        if (nearest == TC_NONE)
            TC_APPEND(questions->pool, set.sites,
                      tc_pool_text(questions->pool, report->findings.at[i].site));
    }
    if (nearest == TC_NONE)
        TC_APPEND(questions->pool, questions->sets, set);
    return (struct tc_set_gain){guess_ns, guess_ns, .steps_ns = guess_ns};
}
