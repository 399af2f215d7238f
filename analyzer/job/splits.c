/* A communicator that was split off tells each member only its key. Their order gives the ranks. */
#include <string.h>

#include "analyzer/job/joining.h"
#include "common/sort.h"

struct member {
    uint64_t communicator;
    int32_t key;
    uint32_t process;
};

static bool has_only_a_key(const struct tc_rank_call *call)
{
    return call->rank >= 0 && call->rank_count < 0;
}

/* Processes are in the order of their ranks, which decides among equal keys. */
static int in_order(const void *left, const void *right, void *members)
{
    const struct tc_interned *all = members;
    struct member a, b;

    memcpy(&a, all[*(const uint32_t *)left].bytes, sizeof a);
    memcpy(&b, all[*(const uint32_t *)right].bytes, sizeof b);
    if (a.communicator != b.communicator)
        return TC_ORDER(a.communicator, b.communicator);
    return a.key != b.key ? TC_ORDER(a.key, b.key) : TC_ORDER(a.process, b.process);
}

/* Numbers the members; and with `ranks`, by those numbers, gives the calls theirs. */
static void visit_calls(const struct tc_job *job, struct tc_interner *members, const int32_t *ranks,
                        struct tc_pool *pool)
{
    for (uint32_t i = 0; i < job->count; i++) {
        struct tc_rank_summary *summary = job->summaries[i];

        if (!summary || job->catalog.facts[i].age > 0 ||
            job->reports[i]->source != TC_SOURCE_TRACECP)
            continue;
        for (uint32_t k = 0; k < summary->calls.count; k++) {
            struct tc_rank_call *call = &summary->calls.at[k];
            struct member member = {call->communicator, call->rank, i};

            if (!has_only_a_key(call))
                continue;
            uint32_t number = tc_pool_intern(pool, members, &member, sizeof member);

            if (ranks)
                call->rank = ranks[number];
        }
    }
}

void tc_rank_split_members(const struct tc_job *job, struct tc_pool *scratch)
{
    struct tc_pool *pool = tc_pool_within(scratch);
    struct tc_interner *members = tc_pool_interner(pool);

    visit_calls(job, members, NULL, pool);
    const struct tc_interned *all = members->items.at;
    uint32_t count = members->items.count, *order = TC_NEW(pool, uint32_t, count);
    int32_t *ranks = TC_NEW(pool, int32_t, count);

    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    tc_sort(order, count, sizeof *order, in_order, (void *)all);
    for (uint32_t i = 1; i < count; i++)
        if (memcmp(all[order[i]].bytes, all[order[i - 1]].bytes, sizeof(uint64_t)) == 0)
            ranks[order[i]] = ranks[order[i - 1]] + 1;
    visit_calls(job, members, ranks, pool);
    tc_pool_release(scratch, pool);
}
