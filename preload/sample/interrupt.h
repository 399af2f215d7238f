/*
 * The native stack of a thread that is running. perf_event_open() has the kernel copy it after the
 * thread's next few microseconds on a core, with no signal and no effect on its system calls.
 */
#ifndef TRACECP_PRELOAD_SAMPLE_INTERRUPT_H
#define TRACECP_PRELOAD_SAMPLE_INTERRUPT_H

#include "preload/stack/stack.h"

struct tc_interrupter {
    struct perf_event_mmap_page *ring; /* NULL until it is first used */
    int file;
    bool has_failed, is_asked;
    uint64_t counted_ns;       /* on a core, while asked */
    uint64_t unanswered_at_ns; /* that count, when it was last asked twice for one */
    uint64_t delay_ns;         /* without privilege */
};

struct tc_interruption {
    int64_t time_ns;
    bool was_in_kernel;
    bool has_stack; /* not if it was in the kernel, and only a privileged user may look there */
};

/* Asks for one. False if there will be none. */
bool tc_interrupt(struct tc_interrupter *interrupter, uint32_t thread);

/* False if none has come. Fills in the stack's native part. */
bool tc_take_interruption(struct tc_interrupter *interrupter, struct tc_interruption *interruption,
                          struct tc_raw_stack *stack);

void tc_close_interrupter(const struct tc_interrupter *interrupter);

/* Whether it can look only at threads that are outside the kernel. */
bool tc_interrupter_lacks_privilege(void);

/* Why the latest could not be opened, as an errno; 0 if all could. */
int tc_interrupter_fault(void);

#endif
