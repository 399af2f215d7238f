#include "common/progress.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define SECOND_NS INT64_C(1000000000)
#define SILENCE_NS (2 * SECOND_NS)

static int64_t now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * SECOND_NS + time.tv_nsec;
}

struct tc_progress tc_progress_start(bool expect_long)
{
    return (struct tc_progress){now() + (expect_long ? 0 : SILENCE_NS)};
}

void tc_progress_stage(const char *stage, void *progress)
{
    if (now() >= ((const struct tc_progress *)progress)->speaks_from_ns)
        dprintf(STDERR_FILENO, "tracecp: %s...\n", stage);
}
