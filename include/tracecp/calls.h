/* What CUDA calls do. The rows are in calls.def. */
#ifndef TRACECP_CALLS_H
#define TRACECP_CALLS_H

#include <stddef.h>

enum tc_role {
    TC_ROLE_UNKNOWN, /* not in the table */
    TC_ROLE_INERT,   /* known to submit, order and wait for nothing */
    TC_ROLE_LAUNCH,
    TC_ROLE_GRAPH_LAUNCH,
    TC_ROLE_HOST_FUNCTION, /* queues a host callback on a stream */
    TC_ROLE_COPY,
    TC_ROLE_COPY_ASYNC,
    TC_ROLE_PREFETCH, /* of managed memory */
    TC_ROLE_MEMSET,
    TC_ROLE_MEMSET_ASYNC,
    TC_ROLE_DEVICE_SYNC,
    TC_ROLE_STREAM_SYNC,
    TC_ROLE_EVENT_SYNC,
    TC_ROLE_STREAM_QUERY,
    TC_ROLE_EVENT_QUERY,
    TC_ROLE_EVENT_RECORD,
    TC_ROLE_STREAM_WAIT,
    TC_ROLE_STREAM_CREATE,
    TC_ROLE_STREAM_DESTROY,
    TC_ROLE_EVENT_CREATE,
    TC_ROLE_EVENT_DESTROY,
    TC_ROLE_ALLOC,
    TC_ROLE_FREE, /* may wait for the whole device */
    TC_ROLE_ALLOC_ASYNC,
    TC_ROLE_FREE_ASYNC,
    TC_ROLE_CAPTURE_BEGIN,
    TC_ROLE_CAPTURE_END,
    TC_ROLE_SETUP, /* one-off: creates a context, loads a module, instantiates a graph */
    TC_ROLE_DEVICE_RESET,
    TC_ROLE_PROFILER_START,
    TC_ROLE_PROFILER_STOP,
    TC_ROLE_COUNT
};

/* Takes runtime and driver names, with any of the suffixes _v2, _v7000, _ptsz and _ptds. */
enum tc_role tc_role_of(const char *name);

/* Moves *name past leading underscores, and returns its length without those suffixes. */
size_t tc_call_base_name(const char **name);

#endif
