/* The critical path with the code behind each part of it, for flame graphs and timelines. */
#ifndef TRACECP_PATH_STACKS_H
#define TRACECP_PATH_STACKS_H

#include "tracecp/analysis.h"

struct tc_path_piece {
    struct tc_segment segment; /* a segment, or a part of one */
    /*
     * In the analyzed trace, or TC_NONE. For host code it is where the thread was. For a call or
     * the device's work it is the call's, without CUDA's own frames, and the segment names the
     * rest.
     */
    uint32_t stack;
    enum tc_activity activity;       /* of host code */
    const struct tc_host_site *site; /* likewise, in the analysis's report; or NULL */
};

/* The pieces tile the window, in order. */
void tc_visit_path_pieces(const struct tc_analysis *analysis,
                          void (*visit)(const struct tc_path_piece *piece, void *context),
                          void *context);

struct tc_leg;

/* Likewise for legs of a job's path, each up to its departure, for as long as there is a next. */
void tc_visit_leg_pieces(const struct tc_analysis *analysis,
                         bool (*next_leg)(struct tc_leg *leg, void *context),
                         void (*visit)(const struct tc_path_piece *piece, void *context),
                         void *context);

/* All host time between calls that has a stack or a cause, on the path or not, in no order. */
void tc_visit_host_pieces(const struct tc_analysis *analysis,
                          void (*visit)(const struct tc_path_piece *piece, void *context),
                          void *context);

/* A call's stack as recorded or inferred, without CUDA's own frames; or TC_NONE. */
uint32_t tc_inferred_stack(const struct tc_analysis *analysis, uint32_t call);
/* A stack's innermost frame that is the user's, or failing that a library's; or TC_NONE. */
uint32_t tc_user_frame(const struct tc_analysis *analysis, uint32_t stack);
/* Its texts are the trace's. */
struct tc_place tc_frame_place(const struct tc_analysis *analysis, uint32_t frame);
/* Whether a frame is the user's or a package's, and not PyTorch's, CUDA's or the system's. */
bool tc_frame_is_programs(const struct tc_analysis *analysis, uint32_t frame);

#endif
