#include "tracecp/location.h"

#include "analyzer/location/array_libraries.h"
#include "analyzer/location/author.h"
#include "analyzer/location/operation.h"
#include "analyzer/location/owner.h"
#include "analyzer/location/text.h"

/* What a walk from the innermost frame outwards has found so far. */
struct walk {
    uint32_t user_with_line, user, library;
    bool library_is_opaque; /* machine code or an array library's, which a line should replace */
    bool in_pytorch;
    const char *stub; /* the previous frame's function, if it was a launch stub */
    struct tc_operation_clues clues;
    struct tc_authorship authorship;
};

static const struct walk fresh_walk = {
    .user_with_line = TC_NONE,
    .user = TC_NONE,
    .library = TC_NONE,
    .authorship = {.author = TC_NONE, .entry = TC_NONE, .pytorch = TC_NONE}};

static struct tc_frame_view view_of(const struct tc_trace *trace, const struct tc_frame *frame)
{
    return (struct tc_frame_view){
        .function = tc_trace_text(trace, frame->function),
        .file = tc_trace_text(trace, frame->file),
        .module = tc_trace_text(trace, frame->module),
        .source = tc_trace_text(trace, frame->source),
        .line = frame->line,
        .is_python = frame->flags & TC_FRAME_PYTHON,
    };
}

static void consider(struct walk *walk, uint32_t index, const struct tc_frame_view *frame,
                     enum tc_owner owner)
{
    if (walk->library == TC_NONE || (walk->library_is_opaque && frame->is_python)) {
        walk->library = index;
        walk->library_is_opaque =
            owner == TC_OWNER_PACKAGE && (frame->line == 0 || tc_is_of_array_library(frame));
    }
    if (owner != TC_OWNER_USER)
        return;
    if (walk->user == TC_NONE)
        walk->user = index;
    if (walk->user_with_line == TC_NONE && frame->line > 0)
        walk->user_with_line = index;
}

static void step(struct walk *walk, uint32_t index, uint32_t depth,
                 const struct tc_frame_view *frame)
{
    enum tc_owner owner = tc_owner_of(frame);

    if (owner == TC_OWNER_CUDA) {
        /* Whatever CUDA called is CUDA's too, however it is named. */
        *walk = fresh_walk;
        return;
    }
    if (owner == TC_OWNER_LAUNCH_STUB) {
        walk->stub = frame->function;
        return;
    }
    bool is_kernel = walk->stub && tc_is_kernel_of_stub(frame->function, walk->stub);
    walk->stub = NULL;
    if (is_kernel)
        return;

    tc_authorship_observe(&walk->authorship, depth, frame, owner);
    if (walk->library == TC_NONE || walk->library_is_opaque) {
        tc_operation_observe(&walk->clues, frame, owner);
        walk->in_pytorch |= owner == TC_OWNER_PYTORCH ||
                            (frame->is_python && tc_contains(frame->function, " of Tensor object"));
    }
    if (owner == TC_OWNER_USER || owner == TC_OWNER_PACKAGE)
        consider(walk, index, frame, owner);
}

struct tc_location tc_locate(const struct tc_trace *trace, uint32_t stack)
{
    struct walk walk = fresh_walk;

    for (uint32_t depth = 0; stack < trace->stacks.count;
         stack = trace->stacks.at[stack].caller, depth++) {
        uint32_t index = trace->stacks.at[stack].frame;

        if (index < trace->frames.count) {
            struct tc_frame_view frame = view_of(trace, &trace->frames.at[index]);
            step(&walk, index, depth, &frame);
        }
    }

    uint32_t user = walk.user_with_line != TC_NONE ? walk.user_with_line : walk.user;
    return (struct tc_location){
        .user_frame = user != TC_NONE ? user : walk.library,
        .library_frame = walk.library,
        .operation = tc_operation_name(&walk.clues),
        .in_pytorch = walk.in_pytorch,
        .in_python = walk.user_with_line == TC_NONE
                         ? walk.authorship.saw_python
                         : (trace->frames.at[user].flags & TC_FRAME_PYTHON) != 0,
        .author_depth = tc_author_depth(&walk.authorship),
        .entry_depth = walk.authorship.reached_user ? walk.authorship.entry : TC_NONE,
    };
}
