#include "preload/calls/polling.h"

#include "preload/recorder/file.h"

/* The analysis needs this many records of a query to recognize a polling loop. */
enum {
    MISSES_KEPT = 2
};

static bool is_repeat(struct tc_polling *polling, uint64_t handle, uint32_t stack)
{
    for (uint32_t i = 0; i < polling->count; i++) {
        struct tc_question *question = &polling->questions[i];
        if (question->handle != handle || question->stack != stack)
            continue;
        if (question->misses == MISSES_KEPT)
            return true;
        question->misses++;
        return false;
    }
    if (polling->count == TC_MOST_QUESTIONS)
        polling->count--;
    polling->questions[polling->count++] = (struct tc_question){handle, stack, 1};
    return false;
}

struct tc_call_record *tc_polling_begin(struct tc_thread_state *thread, uint64_t handle,
                                        uint32_t stack)
{
    struct tc_polling *polling = &thread->polling;
    if (!polling->end || polling->end != thread->own.next)
        polling->count = 0;
    polling->end = NULL;
    polling->is_repeat = is_repeat(polling, handle, stack);
    struct tc_call_record *record = polling->is_repeat ? polling->spare : NULL;
    if (!record)
        return NULL;
    /* The file may be read at any moment, so first mark the reused record as not returned. */
    TC_STORE(record->end_ns, 0);
    TC_STORE(record->flags, 0);
    record->correlation = 0;
    record->event = 0;
    record->stream = 0;
    TC_ADD(tc_file_header()->folded_queries, 1);
    return record;
}

void tc_polling_missed(struct tc_thread_state *thread, struct tc_call_record *record)
{
    struct tc_polling *polling = &thread->polling;
    bool is_last = &thread->own.next[-1].call == record;
    polling->spare = polling->is_repeat && is_last ? record : NULL;
    polling->end = thread->own.next;
}
