/* The threads that are sampled: the main one, and each that calls CUDA. */
#ifndef TRACECP_PRELOAD_SAMPLE_WATCHED_H
#define TRACECP_PRELOAD_SAMPLE_WATCHED_H

#include "preload/recorder/thread.h"

#define TC_MOST_WATCHED 128

struct tc_watched {
    uint32_t thread;
    uintptr_t handle; /* its pthread_t */
    /* These are the thread's, and go with it: read them through the kernel. */
    const bool *in_tracer;
    struct tc_thread_state *const *state;
};

extern TC_THREAD_LOCAL bool tc_is_watched;
void tc_begin_watching(void);

static inline void tc_watch_this_thread(void)
{
    if (!TC_LIKELY(tc_is_watched))
        tc_begin_watching();
}

/* For the sampler. NULL if the place is vacant or its thread has left; else it stays until
 * released. */
const struct tc_watched *tc_hold_watched(size_t place);
void tc_release_watched(size_t place);

/* Whether a thread has found no place since this was last asked. It tries again at its next call.
 */
bool tc_watched_has_overflowed(void);

#endif
