/* `scenarios NAME` runs the function of that name. */
#ifndef TESTS_PROGRAMS_SCENARIOS_H
#define TESTS_PROGRAMS_SCENARIOS_H

#include "tests/programs/kernels.h"

#define SCENARIOS(X)    \
    X(two_uploads)      \
    X(copy_then_sync)   \
    X(busy_host)        \
    X(host_sites)       \
    X(busy_device)      \
    X(short_queue)      \
    X(full_queue)       \
    X(blocked_launches) \
    X(polling)          \
    X(managed_memory)   \
    X(event_wait)       \
    X(reused_handles)   \
    X(graph)            \
    X(host_callback)    \
    X(collective)       \
    X(worker_and_join)  \
    X(two_devices)      \
    X(nvtx_ranges)      \
    X(marked_phases)    \
    X(timed_phases)     \
    X(every_form)       \
    X(every_blocking_form)

#define DECLARE(name) void name(void);
SCENARIOS(DECLARE)
#undef DECLARE

#endif
