/* What CUDA calls do. The rows are in calls.def. */
#ifndef TRACECP_CALLS_H
#define TRACECP_CALLS_H

#include <stdbool.h>
#include <stddef.h>

enum tc_role_trait {
    TC_SUBMITS = 1 << 0,  /* puts work on a stream */
    TC_LAUNCHES = 1 << 1, /* kernels */
    TC_COPIES = 1 << 2,
    TC_TIMED = 1 << 3, /* CUPTI times its work */
    TC_SIZED = 1 << 4, /* an argument gives a number of bytes */
    TC_SYNCS = 1 << 5,
    TC_QUERIES = 1 << 6,
    TC_ORDERS = 1 << 7,     /* one stream after another */
    TC_MAY_BLOCK = 1 << 8,  /* so its stack is always taken */
    TC_MANAGES = 1 << 9,    /* allocates, frees or creates */
    TC_MAY_DRAIN = 1 << 10, /* may wait for the whole context, and the user cannot change that */
    TC_DEFINES = 1 << 11,  /* says what a handle is, so it is recorded before a capture range too */
    TC_CONTROLS = 1 << 12, /* the tracer acts on it */
    TC_NOT_YET_USE = 1 << 13, /* a program that only does this has not used the device */
    TC_NAMES_EVENT = 1 << 14  /* or a signal, which pairs a wait with its source as an event does */
};

/* Each role with its traits. The order means nothing. */
// clang-format off
#define TC_ROLES(ROLE) \
    ROLE(UNKNOWN, 0) /* not in the table */ \
    ROLE(INERT, 0)   /* known to submit, order and wait for nothing */ \
    ROLE(LAUNCH, TC_SUBMITS | TC_TIMED | TC_LAUNCHES) \
    ROLE(GRAPH_LAUNCH, TC_SUBMITS | TC_TIMED | TC_LAUNCHES) \
    ROLE(HOST_FUNCTION, TC_SUBMITS) /* queues a host callback on a stream */ \
    ROLE(COPY, TC_SUBMITS | TC_TIMED | TC_SIZED | TC_COPIES | TC_MAY_BLOCK) \
    ROLE(COPY_ASYNC, TC_SUBMITS | TC_TIMED | TC_SIZED | TC_COPIES | TC_MAY_BLOCK) \
    ROLE(PREFETCH, TC_SUBMITS | TC_SIZED) /* of managed memory, and other work with no record */ \
    ROLE(MEMSET, TC_SUBMITS | TC_TIMED | TC_SIZED | TC_MAY_BLOCK) \
    ROLE(MEMSET_ASYNC, TC_SUBMITS | TC_TIMED | TC_SIZED) \
    ROLE(DEVICE_SYNC, TC_SYNCS | TC_MAY_BLOCK) \
    ROLE(STREAM_SYNC, TC_SYNCS | TC_MAY_BLOCK) \
    ROLE(EVENT_SYNC, TC_NAMES_EVENT | TC_SYNCS | TC_MAY_BLOCK) \
    ROLE(CALLBACK_WAIT, TC_SYNCS) /* no call: a thread blocked until a host function ran */ \
    ROLE(CALLBACK_READ, TC_SYNCS | TC_COPIES) /* likewise, for a copy that was made for it */ \
    ROLE(STREAM_QUERY, TC_QUERIES | TC_MAY_BLOCK) \
    ROLE(EVENT_QUERY, TC_NAMES_EVENT | TC_QUERIES | TC_MAY_BLOCK) \
    ROLE(EVENT_RECORD, TC_NAMES_EVENT | TC_ORDERS) \
    ROLE(STREAM_WAIT, TC_NAMES_EVENT | TC_ORDERS) \
    ROLE(CONTEXT_RECORD, TC_NAMES_EVENT | TC_ORDERS) /* these two are for all of a context's streams */ \
    ROLE(CONTEXT_WAIT, TC_NAMES_EVENT | TC_ORDERS) \
    ROLE(SIGNAL, TC_NAMES_EVENT | TC_ORDERS) /* a stream writes a value, or signals a semaphore */ \
    ROLE(SIGNAL_WAIT, TC_NAMES_EVENT | TC_ORDERS) /* it waits for one, which anybody may send */ \
    ROLE(STREAM_CREATE, TC_MANAGES | TC_DEFINES) \
    ROLE(STREAM_DESTROY, TC_MANAGES | TC_DEFINES) \
    ROLE(EVENT_CREATE, TC_NAMES_EVENT | TC_MANAGES) \
    ROLE(EVENT_SHARE, TC_NAMES_EVENT | TC_MANAGES | TC_DEFINES) /* with another process or API */ \
    ROLE(EVENT_DESTROY, TC_NAMES_EVENT) /* watchdogs do this too */ \
    ROLE(ALLOC, TC_MANAGES | TC_SIZED) \
    ROLE(FREE, TC_MANAGES | TC_MAY_BLOCK) /* may wait for the whole device */ \
    ROLE(ALLOC_ASYNC, TC_MANAGES | TC_SIZED) \
    ROLE(FREE_ASYNC, TC_MANAGES) \
    ROLE(CAPTURE_BEGIN, TC_MANAGES | TC_DEFINES) \
    ROLE(CAPTURE_END, TC_MANAGES | TC_DEFINES) \
    ROLE(SETUP, TC_MANAGES | TC_MAY_DRAIN | TC_NOT_YET_USE) /* of a context or a module */ \
    ROLE(DEVICE_RESET, TC_MANAGES | TC_MAY_DRAIN | TC_CONTROLS | TC_NOT_YET_USE | TC_MAY_BLOCK) \
    ROLE(PROFILER_START, TC_MANAGES | TC_MAY_DRAIN | TC_CONTROLS) \
    ROLE(PROFILER_STOP, TC_MANAGES | TC_MAY_DRAIN | TC_CONTROLS | TC_NOT_YET_USE)
// clang-format on

#define TC_ROLE_NAME(name, traits) TC_ROLE_##name,
#define TC_ROLE_TRAITS(name, traits) traits,

enum tc_role {
    TC_ROLES(TC_ROLE_NAME) TC_ROLE_COUNT
};

/* Whether it has any of these traits. */
static inline bool tc_role_has(enum tc_role role, unsigned traits)
{
    static const unsigned short table[] = {TC_ROLES(TC_ROLE_TRAITS)};

    return table[role] & traits;
}

static inline bool tc_role_waits_for_callback(enum tc_role role)
{
    return role == TC_ROLE_CALLBACK_WAIT || role == TC_ROLE_CALLBACK_READ;
}

/* Takes runtime and driver names, with any of the suffixes _v2, _v7000, _ptsz and _ptds. */
enum tc_role tc_role_of(const char *name);

/* Moves *name past leading underscores, and returns its length without those suffixes. */
size_t tc_call_base_name(const char **name);

#endif
