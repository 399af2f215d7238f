#include "preload/calls/shared_events.h"

#include <errno.h>

#include "common/map.h"
#include "preload/recorder/recorder.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct tc_map is_shared; /* by handle; handles are reused, so it stays small */
static bool has_any;

void tc_follow_shared_events(struct tc_call_record *record, enum tc_role role)
{
    if (role != TC_ROLE_EVENT_SHARE && !TC_LOAD(has_any))
        return;
    int saved_errno = errno;
    pthread_mutex_lock(&mutex);
    bool was_shared = tc_map_get(&is_shared, record->event) == true;
    if (role == TC_ROLE_EVENT_SHARE && record->result == 0)
        TC_STORE(has_any, tc_map_put(&is_shared, record->event, true) || has_any);
    else if (role == TC_ROLE_EVENT_CREATE && was_shared)
        (void)tc_map_put(&is_shared, record->event, false);
    else if (was_shared)
        tc_flag_call(record, TC_RECORDED_SHARED_EVENT);
    pthread_mutex_unlock(&mutex);
    errno = saved_errno;
}
