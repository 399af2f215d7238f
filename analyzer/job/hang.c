/* A collective that some ranks entered long before their recordings end, and that never ended. */
#include <inttypes.h>
#include <string.h>

#include "analyzer/job/joining.h"
#include "common/format.h"
#include "common/sort.h"

#define MOST_RANKS_TOLD 4

/* One rank on one communicator, or on one direction between two of its ranks. */
struct side {
    uint32_t channel, process;
    const struct tc_rank_call *last, *pending; /* the second is the first that has not ended */
};

struct search {
    struct tc_job *job;
    struct tc_pool *scratch;
    TC_ARRAY(struct side) sides;
};

struct suspect {
    const struct side *sides;
    uint32_t count;
    const struct tc_rank_call *call;
    int64_t waited_ns;
    bool lacks_ranks;
};

static void collect_sides(struct search *search, uint32_t process, struct tc_interner *channels)
{
    const struct tc_rank_summary *summary = search->job->summaries[process];
    struct tc_pool *pool = tc_pool_within(search->scratch);
    struct tc_map *numbers = tc_pool_map(pool);
    uint32_t first = search->sides.count;

    for (uint32_t i = 0; i < summary->calls.count; i++) {
        const struct tc_rank_call *call = &summary->calls.at[i];
        struct tc_channel channel = tc_channel_of(call);

        if (call->communicator == 0)
            continue;
        uint32_t number = tc_pool_intern(search->scratch, channels, &channel, sizeof channel);
        uint32_t index =
            first + tc_pool_number(pool, numbers, tc_pair(number, (uint32_t)call->rank));
        if (index == search->sides.count)
            TC_APPEND(search->scratch, search->sides, (struct side){number, .process = process});
        struct side *side = &search->sides.at[index];

        side->last = call;
        side->pending = call->op != TC_NONE ? NULL : side->pending ? side->pending : call;
    }
    tc_pool_release(search->scratch, pool);
}

/* Since its last call of any collective, if that is long enough for a hang; else 0. */
static int64_t time_stuck(const struct tc_job *job, uint32_t process)
{
    const struct tc_rank_summary *summary = job->summaries[process];
    const struct tc_report *report = job->reports[process];
    int64_t ns = report->window_ns - summary->calls.at[summary->calls.count - 1].time_ns;

    return ns >= TC_SHORTEST_HANG_NS &&
                   ns / TC_HANG_STEPS >= (report->steps.count ? report->steps.step_ns : 0)
               ? ns
               : 0;
}

static bool has_arrived(const struct side *side, const struct tc_rank_call *call)
{
    return call->sequence && side->last->sequence ? side->last->sequence >= call->sequence
                                                  : side->pending != NULL;
}

/* Of a side's calls that have not ended, the one with this sequence; else the first. */
static const struct tc_rank_call *pending_call(const struct side *side, uint64_t sequence)
{
    struct tc_channel channel = tc_channel_of(side->last);

    for (const struct tc_rank_call *call = side->pending; call && call <= side->last; call++) {
        struct tc_channel its = tc_channel_of(call);

        if (call->sequence == sequence && call->rank == side->last->rank &&
            memcmp(&its, &channel, sizeof its) == 0)
            return call;
    }
    return side->pending;
}

/* Hosts run ahead, and device records come late: the first that not all have called is the one. */
static struct suspect examine(const struct tc_job *job, const struct side *sides, uint32_t count)
{
    struct suspect suspect = {sides, .count = count};
    uint64_t called_by_all = UINT64_MAX;
    uint32_t arrived = 0;
    bool is_cut_off = false;

    for (uint32_t i = 0; i < count; i++)
        called_by_all = TC_MIN(called_by_all, sides[i].last->sequence);
    for (uint32_t i = 0; i < count; i++) {
        const struct tc_report *report = job->reports[sides[i].process];

        if (!sides[i].pending || !time_stuck(job, sides[i].process))
            continue;
        const struct tc_rank_call *call = pending_call(&sides[i], called_by_all + 1);
        if (!suspect.call || call->sequence > suspect.call->sequence)
            suspect.call = call;
        suspect.waited_ns = TC_MAX(suspect.waited_ns, report->window_ns - call->time_ns);
        is_cut_off |= !report->complete && report->evidence != TC_EVIDENCE_HOST_ONLY;
    }
    for (uint32_t i = 0; suspect.call && i < count; i++)
        arrived += has_arrived(&sides[i], suspect.call);
    if (suspect.call)
        suspect.lacks_ranks =
            arrived < count ||
            (int64_t)count < (suspect.call->way == TC_WAY_ALL ? suspect.call->rank_count : 2);
    /* With none known to be behind, it may only be the device's records that end early. */
    if (arrived == count && !is_cut_off)
        suspect.call = NULL;
    return suspect;
}

