/* How much of a difference between two runs the spread of their steps could explain. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/diff/diff.h"
#include "common/sort.h"

#define LONGEST_PERIOD 128
#define PATTERN_PART 10 /* a period is real if it leaves this part of the variance */
/* Of a normal distribution: the median's standard error over the median deviation, times sqrt(n).
 */
#define MEDIAN_ERROR_RATIO 1.858

static double variance_of(const int64_t *steps, uint32_t count)
{
    double mean = 0, sum = 0;

    for (uint32_t i = 0; i < count; i++)
        mean += (double)steps[i] / count;
    for (uint32_t i = 0; i < count; i++)
        sum += ((double)steps[i] - mean) * ((double)steps[i] - mean);
    return sum / (count - 1);
}

static double variance_at_period(const int64_t *steps, uint32_t count, uint32_t period)
{
    double sum = 0;

    for (uint32_t i = period; i < count; i++)
        sum += (double)(steps[i] - steps[i - period]) * (double)(steps[i] - steps[i - period]);
    return sum / 2 / (count - period);
}

/* A log in every tenth step is the program, and not noise. */
static double irregular_variance(const int64_t *steps, uint32_t count)
{
    double variance = variance_of(steps, count);

    for (uint32_t period = 2; period <= TC_MIN(count / 2, LONGEST_PERIOD) && count - period > 3;
         period++) {
        double left = variance_at_period(steps, count, period);
        if (left < variance / PATTERN_PART)
            return left;
    }
    return variance;
}

static int64_t median_deviation(struct tc_pool *pool, const int64_t *steps, uint32_t count,
                                int64_t median)
{
    int64_t *deviations = TC_NEW(pool, int64_t, count);

    for (uint32_t i = 0; i < count; i++)
        deviations[i] = llabs(steps[i] - median);
    int64_t deviation = tc_median(deviations, count);
    tc_pool_release(pool, deviations);
    return deviation;
}

struct tc_noise tc_noise_of(struct tc_pool *pool, const struct tc_steps *steps)
{
    uint32_t count = steps->listed_count - TC_MIN(steps->warmup_count, steps->listed_count);

    if (count < 2)
        return (struct tc_noise){0};
    const int64_t *steady = steps->durations_ns + steps->warmup_count;
    double spread = sqrt(irregular_variance(steady, count));
    double deviation = (double)median_deviation(pool, steady, count, steps->step_ns);
    return (struct tc_noise){count, spread, spread / sqrt(count),
                             MEDIAN_ERROR_RATIO * deviation / sqrt(count)};
}

/* Welch's interval at 95%. The series is within 3% of Student's t from two degrees on. */
static double margin(double a, uint32_t a_count, double b, uint32_t b_count)
{
    double variance = a * a + b * b;

    if (variance == 0)
        return 0;
    double degrees = variance * variance / (pow(a, 4) / (a_count - 1) + pow(b, 4) / (b_count - 1));
    return (1.96 + 2.37 / degrees + 2.82 / pow(degrees, 2) + 3.5 / pow(degrees, 3)) *
           sqrt(variance);
}

struct tc_margins tc_margins_of(const struct tc_noise *a, const struct tc_noise *b)
{
    if (a->count == 0 || b->count == 0)
        return (struct tc_margins){-1, -1};
    return (struct tc_margins){margin(a->mean_error_ns, a->count, b->mean_error_ns, b->count),
                               margin(a->median_error_ns, a->count, b->median_error_ns, b->count)};
}
