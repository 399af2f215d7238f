/* The model, with a sampler that looks at it about once a millisecond, and Python stacks. */
#ifndef TRACECP_TESTS_SAMPLED_H
#define TRACECP_TESTS_SAMPLED_H

#include "tests/unit/model.h"

#define TORCH "/venv/site-packages/torch/"

/* From "FILE:LINE:FUNCTION", outermost first and separated by spaces. */
uint32_t stack_named(struct model *run, const char *frames);
void sampled_start(struct model *run);
/* Spends time at a stack. */
void spend(struct model *run, const char *frames, enum tc_activity activity, int64_t us);
/* Likewise on another thread, from a time that has passed until now. */
void was_at(struct model *run, int64_t thread, const char *frames, enum tc_activity activity,
            int64_t from_ns);
/* `frames` may be NULL, for a launch whose stack was not taken. */
void launch_at(struct model *run, const char *frames, const char *kernel, int64_t us);

const struct tc_host_site *host_site_at(const struct tc_report *report, uint32_t line,
                                        enum tc_activity activity);
const struct tc_launch_site *launch_site_at(const struct tc_report *report, uint32_t line);

#define assert_near(value, expected, tolerance) \
    assert_in_range((value) + (tolerance), expected, (expected) + 2 * (tolerance))

#endif