static const char *call_text(struct tc_pool *pool, const struct tc_rank_call *call)
{
    const char *name = call->way == TC_WAY_ALL    ? tc_collective_kind_name(call->kind)
                       : call->way == TC_WAY_SEND ? "send"
                                                  : "receive";

    return call->bytes < 0
               ? name
               : tc_pool_format(pool, "%s of %s bytes", name, tc_count(call->bytes).text);
}

static struct tc_hung_rank describe(const struct search *search, const struct suspect *suspect,
                                    struct side side)
{
    const struct tc_job *job = search->job;
    const struct tc_rank_summary *summary = job->summaries[side.process];
    const struct tc_report *report = job->reports[side.process];
    bool is_numbered = job->count > 1 && report->run.rank != TC_UNKNOWN;
    int64_t place = side.last && side.last->rank >= 0 ? side.last->rank : (int64_t)side.process;
    struct tc_hung_rank rank = {is_numbered ? report->run.rank : place,
                                side.process,
                                side.last && has_arrived(&side, suspect->call),
                                "in no collective",
                                {0}};

    if (!summary)
        return rank;
    rank.place = summary->last_place;
    rank.where = summary->last_doing ? summary->last_doing : rank.where;
    const struct tc_rank_call *own =
        rank.has_arrived ? pending_call(&side, suspect->call->sequence) : NULL;
    if (own && !tc_calls_agree(own, suspect->call)) {
        rank.has_arrived = false;
        rank.where = tc_pool_format(job->pool, "calling %s instead, and is %s",
                                    call_text(search->scratch, own), rank.where);
    }
    for (uint32_t i = 0; !rank.has_arrived && !own && job->count > 1 && i < search->sides.count;
         i++) {
        const struct side *other = &search->sides.at[i];

        if (other->process == side.process && other->pending &&
            other->channel != suspect->sides->channel) {
            rank.where = tc_pool_format(job->pool, "waiting for other ranks (%s), %s",
                                        call_text(search->scratch, other->pending), rank.where);
            break;
        }
    }
    return rank;
}

/* A member that has made no call on the channel is known by the communicator's other channels. */
static bool is_silent_member(const struct search *search, const struct suspect *suspect,
                             uint32_t process)
{
    const struct tc_rank_call *call = suspect->call;

    for (uint32_t i = 0; i < suspect->count; i++)
        if (suspect->sides[i].process == process)
            return false;
    for (uint32_t i = 0; i < search->sides.count; i++) {
        const struct side *side = &search->sides.at[i];

        if (side->process == process && side->last->communicator == call->communicator &&
            (call->way == TC_WAY_ALL || side->last->rank == call->peer))
            return true;
    }
    int64_t own = search->job->reports[process]->run.rank;
    return own != TC_UNKNOWN && call->rank_count >= (int64_t)search->job->count &&
           (call->way == TC_WAY_ALL || own == call->peer);
}

static int by_number(const void *a, const void *b, void *context)
{
    (void)context;
    return TC_ORDER(((const struct tc_hung_rank *)a)->number,
                    ((const struct tc_hung_rank *)b)->number);
}

static const char *names_of(const struct search *search, const struct tc_hang *hang,
                            bool arrived_only)
{
    TC_ARRAY(int64_t) numbers = {0};

    for (uint32_t i = 0; i < hang->rank_count; i++)
        if (hang->ranks[i].has_arrived || !arrived_only)
            TC_APPEND(search->scratch, numbers, hang->ranks[i].number);
    return tc_name_ranks(search->job->pool, numbers.at, numbers.count);
}

