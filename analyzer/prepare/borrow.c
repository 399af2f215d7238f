/*
 * Frameworks work on threads of their own while the user's thread waits: PyTorch for the backward
 * pass, JAX for everything. Such a stack has no user's line, so it continues the waiting thread's.
 */
#include "analyzer/location/frames.h"
#include "analyzer/prepare/prepare.h"

#define MOST_LENDERS 8
#define DEEPEST 256

struct lender {
    const struct tc_sample *first, *end;
};

struct borrower {
    struct tc_trace *trace;
    struct tc_frames *frames;
    struct tc_pool *pool;
    struct lender lenders[MOST_LENDERS];
    uint32_t lender_count;
    struct tc_map *grafts;
    uint32_t *latest; /* by thread: the stack that it borrowed last */
};

static bool is_users(const struct borrower *borrower, uint32_t stack)
{
    return tc_stack_facts(borrower->frames, stack)->user != TC_NONE;
}

/* The main thread, and those that the user makes CUDA calls on. */
static void find_lenders(struct borrower *borrower)
{
    const struct tc_trace *trace = borrower->trace;
    bool *lends = TC_NEW(borrower->pool, bool, trace->threads.count);

    for (uint32_t i = 0; i < trace->threads.count; i++)
        lends[i] = trace->threads.at[i].id == trace->run.pid;
    for (uint32_t i = 0; i < trace->calls.count; i++)
        if (is_users(borrower, trace->calls.at[i].stack))
            lends[trace->calls.at[i].thread] = true;
    for (uint32_t i = 0, end = 0; i < trace->samples.count; i = end) {
        uint32_t thread = trace->samples.at[i].thread;

        while (end < trace->samples.count && trace->samples.at[end].thread == thread)
            end++;
        if (lends[thread] && borrower->lender_count < MOST_LENDERS)
            borrower->lenders[borrower->lender_count++] =
                (struct lender){&trace->samples.at[i], &trace->samples.at[end]};
    }
}

static const struct tc_sample *first_ending_from(struct lender lender, int64_t time)
{
    while (lender.first < lender.end) {
        const struct tc_sample *middle = lender.first + (lender.end - lender.first) / 2;

        if (middle->end_ns < time)
            lender.first = middle + 1;
        else
            lender.end = middle;
    }
    return lender.first;
}

/* Spans do not say whether a thread is blocked, but PyTorch's wait for its backward pass does. */
static bool is_waiting(const struct borrower *borrower, const struct tc_sample *sample)
{
    const struct tc_stack_facts *facts = tc_stack_facts(borrower->frames, sample->stack);

    return facts->user != TC_NONE &&
           (sample->activity == TC_ACTIVITY_LOCK || sample->activity == TC_ACTIVITY_COMPILING ||
            facts->signs.phase == TC_PHASE_BACKWARD);
}

/* That of the thread which began to wait most recently, as it is the one that asked for this. */
static uint32_t waiting_stack(const struct borrower *borrower, uint32_t thread, int64_t from,
                              int64_t to)
{
    int64_t reach = borrower->trace->sample_period_ns;
    const struct tc_sample *best = NULL;

    for (uint32_t i = 0; i < borrower->lender_count; i++) {
        struct lender lender = borrower->lenders[i];

        if (lender.first->thread == thread)
            continue;
        for (const struct tc_sample *sample = first_ending_from(lender, from - reach);
             sample < lender.end && sample->start_ns <= to + reach; sample++)
            if (is_waiting(borrower, sample) &&
                (!best || (sample->start_ns > best->start_ns && sample->start_ns <= to)))
                best = sample;
    }
    return best ? best->stack : TC_NONE;
}

static uint32_t graft(struct borrower *borrower, uint32_t stack, uint32_t onto)
{
    struct tc_trace *trace = borrower->trace;
    uint64_t key = tc_pair(stack, onto);
    uint32_t frames[DEEPEST], depth = 0, known = tc_map_get(borrower->grafts, key);

    if (known != TC_NONE)
        return known;
    for (; stack != TC_NONE && depth < DEEPEST; stack = trace->stacks.at[stack].caller)
        frames[depth++] = trace->stacks.at[stack].frame;
    while (depth > 0 && onto != TC_NONE)
        onto = tc_trace_stack(trace, frames[--depth], onto);
    if (onto == TC_NONE)
        tc_pool_fail(borrower->pool);
    tc_pool_put(borrower->pool, borrower->grafts, key, onto);
    return onto;
}

static void borrow(struct borrower *borrower, uint32_t *stack, uint32_t thread, int64_t from,
                   int64_t to)
{
    uint32_t lent = waiting_stack(borrower, thread, from, to);

    /* A backward pass can be shorter than the time between two samples. */
    if (lent == TC_NONE &&
        tc_stack_facts(borrower->frames, *stack)->signs.phase == TC_PHASE_BACKWARD)
        lent = borrower->latest[thread];
    if (lent == TC_NONE)
        return;
    if (tc_stack_facts(borrower->frames, lent)->signs.phase == TC_PHASE_BACKWARD)
        borrower->latest[thread] = lent;
    *stack = graft(borrower, *stack, lent);
}

void tc_borrow_stacks(const struct tc_draft *draft, struct tc_frames *frames)
{
    struct tc_trace *trace = draft->trace;
    struct tc_pool *pool = tc_pool_within(draft->pool);
    struct borrower borrower = {trace, frames, pool, .grafts = tc_pool_map(pool),
                                .latest = tc_pool_indexes(pool, trace->threads.count)};

    find_lenders(&borrower);
    for (uint32_t i = 0; borrower.lender_count > 0 && i < trace->calls.count; i++) {
        struct tc_call *call = &trace->calls.at[i];

        if (call->stack != TC_NONE && !is_users(&borrower, call->stack))
            borrow(&borrower, &call->stack, call->thread, call->start_ns, call->end_ns);
    }
    for (uint32_t i = 0; borrower.lender_count > 0 && i < trace->samples.count; i++) {
        struct tc_sample *sample = &trace->samples.at[i];
        bool is_hole = sample->stack == TC_NONE && sample->count == 0;

        if (!is_hole && !tc_activity_is_blocked(sample->activity) &&
            !is_users(&borrower, sample->stack))
            borrow(&borrower, &sample->stack, sample->thread, sample->start_ns, sample->end_ns);
    }
    tc_pool_release(draft->pool, pool);
    tc_study_new_stacks(frames);
}
