#include "preload/calls/host_function.h"

#include "preload/cupti/client.h"
#include "preload/recorder/graph_capture.h"
#include "preload/recorder/recorder.h"

/* Slots are never reused: a graph whose capture we missed could run one again at any time. */
enum {
    MOST_TIMED = 1 << 18
};

static struct timed_function {
    void *function, *data;
    uint32_t correlation;
} timed_functions[MOST_TIMED];
static uint64_t queued;

static void record_run(const struct timed_function *timed, int64_t start_ns)
{
    union tc_record record = {.op = {.type = TC_RECORD_OP,
                                     .kind = TC_RECORDED_HOST_FUNCTION,
                                     .correlation = TC_LOAD(timed->correlation),
                                     .start_ns = start_ns,
                                     .end_ns = tc_now(),
                                     .stream = TC_RECORDED_NO_STREAM}};
    if (record.op.correlation)
        tc_append_side(&record);
}

static void run_host_function(void *data)
{
    const struct timed_function *timed = data;
    int64_t start_ns = tc_now();
    ((void (*)(void *))timed->function)(timed->data);
    record_run(timed, start_ns);
}

static void run_stream_callback(void *stream, int status, void *data)
{
    const struct timed_function *timed = data;
    int64_t start_ns = tc_now();
    ((void (*)(void *, int, void *))timed->function)(stream, status, timed->data);
    record_run(timed, start_ns);
}

void tc_time_host_function(struct tc_open_call *call, const struct tc_arguments *arguments)
{
    /* The program can read a graph's nodes back, and must find its own function there. */
    if (!*arguments->host_function || tc_is_capturing_graph() || !tc_cupti_is_tracing())
        return;
    uint64_t number = TC_ADD(queued, 1) - 1;
    if (number == MOST_TIMED)
        tc_record_notice(TC_NOTICE_CAPTURE_LIMIT, "Only the first %d host callbacks were timed.",
                         MOST_TIMED);
    if (number >= MOST_TIMED)
        return;
    struct timed_function *timed = &timed_functions[number];
    timed->function = *arguments->host_function;
    timed->data = *arguments->user_data;
    call->correlation_copy = &timed->correlation;
    *arguments->host_function =
        arguments->takes_status ? (void *)run_stream_callback : (void *)run_host_function;
    *arguments->user_data = timed;
}
