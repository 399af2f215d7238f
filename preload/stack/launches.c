#include "preload/stack/launches.h"

#include <errno.h>

#include "common/array.h"
#include "preload/recorder/recorder.h"
#include "preload/stack/stack.h"
#include "preload/system/hash.h"

enum {
    FIRST_LAUNCHES = 2048,
    MORE_FOR_A_NEW_STACK = 2, /* so a long step is seen whole */
    MOST_FIRST_LAUNCHES = 1 << 15,
    TIME_PER_COST = 200,
    LONGEST_MEAN_SKIP = 2048, /* a slower phase must not go unseen for long */
    WORTH_A_SPAN_NS = 4000
};

TC_THREAD_LOCAL int32_t tc_launches_to_skip;

static int64_t taken, allowance = FIRST_LAUNCHES;

/* Running means, so that the next choice says nothing of the latest launch. */
static TC_THREAD_LOCAL struct {
    int64_t cost_ns, between_ns, launches;
    int64_t latest_ns, latest_skip;
} pace;

static void blend(int64_t *mean, int64_t value)
{
    *mean = *mean ? *mean + (TC_MIN(value, 8 * *mean) - *mean) / 8 : value;
}

/* By the thread's time on a core: a server must not pay when busy for the time that it was idle. */
static int32_t choose_skip(void)
{
    enum {
        SCALE = 64
    };
    int64_t now_ns = tc_read_clock(CLOCK_THREAD_CPUTIME_ID);

    if (pace.latest_ns) {
        blend(&pace.between_ns, now_ns - pace.latest_ns);
        blend(&pace.launches, SCALE * (pace.latest_skip + 1));
    }
    int64_t mean = pace.cost_ns * TIME_PER_COST * pace.launches / SCALE / (pace.between_ns + 1);
    uint64_t choices = 2 * (uint64_t)TC_MIN(mean, LONGEST_MEAN_SKIP) + 1;
    bool is_among_first = TC_ADD(taken, 1) < TC_MIN(TC_LOAD(allowance), MOST_FIRST_LAUNCHES);

    pace.latest_ns = now_ns;
    pace.latest_skip =
        is_among_first ? 0 : (int64_t)(tc_hash_words(0, (uint64_t)now_ns, choices) % choices);
    return (int32_t)pace.latest_skip;
}

uint32_t tc_take_launch_stack(int64_t end_ns)
{
    int saved_errno = errno;
    uint32_t discovered = tc_stacks_discovered();
    uint32_t stack = tc_stack_capture();
    int64_t now_ns = tc_now();

    if (tc_stacks_discovered() != discovered)
        TC_ADD(allowance, MORE_FOR_A_NEW_STACK);
    if (now_ns - end_ns > WORTH_A_SPAN_NS)
        tc_record_overhead("tracecp: a launch's stack", end_ns);
    blend(&pace.cost_ns, now_ns - end_ns);
    tc_launches_to_skip = choose_skip();
    errno = saved_errno;
    return stack;
}
