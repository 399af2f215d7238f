#include "tests/unit/sampled.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define PERIOD_NS (1000 * US)

static int64_t next_look_ns;
static uint64_t dice;

uint32_t stack_named(struct model *run, const char *frames)
{
    uint32_t stack = TC_NONE;

    while (*frames) {
        char *function = NULL;
        size_t file_length = strcspn(frames, ":");
        uint32_t line = (uint32_t)strtoul(frames + file_length + 1, &function, 10);
        size_t function_length = strcspn(++function, " ");
        struct tc_frame frame = {0,
                                 tc_trace_intern_bytes(run->trace, function, function_length),
                                 tc_trace_intern_bytes(run->trace, frames, file_length),
                                 TC_NONE,
                                 line,
                                 TC_NONE,
                                 TC_FRAME_PYTHON};

        stack = tc_trace_stack(run->trace, tc_trace_frame(run->trace, &frame), stack);
        frames = function + function_length + (function[function_length] == ' ');
    }
    return stack;
}

void sampled_start(struct model *run)
{
    run->trace->sample_period_ns = PERIOD_NS;
    run->trace->run.pid = run->trace->threads.at[run->thread].id;
    next_look_ns = 0;
    dice = 1;
}

void spend(struct model *run, const char *frames, enum tc_activity activity, int64_t us)
{
    int64_t from = run->now_ns;

    model_work(run, us);
    while (next_look_ns < run->now_ns) {
        if (next_look_ns > from)
            tc_trace_add_sample(run->trace,
                                &(struct tc_sample){next_look_ns, next_look_ns, run->thread,
                                                    stack_named(run, frames), TC_NONE, 1,
                                                    (uint8_t)activity});
        dice = dice * UINT64_C(6364136223846793005) + 1;
        next_look_ns += PERIOD_NS / 2 + (int64_t)(dice >> 33) % PERIOD_NS;
    }
}

void was_at(struct model *run, int64_t thread, const char *frames, enum tc_activity activity,
            int64_t from_ns)
{
    tc_trace_add_sample(
        run->trace, &(struct tc_sample){from_ns, run->now_ns, tc_trace_thread(run->trace, thread),
                                        stack_named(run, frames), TC_NONE, 2, (uint8_t)activity});
}

void launch_at(struct model *run, const char *frames, const char *kernel, int64_t us)
{
    model_launch(run, kernel, FIRST, us);
    run->trace->calls.at[run->trace->calls.count - 1].stack =
        frames ? stack_named(run, frames) : TC_NONE;
}

const struct tc_host_site *host_site_at(const struct tc_report *report, uint32_t line,
                                        enum tc_activity activity)
{
    for (uint32_t i = 0; i < report->host_sites.count; i++)
        if (report->host_sites.at[i].place.line == line &&
            report->host_sites.at[i].activity == activity)
            return &report->host_sites.at[i];
    fail_msg("no host site at line %u is %s", line, tc_activity_name(activity));
    return NULL;
}

const struct tc_launch_site *launch_site_at(const struct tc_report *report, uint32_t line)
{
    for (uint32_t i = 0; i < report->launch_sites.count; i++)
        if (report->launch_sites.at[i].place.line == line)
            return &report->launch_sites.at[i];
    fail_msg("no launch site at line %u", line);
    return NULL;
}
