#include "cli/export/lanes.h"

static bool has_room(struct tc_lane *lane, int64_t start, int64_t end, bool may_nest)
{
    while (lane->open_ends.count > 0 && lane->open_ends.at[lane->open_ends.count - 1] <= start)
        lane->open_ends.count--;
    return lane->open_ends.count == 0 ||
           (may_nest && end <= lane->open_ends.at[lane->open_ends.count - 1]);
}

uint32_t tc_choose_lane(struct tc_pool *pool, struct tc_lanes *lanes, int64_t start, int64_t end,
                        bool may_nest)
{
    uint32_t index = 0;

    while (index < lanes->list.count && !has_room(&lanes->list.at[index], start, end, may_nest))
        index++;
    if (index == lanes->list.count)
        TC_APPEND(pool, lanes->list, (struct tc_lane){0});
    TC_APPEND(pool, lanes->list.at[index].open_ends, end);
    return index;
}
