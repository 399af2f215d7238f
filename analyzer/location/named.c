#include "analyzer/location/named.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "common/pattern.h"
#include "tracecp/places.h"

bool tc_names_a_line(const char *pattern)
{
    const char *colon = strrchr(pattern, ':');

    return colon && colon[1] && colon[1 + strspn(colon + 1, "0123456789*")] == '\0' &&
           (colon == pattern || colon[-1] != ':');
}

static bool is_line(const struct tc_trace *trace, const struct tc_frame *frame, const char *pattern,
                    const char *in_folder)
{
    char place[PATH_MAX];

    if (!frame->line || frame->file == TC_NONE)
        return false;
    snprintf(place, sizeof place, "%s:%" PRIu32, tc_trace_text(trace, frame->file), frame->line);
    return tc_matches(pattern, place) || tc_matches(in_folder, place);
}

static bool is_function(const struct tc_trace *trace, const struct tc_frame *frame,
                        const char *pattern)
{
    if (frame->function == TC_NONE || frame->flags & (TC_FRAME_OPERATOR | TC_FRAME_RANGE))
        return false;
    struct tc_name name =
        tc_short_name(tc_trace_text(trace, frame->function), sizeof name.text - 1);
    for (const char *at = name.text; at; at = strpbrk(at, ".:") ? strpbrk(at, ".:") + 1 : NULL)
        if (tc_matches(pattern, at))
            return true;
    return false;
}

bool *tc_stacks_through(const struct tc_trace *trace, const char *pattern, struct tc_pool *pool)
{
    bool *frames = TC_NEW(pool, bool, trace->frames.count);
    bool *stacks = TC_NEW(pool, bool, trace->stacks.count);
    const char *in_folder = tc_pool_format(pool, "*/%s", pattern);
    bool names_a_line = tc_names_a_line(pattern);

    for (uint32_t i = 0; i < trace->frames.count; i++)
        frames[i] = names_a_line ? is_line(trace, &trace->frames.at[i], pattern, in_folder)
                                 : is_function(trace, &trace->frames.at[i], pattern);
    for (uint32_t i = 0; i < trace->stacks.count; i++) {
        const struct tc_stack *stack = &trace->stacks.at[i];

        stacks[i] = frames[stack->frame] || (stack->caller < i && stacks[stack->caller]);
    }
    return stacks;
}
