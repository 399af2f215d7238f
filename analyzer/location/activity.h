/* What a thread is doing, as far as the names on its stack tell. */
#ifndef TRACECP_LOCATION_ACTIVITY_H
#define TRACECP_LOCATION_ACTIVITY_H

#include "analyzer/location/owner.h"
#include "tracecp/report.h"

struct tc_frame_signs {
    uint8_t activity;   /* enum tc_activity */
    uint8_t if_blocked; /* likewise, for a thread that is blocked there */
    uint8_t phase;      /* enum tc_phase */
    bool listens;       /* a thread that is blocked there waits for a server's next request */
};

struct tc_frame_signs tc_signs_of(const struct tc_frame_view *frame);

/* The outer frame decides: an import by the compiler is compiling. */
static inline struct tc_frame_signs tc_join_signs(struct tc_frame_signs outer,
                                                  struct tc_frame_signs inner)
{
    return (struct tc_frame_signs){outer.activity ? outer.activity : inner.activity,
                                   outer.if_blocked ? outer.if_blocked : inner.if_blocked,
                                   outer.phase ? outer.phase : inner.phase,
                                   outer.listens || inner.listens};
}

/* From what the system says of the thread, and what its stack does. */
enum tc_activity tc_refine_activity(enum tc_activity seen, struct tc_frame_signs signs);

#endif
