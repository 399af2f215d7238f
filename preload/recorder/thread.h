/* What the tracer keeps for each thread: the chunks it appends to, and the calls it is in. */
#ifndef TRACECP_PRELOAD_RECORDER_THREAD_H
#define TRACECP_PRELOAD_RECORDER_THREAD_H

#include "preload/recorder/pending_work.h"
#include "preload/system/system.h"
#include "tracecp/recording.h"

struct tc_log {
    union tc_record *next, *end;
    struct tc_chunk *chunk;
    uint32_t thread;
};

struct tc_row;

struct tc_open_call {
    struct tc_call_record *record; /* in the file if the call is outermost; else `nested` */
    struct tc_call_record nested;
    const struct tc_row *row;
    const uint64_t *new_handle;
    uint32_t *correlation_copy; /* where to store the id as soon as it is known; or NULL */
    bool by_wrapper;
};

enum {
    TC_DEEPEST_CALL = 8,
    TC_MOST_QUESTIONS = 64
};

/* The thread's current run of queries that found the work not ready; see calls/polling.h. */
struct tc_polling {
    union tc_record *end;         /* of their records, in `own` */
    struct tc_call_record *spare; /* the last record, if the next repeat may overwrite it */
    bool is_repeat;               /* of the query in progress */
    uint32_t count;
    struct tc_question {
        uint64_t handle;
        uint32_t stack, misses;
    } questions[TC_MOST_QUESTIONS];
};

struct tc_thread_state {
    struct tc_log own;  /* calls and ranges */
    struct tc_log side; /* all else, which may be written while `own` is being written */
    uint32_t depth;
    struct tc_open_call calls[TC_DEEPEST_CALL];
    struct tc_chunk *chunk_of_open_call; /* left behind by `own`, but still to be written to */
    struct tc_pending_work pending;
    struct tc_polling polling;
};

extern TC_THREAD_LOCAL struct tc_thread_state *tc_this_thread;

/* Set while the tracer's own code runs: a replaced malloc or a signal handler may call CUDA. */
extern TC_THREAD_LOCAL bool tc_in_tracer;

/* Turns a recorded thread's (uint32_t)pthread_self() into its system id. Other numbers stay. */
uint32_t tc_thread_of_pthread(uint32_t id);

struct tc_thread_state *tc_thread_create(void);
union tc_record *tc_log_extend(struct tc_thread_state *thread, struct tc_log *log);

/* NULL if memory is short. */
static inline struct tc_thread_state *tc_thread(void)
{
    return TC_LIKELY(tc_this_thread) ? tc_this_thread : tc_thread_create();
}

/* A zeroed record, or NULL. It must be given its type, last, with TC_STORE. */
static inline union tc_record *tc_log_next(struct tc_thread_state *thread, struct tc_log *log)
{
    return TC_LIKELY(log->next != log->end) ? log->next++ : tc_log_extend(thread, log);
}

/* These copy a whole record, and return false if it was lost. */
bool tc_append_own(const union tc_record *record);
bool tc_append_side(const union tc_record *record);

void tc_record_span(enum tc_recorded_span kind, const char *name, int64_t start_ns, int64_t end_ns);

#endif
