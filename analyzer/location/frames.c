#include "analyzer/location/frames.h"

#include "analyzer/location/array_libraries.h"
#include "analyzer/location/text.h"

const struct tc_stack_facts tc_no_stack_facts = {TC_NONE, TC_NONE, TC_NONE, .range = TC_NONE};

static bool is_span(const struct tc_frame *frame)
{
    return frame->flags & (TC_FRAME_OPERATOR | TC_FRAME_RANGE);
}

/* A frame that a user can read and change outranks one that they can only look up. */
static uint8_t rank_as_library(const struct tc_frame *frame, enum tc_owner owner)
{
    bool is_python = frame->flags & TC_FRAME_PYTHON;

    if (is_python && frame->file == TC_NONE)
        return 0;
    switch (owner) {
    case TC_OWNER_USER:
    case TC_OWNER_PACKAGE:
        return is_python || frame->line ? 4 : 1;
    case TC_OWNER_PYTORCH:
        return is_python ? 3 : 0;
    default:
        return is_python ? 2 : 0;
    }
}

static bool is_operation(const struct tc_trace *trace, const struct tc_frame *frame,
                         enum tc_owner owner)
{
    if (frame->flags & TC_FRAME_OPERATOR)
        return true;
    if (owner == TC_OWNER_PYTORCH)
        return tc_starts_with(tc_trace_text(trace, frame->function), "at::_ops::");
    return owner == TC_OWNER_CUDA_LIBRARY && frame->function != TC_NONE;
}

/* The compiler's host function has the kernel's name and line, but is no place of the launch. */
static struct tc_stack_facts facts_outside_stub(const struct tc_frames *frames,
                                                const struct tc_stack *stub)
{
    const struct tc_trace *trace = frames->trace;
    uint32_t outside = stub->caller;

    if (outside != TC_NONE &&
        tc_is_kernel_of_stub(
            tc_trace_text(trace, trace->frames.at[trace->stacks.at[outside].frame].function),
            tc_trace_text(trace, trace->frames.at[stub->frame].function)))
        outside = trace->stacks.at[outside].caller;
    return *tc_stack_facts(frames, outside);
}

static struct tc_stack_facts facts_of(const struct tc_frames *frames, const struct tc_stack *stack)
{
    const struct tc_trace *trace = frames->trace;
    struct tc_stack_facts facts = *tc_stack_facts(frames, stack->caller);

    if (facts.is_in_cuda || stack->frame >= trace->frames.count)
        return facts;
    const struct tc_frame *frame = &trace->frames.at[stack->frame];
    const struct tc_frame_facts *own = &frames->of_frames[stack->frame];

    if (own->owner == TC_OWNER_LAUNCH_STUB)
        facts = facts_outside_stub(frames, stack);
    facts.is_in_cuda = own->owner == TC_OWNER_CUDA || own->owner == TC_OWNER_LAUNCH_STUB;
    if (facts.is_in_cuda)
        return facts;
    if (own->owner == TC_OWNER_USER &&
        (frame->line || facts.user == TC_NONE || !trace->frames.at[facts.user].line))
        return (struct tc_stack_facts){stack->frame, TC_NONE, TC_NONE, facts.range,
                                       .signs = {.phase = facts.signs.phase}};

    uint8_t rank = is_span(frame) ? 0 : rank_as_library(frame, own->owner);
    if (rank > 0 && rank >= facts.library_rank) {
        facts.library = stack->frame;
        facts.library_rank = rank;
    }
    if (facts.operation == TC_NONE && is_operation(trace, frame, own->owner))
        facts.operation = stack->frame;
    if (frame->flags & TC_FRAME_RANGE)
        facts.range = stack->frame;
    facts.signs = tc_join_signs(facts.signs, own->signs);
    return facts;
}

void tc_study_new_stacks(struct tc_frames *frames)
{
    for (uint32_t i = frames->of_stacks.count; i < frames->trace->stacks.count; i++) {
        struct tc_stack_facts facts = facts_of(frames, &frames->trace->stacks.at[i]);

        TC_APPEND(frames->pool, frames->of_stacks, facts);
    }
}

/* As with PyTorch, what counts in an array library is the line that calls it. */
static enum tc_owner owner_of(const struct tc_frame_view *frame)
{
    enum tc_owner owner = tc_owner_of(frame);

    return owner == TC_OWNER_PACKAGE && tc_is_of_array_library(frame) ? TC_OWNER_PYTORCH : owner;
}

struct tc_frames *tc_study_frames(const struct tc_trace *trace, struct tc_pool *pool)
{
    struct tc_frames *frames = TC_NEW(pool, struct tc_frames, 1);
    struct tc_pool *scratch = tc_pool_within(pool);
    struct tc_map *lines = tc_pool_map(scratch), *functions = tc_pool_map(scratch);

    *frames = (struct tc_frames){
        trace, pool, .of_frames = TC_NEW(pool, struct tc_frame_facts, trace->frames.count)};
    for (uint32_t i = 0; i < trace->frames.count; i++) {
        const struct tc_frame *frame = &trace->frames.at[i];
        struct tc_frame_view view = {tc_trace_text(trace, frame->function),
                                     tc_trace_text(trace, frame->file),
                                     tc_trace_text(trace, frame->module),
                                     tc_trace_text(trace, frame->source),
                                     frame->line,
                                     frame->flags & TC_FRAME_PYTHON};
        struct tc_map *known = frame->line ? lines : functions;
        uint64_t key = frame->line ? tc_pair(frame->file, frame->line)
                                   : tc_pair(frame->module, frame->function);

        if (tc_map_get(known, key) == TC_NONE)
            tc_pool_put(scratch, known, key, i);
        frames->of_frames[i] = (struct tc_frame_facts){
            tc_map_get(known, key), (uint8_t)(is_span(frame) ? TC_OWNER_SYSTEM : owner_of(&view)),
            tc_signs_of(&view)};
    }
    tc_pool_release(pool, scratch);
    tc_study_new_stacks(frames);
    return frames;
}

const struct tc_sample *tc_sample_from(const struct tc_trace *trace, uint32_t thread, int64_t time)
{
    const struct tc_sample *at = trace->samples.at;
    uint32_t low = 0, high = trace->samples.count;

    while (low < high) {
        uint32_t probe = low + (high - low) / 2;

        if (at[probe].thread < thread || (at[probe].thread == thread && at[probe].end_ns <= time))
            low = probe + 1;
        else
            high = probe;
    }
    return low < trace->samples.count && at[low].thread == thread ? &at[low] : NULL;
}

const struct tc_sample *tc_next_sample(const struct tc_trace *trace, const struct tc_sample *sample)
{
    bool is_last = sample + 1 == trace->samples.at + trace->samples.count;

    return is_last || sample[1].thread != sample->thread ? NULL : sample + 1;
}
