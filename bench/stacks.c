/* The two things that bench/stacks.py times. Stacks are taken for real, and recorded nowhere. */
#include "preload/recorder/recorder.h"
#include "preload/stack/stack.h"
#include "tracecp/recording_reader.h"

#define EXPORTED __attribute__((visibility("default")))

bool tc_record_blob(uint32_t type, uint32_t id, const void *payload, size_t size)
{
    (void)type, (void)id, (void)payload, (void)size;
    return true;
}

static uint64_t latest_hash;

uint32_t tc_recall_blob(uint64_t hash)
{
    return hash == latest_hash;
}

uint32_t tc_intern_blob(uint32_t type, uint64_t hash, const void *payload, size_t size)
{
    latest_hash = hash;
    return tc_record_blob(type, 1, payload, size);
}

uint32_t tc_record_string(const char *text, size_t length)
{
    (void)text, (void)length;
    return 1;
}

uint32_t tc_record_text(const char *text)
{
    return tc_record_string(text, 0);
}

void tc_record_notice(enum tc_notice_code code, const char *format, ...)
{
    (void)code, (void)format;
}

void tc_record_overhead(const char *name, int64_t start_ns)
{
    (void)name, (void)start_ns;
}

static double cpu_time_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* Nanoseconds for each capture, below this many more frames; negative if one failed. */
// NOLINTNEXTLINE(misc-no-recursion)
EXPORTED __attribute__((noinline)) double time_capture(int depth, int repeats)
{
    if (depth > 0) {
        volatile double result = time_capture(depth - 1, repeats); /* no tail call */
        return result;
    }
    tc_stack_start();
    double start_ns = cpu_time_ns();
    for (int i = 0; i < repeats; i++)
        if (tc_stack_capture() == 0)
            return -1;
    return (cpu_time_ns() - start_ns) / repeats;
}

/* The number of calls and operations read, or -1. */
EXPORTED int64_t read_recording(const char *path)
{
    struct tc_error error;
    struct tc_trace *trace = tc_recording_read(path, &error);
    int64_t events = trace ? (int64_t)trace->calls.count + trace->ops.count : -1;

    tc_trace_free(trace);
    return events;
}
