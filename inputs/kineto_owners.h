/*
 * Whose each event is, in a trace merged from several processes. Host events name their process.
 * Device events name only a device, and a correlation id that every process uses. So one pass
 * surveys the file, and another admits the events of one process.
 */
#ifndef TRACECP_INPUTS_KINETO_OWNERS_H
#define TRACECP_INPUTS_KINETO_OWNERS_H

#include "inputs/kineto_event.h"

enum tc_event_side {
    TC_SIDE_CALL,
    TC_SIDE_HOST,
    TC_SIDE_DEVICE,
    TC_SIDE_NEITHER
};

struct tc_owners;

/* The profiler writes a pid of 0 or -1 where it knows none. */
static inline bool tc_names_process(struct tc_text pid)
{
    return pid.length && !tc_text_is(pid, "0") && pid.at[0] != '-';
}

/* NULL if memory is short. Freeing NULL is safe. */
struct tc_owners *tc_owners_new(void);
void tc_owners_free(struct tc_owners *owners);

/* Call it for every complete event, in order. During the survey it admits none. */
bool tc_owners_admit(struct tc_owners *owners, const struct tc_kineto_event *event,
                     enum tc_event_side side);

/* Ends the survey. Processes count from 0, in order of first call. False if memory is short. */
bool tc_owners_choose(struct tc_owners *owners, uint32_t process);

#endif
