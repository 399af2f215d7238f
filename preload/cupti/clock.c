#include "preload/cupti/clock.h"

#include <stdlib.h>

#include "common/array.h"
#include "preload/system/system.h"

enum {
    REMEMBERED = 4096,
    READINGS = 5,
    /* A smaller change may be the error of reading, and would only make times jitter. */
    SMALLEST_CHANGE_NS = 500
};

/* Between two of CUPTI's times, its clock was this far ahead of ours. */
static struct period {
    int64_t first, last, offset;
} periods[REMEMBERED];
static uint64_t period_count;

struct reading {
    int64_t cupti_time, offset, error;
};

static struct reading best_reading(const struct tc_cupti_functions *cupti)
{
    struct reading best = {.error = INT64_MAX};
    for (int i = 0; i < READINGS; i++) {
        uint64_t theirs = 0;
        int64_t before = tc_now();
        int result = cupti->GetTimestamp(&theirs);
        int64_t error = (tc_now() - before) / 2;
        if (result == TC_CUPTI_SUCCESS && error < best.error)
            best = (struct reading){(int64_t)theirs, (int64_t)theirs - (before + error), error};
    }
    return best;
}

static void remember(struct reading reading)
{
    struct period *latest = &periods[(period_count - 1) % REMEMBERED];
    if (period_count > 0 &&
        llabs(reading.offset - latest->offset) - SMALLEST_CHANGE_NS <= reading.error) {
        TC_STORE(latest->last, reading.cupti_time);
        return;
    }
    struct period *next = &periods[period_count % REMEMBERED];
    TC_STORE(next->first, reading.cupti_time);
    TC_STORE(next->last, reading.cupti_time);
    TC_STORE(next->offset, reading.offset);
    TC_ADD(period_count, 1);
}

void tc_clock_compare(const struct tc_cupti_functions *cupti)
{
    static bool is_comparing;
    if (TC_EXCHANGE(is_comparing, true))
        return;
    struct reading reading = best_reading(cupti);
    if (reading.cupti_time != 0)
        remember(reading);
    TC_STORE(is_comparing, false);
}

int64_t tc_clock_convert(uint64_t cupti_time)
{
    int64_t time = (int64_t)cupti_time, least_distance = INT64_MAX, offset = 0;
    uint64_t count = TC_LOAD(period_count);
    if (time <= 0)
        return 0;
    for (uint64_t back = 1; back <= TC_MIN(count, REMEMBERED - 1); back++) {
        struct period *period = &periods[(count - back) % REMEMBERED];
        int64_t distance = TC_MAX(TC_LOAD(period->first) - time, time - TC_LOAD(period->last));
        if (distance >= least_distance)
            break;
        least_distance = distance;
        offset = TC_LOAD(period->offset);
        if (distance <= 0)
            break;
    }
    return time - offset;
}
