/* Turns the looks at one thread into its samples. */
#ifndef TRACECP_PRELOAD_SAMPLE_SUBJECT_H
#define TRACECP_PRELOAD_SAMPLE_SUBJECT_H

#include "preload/sample/episode.h"
#include "preload/sample/interrupt.h"
#include "preload/sample/look.h"
#include "preload/sample/queueing.h"

struct tc_subject {
    struct tc_target target;
    struct tc_look latest;
    struct tc_queueing queueing;
    struct tc_interrupter interrupter;
    struct tc_episode episode;

    /* A look at a runnable thread is held until the next tells what came of it. */
    struct {
        struct tc_episode looks;
        struct tc_look first;
        bool is_native; /* it was outside the interpreter, so it may be reading or writing */
        bool wants_interruption;
        struct tc_task_work work;
    } held;
};

/* What the looks at all threads have in common, and what they add up to. */
struct tc_round {
    int64_t period_ns;
    int64_t sampler_ns; /* on a core, since the round before */
    uint64_t looks, torn;
    uint64_t without_stack;    /* running, and an interruption was refused */
    uint64_t hidden_in_kernel; /* running outside Python, where only a privileged user may look */
    uint64_t without_cause;    /* blocked, in a system call that could not be seen */
};

void tc_subject_open(struct tc_subject *subject, const struct tc_watched *who);

void tc_subject_sample(struct tc_subject *subject, struct tc_round *round);

/* Writes what is left. */
void tc_subject_close(struct tc_subject *subject);

#endif
