/* What every frame and stack of a trace says. Samples have too many stacks to walk each one. */
#ifndef TRACECP_LOCATION_FRAMES_H
#define TRACECP_LOCATION_FRAMES_H

#include "analyzer/location/activity.h"
#include "common/pool.h"

struct tc_frame_facts {
    uint32_t line; /* a frame that stands for all those of this line, or else of this function */
    uint8_t owner; /* enum tc_owner */
    struct tc_frame_signs signs;
};

/* Frames are TC_NONE where there is none. */
struct tc_stack_facts {
    uint32_t user;      /* the innermost frame that is the user's */
    uint32_t library;   /* the most telling one inside that, the innermost of equals */
    uint32_t operation; /* the outermost operator inside it, or function of cuBLAS and its kin */
    uint32_t range;     /* the innermost */
    struct tc_frame_signs signs; /* the activity from inside the user's line; the rest from all */
    uint8_t library_rank;
    bool is_in_cuda;
};

struct tc_frames {
    const struct tc_trace *trace;
    struct tc_pool *pool;
    struct tc_frame_facts *of_frames;
    TC_ARRAY(struct tc_stack_facts) of_stacks;
};

struct tc_frames *tc_study_frames(const struct tc_trace *trace, struct tc_pool *pool);
/* Takes in the stacks that were added to the trace since. */
void tc_study_new_stacks(struct tc_frames *frames);

extern const struct tc_stack_facts tc_no_stack_facts;

static inline const struct tc_stack_facts *tc_stack_facts(const struct tc_frames *frames,
                                                          uint32_t stack)
{
    return stack < frames->of_stacks.count ? &frames->of_stacks.at[stack] : &tc_no_stack_facts;
}

static inline uint32_t tc_line_of(const struct tc_frames *frames, uint32_t frame)
{
    return frame == TC_NONE ? TC_NONE : frames->of_frames[frame].line;
}

/* Of sorted samples, the thread's first that ends after this time; or NULL. */
const struct tc_sample *tc_sample_from(const struct tc_trace *trace, uint32_t thread, int64_t time);
/* NULL after its thread's last. */
const struct tc_sample *tc_next_sample(const struct tc_trace *trace,
                                       const struct tc_sample *sample);

/* The frame to show for a stack: the user's, or failing that a library's. */
static inline uint32_t tc_shown_frame(const struct tc_stack_facts *facts)
{
    return facts->user != TC_NONE ? facts->user : facts->library;
}

#endif
