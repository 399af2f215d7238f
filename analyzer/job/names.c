#include <inttypes.h>
#include <string.h>

#include "analyzer/job/joining.h"
#include "common/format.h"

#define LONGEST_LIST 40

const char *tc_lateness_kind_name(enum tc_lateness_kind kind)
{
    static const char *const names[] = {"always", "moving", "slow_link", "late_start"};

    return names[kind];
}

const char *tc_lateness_cause_name(enum tc_lateness_cause cause)
{
    static const char *const names[] = {"unknown",        "host_code", "gc",   "more_work",
                                        "slower_kernels", "copies",    "link", "slower_host"};

    return names[cause];
}

const char *tc_name_ranks(struct tc_pool *pool, const int64_t *numbers, size_t count)
{
    struct tc_name list = {""};
    size_t next = 0, length = 0;

    while (next < count && length < LONGEST_LIST) {
        size_t first = next, last = next;

        while (last + 1 < count && numbers[last + 1] == numbers[last] + 1)
            last++;
        last = last == first + 1 ? first : last;
        length += (size_t)snprintf(list.text + length, sizeof list.text - length, "%s%" PRId64,
                                   first ? ", " : "", numbers[first]);
        if (last > first)
            length += (size_t)snprintf(list.text + length, sizeof list.text - length, "-%" PRId64,
                                       numbers[last]);
        next = last + 1;
    }
    if (next < count)
        return tc_pool_format(pool, "ranks %s and %zu more", list.text, count - next);
    return tc_pool_format(pool, "%s %s", count == 1 ? "rank" : "ranks", list.text);
}

const char *tc_name_some_ranks(const struct tc_joining *joining, const uint32_t *ranks,
                               size_t count)
{
    if (count == 1)
        return joining->joined->ranks.at[ranks[0]].name;
    int64_t *numbers = TC_NEW(joining->scratch, int64_t, count);

    for (size_t i = 0; i < count; i++)
        numbers[i] = joining->joined->ranks.at[ranks[i]].number;
    const char *name = tc_name_ranks(joining->pool, numbers, count);
    tc_pool_release(joining->scratch, numbers);
    return name;
}
