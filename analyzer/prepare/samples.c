/* Samples describe the window, and never lengthen it. */
#include "analyzer/location/frames.h"
#include "analyzer/prepare/prepare.h"
#include "common/sort.h"

static int by_thread_and_time(const void *left, const void *right, void *context)
{
    const struct tc_sample *a = left, *b = right;

    (void)context;
    if (a->thread != b->thread)
        return TC_ORDER(a->thread, b->thread);
    return a->start_ns != b->start_ns ? TC_ORDER(a->start_ns, b->start_ns)
                                      : TC_ORDER(a->end_ns, b->end_ns);
}

void tc_sort_samples(const struct tc_draft *draft, struct tc_interval window)
{
    struct tc_trace *trace = draft->trace;
    struct tc_sample *samples = trace->samples.at;
    uint32_t kept = 0;

    tc_sort(samples, trace->samples.count, sizeof *samples, by_thread_and_time, NULL);
    for (uint32_t i = 0; i < trace->samples.count; i++) {
        struct tc_sample sample = samples[i];
        bool follows = kept > 0 && samples[kept - 1].thread == sample.thread;

        if (sample.thread >= trace->threads.count)
            continue;
        sample.start_ns =
            TC_MAX(sample.start_ns, follows ? samples[kept - 1].end_ns : window.start_ns);
        sample.end_ns = TC_MIN(sample.end_ns, window.end_ns);
        /* Where a thread was last seen tells what a hung job waits for. */
        if (!trace->complete &&
            (i + 1 == trace->samples.count || samples[i + 1].thread != sample.thread))
            sample.start_ns = TC_MIN(sample.start_ns, window.end_ns);
        if (sample.start_ns <= sample.end_ns)
            samples[kept++] = sample;
    }
    trace->samples.count = kept;
}

static void refine_activities(struct tc_trace *trace, const struct tc_frames *frames)
{
    for (uint32_t i = 0; i < trace->samples.count; i++) {
        struct tc_sample *sample = &trace->samples.at[i];

        sample->activity = (uint8_t)tc_refine_activity(
            sample->activity, tc_stack_facts(frames, sample->stack)->signs);
    }
}

void tc_study_stacks(const struct tc_draft *draft)
{
    struct tc_frames *frames = tc_study_frames(draft->trace, draft->pool);

    draft->prepared->frames = frames;
    if (draft->trace->samples.count == 0)
        return;
    refine_activities(draft->trace, frames);
    tc_borrow_stacks(draft, frames);
    refine_activities(draft->trace, frames);
}
