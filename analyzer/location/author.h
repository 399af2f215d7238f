/* Decides whether the user wrote the call that waits, or a library that they only called. */
#ifndef TRACECP_LOCATION_AUTHOR_H
#define TRACECP_LOCATION_AUTHOR_H

#include "analyzer/location/owner.h"

/* Frames are given by their depth in the stack, and start as TC_NONE. */
struct tc_authorship {
    uint32_t author;
    uint32_t entry;   /* the outermost library frame inside the user's */
    uint32_t pytorch; /* the outermost of PyTorch's machine code */
    bool author_is_python, reached_user, saw_python;
};

/* Takes the frames from the innermost outwards. */
void tc_authorship_observe(struct tc_authorship *found, uint32_t depth,
                           const struct tc_frame_view *frame, enum tc_owner owner);

/* TC_NONE if the call is the user's, or the stack does not tell. */
uint32_t tc_author_depth(const struct tc_authorship *found);

#endif
