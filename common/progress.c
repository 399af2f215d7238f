#include "common/progress.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define SECOND_NS INT64_C(1000000000)
#define SILENCE_NS (2 * SECOND_NS)
#define COUNT_EVERY_NS (10 * SECOND_NS)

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

bool tc_progress_is_due(const struct tc_progress *progress)
{
    return now() >= progress->speaks_from_ns;
}

void tc_progress_stage(const char *stage, void *progress)
{
    if (tc_progress_is_due(progress))
        dprintf(STDERR_FILENO, "tracecp: %s...\n", stage);
}

struct tc_countdown tc_countdown_start(void)
{
    return (struct tc_countdown){.started_ns = now(), now() + SILENCE_NS};
}

bool tc_count_down(struct tc_countdown *countdown, uint64_t done, uint64_t all)
{
    int64_t time = now();

    if (time < countdown->next_ns || done == 0 || done >= all)
        return false;
    double seconds =
        (double)(time - countdown->started_ns) * (double)(all - done) / (double)done / SECOND_NS +
        0.5;

    snprintf(countdown->text, sizeof countdown->text, "%d%%, about %.0f %s left",
             (int)((double)done * 100 / (double)all), seconds < 120 ? seconds : seconds / 60,
             seconds < 120 ? "s" : "min");
    countdown->next_ns = time + COUNT_EVERY_NS;
    return true;
}
