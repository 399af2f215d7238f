#include "preload/recorder/graph_capture.h"

#include <errno.h>

#include "common/array.h"
#include "preload/recorder/pending_work.h"
#include "preload/recorder/recorder.h"

/* A stream or an event in a graph capture. The stream that began a capture identifies it. */
struct member {
    uint64_t handle, origin;
};

typedef TC_ARRAY(struct member) member_list;

uint32_t tc_streams_in_capture;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static member_list streams;
static member_list events;

/* 0 for the legacy stream, which cannot be captured. */
static uint64_t stream_of(const struct tc_call_record *record)
{
    uint64_t stream = tc_stream_key(record);
    return record->flags & TC_RECORDED_STREAM && stream != TC_HANDLE_LEGACY ? stream : 0;
}

/* The latest entry counts. 0 if the handle is in no capture. */
static uint64_t origin_of(const member_list *members, uint64_t handle)
{
    for (uint32_t i = members->count; i > 0; i--) {
        if (members->at[i - 1].handle == handle)
            return members->at[i - 1].origin;
    }
    return 0;
}

static void join(member_list *members, uint64_t handle, uint64_t origin)
{
    if (handle && origin_of(members, handle) != origin)
        (void)TC_PUSH(*members, (struct member){handle, origin});
}

static void dismiss(member_list *members, uint64_t origin)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < members->count; i++) {
        if (members->at[i].origin != origin)
            members->at[kept++] = members->at[i];
    }
    members->count = kept;
}

/* Returns whether the call was captured. */
static bool follow(const struct tc_call_record *record, enum tc_role role)
{
    uint64_t stream = stream_of(record);
    uint64_t origin = origin_of(&streams, stream);
    switch (role) {
    case TC_ROLE_CAPTURE_BEGIN:
        join(&streams, stream, stream);
        return false;
    case TC_ROLE_CAPTURE_END:
    case TC_ROLE_STREAM_DESTROY:
        dismiss(&streams, stream);
        dismiss(&events, stream);
        if (streams.count == 0)
            events.count = 0;
        return false;
    case TC_ROLE_EVENT_RECORD:
        join(&events, record->event, origin);
        break;
    case TC_ROLE_STREAM_WAIT:
        if (!origin) {
            origin = origin_of(&events, record->event);
            join(&streams, stream, origin);
        }
        break;
    default:
        break;
    }
    return origin != 0;
}

void tc_follow_graph_capture(struct tc_call_record *record, enum tc_role role)
{
    int saved_errno = errno;
    pthread_mutex_lock(&mutex);
    if (follow(record, role))
        tc_flag_call(record, TC_RECORDED_CAPTURED);
    TC_STORE(tc_streams_in_capture, streams.count);
    pthread_mutex_unlock(&mutex);
    errno = saved_errno;
}
