/* Finds the repeating step in a prepared trace. */
#ifndef TRACECP_STEPS_H
#define TRACECP_STEPS_H

#include "analyzer/prepare/prepared.h"

enum tc_marker_kind {
    TC_MARKER_NONE,
    TC_MARKER_RANGE,
    TC_MARKER_OPERATION, /* its whole name */
    TC_MARKER_PATTERN    /* the user's, of kernels and lines */
};

/* Where a run's steps lie. A part is told, since it sees only some of them. All zero is none. */
struct tc_step_frame {
    struct tc_interval marks;        /* from the first to the last */
    struct tc_interval settled;      /* in the loop, and past all that is done once */
    struct tc_interval steady_marks; /* after the warm-up */
    struct tc_interval steady;       /* the same steps, by when their work was done */
};

static inline bool tc_has_steps(const struct tc_step_frame *frame)
{
    return frame->marks.end_ns > frame->marks.start_ns;
}

/* With no marks, no step was found. */
struct tc_step_marks {
    TC_ARRAY(int64_t) times; /* the host's, at which each step starts */
    const char *marker;
    enum tc_marker_kind kind;
    /*
     * By mark: when the device had done all that was submitted before it. That is when the step
     * before it ends, as the host alone may be many steps ahead.
     */
    int64_t *done_ns;
    /* By thread, or NULL: it runs the same loop apart, so its work is in steps of its own. */
    bool *has_own_steps;
    struct tc_step_frame frame;
};

/* A range adds a last mark, its own end. With another marker the last step has no end. */
static inline bool tc_steps_are_inferred(const struct tc_step_marks *marks)
{
    return marks->kind != TC_MARKER_RANGE;
}

static inline bool tc_op_has_own_steps(const struct tc_prepared *prepared,
                                       const struct tc_step_marks *marks, uint32_t op)
{
    uint32_t place = prepared->op_places[op];

    return place > 0 && marks->has_own_steps &&
           marks->has_own_steps[prepared->trace->calls.at[place - 1].thread];
}

/* By the user's pattern if there is one; else by ranges; else by the kernels. */
struct tc_step_marks tc_find_steps(const struct tc_prepared *prepared, const char *pattern,
                                   struct tc_pool *pool);
/* By the marker that was found in another part, and in its frame, on the input's clock, if any. */
struct tc_step_marks tc_mark_steps_as(const struct tc_step_marks *found,
                                      const struct tc_prepared *prepared, const char *pattern,
                                      struct tc_pool *pool);

/* Only those two call these. */
const char *tc_infer_step_marker(const struct tc_prepared *prepared, struct tc_pool *pool);
/* By an operation's name, the one device on which it can mark steps: others run the same loop. */
uint32_t *tc_lowest_devices(const struct tc_trace *trace, struct tc_pool *pool);
void tc_time_marks(const struct tc_prepared *prepared, struct tc_step_marks *marks,
                   struct tc_pool *pool);

/* From the marks and their times alone. */
struct tc_step_frame tc_frame_steps(const struct tc_step_marks *marks, struct tc_pool *pool);

/* A name without its digits, so that "step 1" and "step 2" are one. */
const char *tc_without_numbers(struct tc_pool *pool, const char *name);

#endif
