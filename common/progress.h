/* Tells stderr what long work is at. Short work prints nothing. */
#ifndef TRACECP_COMMON_PROGRESS_H
#define TRACECP_COMMON_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

struct tc_progress {
    int64_t speaks_from_ns;
};

/* `expect_long` speaks from the first stage, since one stage alone could pass the delay. */
struct tc_progress tc_progress_start(bool expect_long);
bool tc_progress_is_due(const struct tc_progress *progress);
/* Fits tc_options.progress; the context is a struct tc_progress. Safe from several threads. */
void tc_progress_stage(const char *stage, void *progress);

/* For work that is known to be such a share done. */
struct tc_countdown {
    int64_t started_ns, next_ns;
    char text[64]; /* "25%, about 40 s left" */
};

struct tc_countdown tc_countdown_start(void);
/* True when it is time to say it: after two seconds, and then every ten. */
bool tc_count_down(struct tc_countdown *countdown, uint64_t done, uint64_t all);

#endif
