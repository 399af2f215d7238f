/* A long run: how it is cut, what all its parts must agree on, and passes over them. */
#ifndef TRACECP_PARTS_PLAN_H
#define TRACECP_PARTS_PLAN_H

#include "analyzer/findings/tally.h"
#include "analyzer/parts/events.h"

/* A launch queue's worth of events, even where each launch comes with a dozen operators. */
#define TC_MARGIN_BEFORE UINT64_C(16384)
#define TC_MARGIN_AFTER UINT64_C(8192)

struct tc_plan {
    const struct tc_events *events;
    const struct tc_options *options;
    struct tc_pool *pool;
    struct tc_error *error;
    uint64_t part_events, look_events;
    uint32_t threads;

    struct tc_interval window;
    uint64_t first, end; /* the window, by the number of events before each end */
    struct tc_part told; /* to every part, beside its place */
    struct tc_step_marks steps;
    uint64_t step_events; /* about, in one; 0 if there are none */
};

/* One part, while it is worked on. All that hangs from it goes with its pool. */
struct tc_work {
    const struct tc_plan *plan;
    struct tc_pool pool;
    struct tc_trace *trace;
    struct tc_prepared *prepared;
    void *result;
};

/* The stages of a pass, any of which may be NULL. A pool that is not the part's has to be given
 * the part's `on_failure` before it is used. */
struct tc_pass {
    void (*hand_over)(struct tc_work *work, void *context); /* in the order of the parts */
    void (*work)(struct tc_work *work, void *context);      /* side by side */
    void (*collect)(struct tc_work *work, void *context);   /* in order again */
    void *context;
    const char *doing; /* for the progress; NULL shows none */
    bool is_one_part;  /* however long */
};

/* The time from one count of events to another. At the window's ends it is open. */
struct tc_interval tc_time_between(const struct tc_plan *plan, uint64_t first, uint64_t end);
/* Reads and prepares each part of that time, and gives it to the stages. False on error. */
bool tc_run_pass(const struct tc_plan *plan, struct tc_interval time, struct tc_pass pass);

/* Chooses the window, and learns from a few parts what the others must be told. */
bool tc_take_first_look(struct tc_plan *plan);

const struct tc_graph *tc_build_part(struct tc_work *work);

/* What earlier parts have used, so that a later one does not take it for a first use. */
struct tc_history {
    struct tc_pool pool;
    struct tc_interner *names;
    TC_ARRAY(uint8_t) uses;
    bool has_work;
};

/* Tells the part, and then learns from it. */
void tc_hand_over(struct tc_history *history, struct tc_work *work);

#endif