static const char *tell(const struct search *search, const struct suspect *suspect,
                        const struct tc_hang *hang)
{
    struct tc_pool *pool = search->scratch;
    int64_t members = suspect->call->way == TC_WAY_ALL ? suspect->call->rank_count : 2, missing = 0;
    const char *text = tc_pool_format(
        pool, "The job hangs in %s%s: %s waited in it for %s.", call_text(pool, suspect->call),
        hang->sequence == TC_UNKNOWN
            ? ""
            : tc_pool_format(pool, " (call %s on its communicator)", tc_count(hang->sequence).text),
        names_of(search, hang, true), tc_duration(hang->waited_ns).text);

    for (uint32_t i = 0; i < hang->rank_count; i++)
        if (!hang->ranks[i].has_arrived && missing++ < MOST_RANKS_TOLD)
            text = tc_pool_format(pool, "%s Rank %" PRId64 " has not arrived: it is %s.", text,
                                  hang->ranks[i].number, hang->ranks[i].where);
    if (missing > MOST_RANKS_TOLD)
        text =
            tc_pool_format(pool, "%s Nor have %" PRId64 " more.", text, missing - MOST_RANKS_TOLD);
    if (members > hang->rank_count)
        text = tc_pool_format(pool,
                              "%s Of %" PRId64 " of its %" PRId64 " members there is no recording.",
                              text, members - hang->rank_count, members);
    else if (missing == 0)
        text = tc_pool_format(
            pool, "%s All have called it, so look at the network and at the work queued before it.",
            text);
    return tc_pool_text(search->job->pool, text);
}

static void report_hang(const struct search *search, const struct suspect *suspect)
{
    struct tc_job *job = search->job;
    struct tc_hang *hang = job->hang = TC_NEW(job->pool, struct tc_hang, 1);

    *hang = (struct tc_hang){
        tc_collective_kind_name(suspect->call->kind),
        .sequence =
            suspect->call->sequence ? (int64_t)(suspect->call->sequence & INT64_MAX) : TC_UNKNOWN,
        suspect->waited_ns, TC_NEW(job->pool, struct tc_hung_rank, suspect->count + job->count)};
    for (uint32_t i = 0; i < suspect->count; i++)
        hang->ranks[hang->rank_count++] = describe(search, suspect, suspect->sides[i]);
    for (uint32_t i = 0; suspect->lacks_ranks && i < job->count; i++)
        if (job->catalog.facts[i].age == 0 && is_silent_member(search, suspect, i))
            hang->ranks[hang->rank_count++] =
                describe(search, suspect, (struct side){.process = i});
    tc_sort(hang->ranks, hang->rank_count, sizeof *hang->ranks, by_number, NULL);
    hang->communicator = names_of(search, hang, false);
    hang->text = tell(search, suspect, hang);
    tc_job_notice(job, TC_NOTICE_JOB_HANGS, 1, hang->text);
}

static int by_channel(const void *left, const void *right, void *context)
{
    const struct side *a = left, *b = right;

    (void)context;
    return a->channel != b->channel ? TC_ORDER(a->channel, b->channel)
                                    : TC_ORDER(a->process, b->process);
}

void tc_find_hang(struct tc_job *job, struct tc_pool *scratch)
{
    struct search search = {job, .scratch = scratch};
    struct tc_interner *channels = tc_pool_interner(scratch);
    struct suspect worst = {0};

    for (uint32_t i = 0; i < job->count; i++)
        if (job->summaries[i] && job->catalog.facts[i].age == 0)
            collect_sides(&search, i, channels);
    const struct side *sides = search.sides.at;
    tc_sort(search.sides.at, search.sides.count, sizeof *sides, by_channel, NULL);
    for (uint32_t first = 0, end = 0; first < search.sides.count; first = end) {
        while (end < search.sides.count && sides[end].channel == sides[first].channel)
            end++;
        struct suspect suspect = examine(job, sides + first, end - first);

        /* The others hang because of the one that began to first. */
        if (suspect.call &&
            (!worst.call || suspect.lacks_ranks > worst.lacks_ranks ||
             (suspect.lacks_ranks == worst.lacks_ranks && suspect.waited_ns > worst.waited_ns)))
            worst = suspect;
    }
    if (worst.call)
        report_hang(&search, &worst);
}
