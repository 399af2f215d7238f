#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "tests/unit/recording_builder.h"

static struct recording recording;
static struct tc_trace *trace;
static struct tc_error error;

#define ADD(member, ...) recording_add(&recording, (union tc_record){.member = {__VA_ARGS__}})
#define CALL(name, at, ...) \
    ADD(call, TC_RECORD_CALL, .call = name, .start_ns = at, .end_ns = (at) + 5, __VA_ARGS__)
#define ON(handle) .flags = TC_RECORDED_STREAM, .stream = handle, .context = 1
#define RANGE(type, at, ...) ADD(range, TC_RECORD_RANGE_##type, .time_ns = at, __VA_ARGS__)

static int begin(void **state)
{
    (void)state;
    recording_begin(&recording);
    return 0;
}

static int end(void **state)
{
    (void)state;
    tc_trace_free(trace);
    trace = NULL;
    return 0;
}

static void read_first(size_t size)
{
    tc_trace_free(trace);
    trace = recording_read(&recording, size, &error);
}

static void read_all(void)
{
    read_first(recording.size);
    assert_non_null(trace);
}

static const struct tc_call *call_at(int64_t start_ns)
{
    uint32_t i = 0;

    while (i < trace->calls.count && trace->calls.at[i].start_ns != start_ns)
        i++;
    assert_true(i < trace->calls.count);
    return &trace->calls.at[i];
}

static bool warns_of(const char *words)
{
    for (uint32_t i = 0; i < trace->notices.count; i++)
        if (strstr(tc_trace_text(trace, trace->notices.at[i].text), words))
            return true;
    return false;
}

static void each_life_of_a_handle_is_its_own(void **state)
{
    (void)state;
    recording_begin_thread(&recording, 1);
    CALL(LAUNCH, 10, ON(0x100));
    CALL(LAUNCH, 30, ON(0x100));
    CALL(EVENT_RECORD, 40, ON(0x100), .event = 9);
    CALL(LAUNCH, 70, ON(0x100));
    CALL(EVENT_QUERY, 90, .event = 9);
    recording_begin_thread(&recording, 2);
    CALL(STREAM_CREATE, 20, ON(0x100), .stream_flags = TC_STREAM_FLAG_NON_BLOCKING);
    CALL(STREAM_CREATE, 32, ON(0x100), .result = 2);
    CALL(EVENT_QUERY, 50, .event = 9, .result = TC_RESULT_NOT_READY);
    CALL(STREAM_CREATE, 60, ON(0x100));
    CALL(EVENT_CREATE, 80, .event = 9);
    read_all();

    assert_int_equal(trace->streams.count, 3);
    assert_int_equal(trace->streams.at[call_at(10)->stream].kind, TC_STREAM_UNKNOWN);
    assert_int_equal(trace->streams.at[call_at(30)->stream].kind, TC_STREAM_NON_BLOCKING);
    assert_int_equal(trace->streams.at[call_at(70)->stream].kind, TC_STREAM_BLOCKING);
    assert_int_equal(call_at(20)->stream, call_at(40)->stream);
    assert_int_equal(call_at(40)->event, call_at(50)->event);
    assert_int_not_equal(call_at(40)->event, call_at(90)->event);
    assert_int_equal(call_at(32)->flags, TC_CALL_FAILED);
    assert_int_equal(call_at(50)->flags, TC_CALL_NOT_READY);
    assert_int_equal(call_at(90)->flags, TC_CALL_READY);
}

static void default_streams_belong_to_a_context_or_a_thread(void **state)
{
    const uint8_t per_thread = TC_RECORDED_STREAM | TC_RECORDED_PER_THREAD;

    (void)state;
    recording_begin_thread(&recording, 1);
    CALL(LAUNCH, 10, ON(0), .correlation = 4);
    CALL(LAUNCH, 20, .flags = per_thread, .stream = TC_HANDLE_LEGACY, .context = 1);
    CALL(LAUNCH, 30, .flags = per_thread, .context = 1);
    CALL(LAUNCH, 40, ON(TC_HANDLE_PER_THREAD));
    CALL(DEVICE_SYNC, 50, .context = 2);
    recording_begin_thread(&recording, 2);
    CALL(LAUNCH, 60, ON(TC_HANDLE_PER_THREAD));
    ADD(op, TC_RECORD_OP, .name = TEXT_KERNEL, .correlation = 4, .stream = 7, .context = 1);
    ADD(context, TC_RECORD_CONTEXT, .context = 1, .device = 0, .legacy_stream = 7);
    ADD(context, TC_RECORD_CONTEXT, .context = 2, .device = 3, .legacy_stream = 8);
    read_all();

    assert_int_equal(call_at(10)->stream, trace->ops.at[0].stream);
    assert_int_equal(call_at(10)->stream, call_at(20)->stream);
    assert_int_equal(trace->streams.at[call_at(10)->stream].kind, TC_STREAM_LEGACY);
    assert_int_equal(call_at(30)->stream, call_at(40)->stream);
    assert_int_not_equal(call_at(40)->stream, call_at(60)->stream);
    assert_int_equal(trace->streams.at[call_at(60)->stream].kind, TC_STREAM_BLOCKING);
    assert_int_equal(trace->streams.at[call_at(50)->stream].device, 3);
    assert_string_equal(tc_trace_text(trace, trace->ops.at[0].name), "step(float*)");
    assert_true(trace->ops.at[0].start_ns == TC_NO_TIME && trace->ops.at[0].end_ns == TC_NO_TIME);
}

static void a_call_before_the_only_context_belongs_to_it(void **state)
{
    (void)state;
    recording_begin_thread(&recording, 1);
    CALL(MEMCPY, 10, .flags = TC_RECORDED_STREAM);
    CALL(MEMCPY, 20, ON(0));
    read_all();
    assert_int_equal(trace->streams.count, 1);
    assert_int_equal(trace->streams.at[0].context, 1);
}

static void operations_find_their_calls(void **state)
{
    (void)state;
    recording_begin_thread(&recording, 0);
    ADD(op, TC_RECORD_OP, TC_RECORDED_MEMCPY, .correlation = 50, .runtime_correlation = 1);
    ADD(op, TC_RECORD_OP, TC_RECORDED_MEMCPY, .correlation = 2, .runtime_correlation = 51);
    ADD(op, TC_RECORD_OP, TC_RECORDED_HOST_FUNCTION, .correlation = 3);
    recording_begin_thread(&recording, 1);
    CALL(MEMCPY, 10, ON(0), .correlation = 1, .transfer = {4, TC_RECORDED_DEVICE_TO_HOST});
    CALL(MEMCPY, 20, ON(0), .correlation = 2);
    CALL(HOST_FUNCTION, 30, ON(0x100), .correlation = 3);
    read_all();

    assert_int_equal(trace->ops.at[0].correlation, 1);
    assert_int_equal(trace->ops.at[1].correlation, 2);
    assert_int_equal(trace->ops.at[2].stream, call_at(30)->stream);
    assert_int_equal(call_at(10)->bytes, 4);
    assert_int_equal(call_at(10)->direction, TC_DEVICE_TO_HOST);
    assert_int_equal(trace->threads.count, 1);
}

static void check_span(uint32_t index, const char *name, int64_t start_ns, int64_t end_ns)
{
    assert_string_equal(tc_trace_text(trace, trace->spans.at[index].name), name);
    assert_int_equal(trace->spans.at[index].start_ns, start_ns);
    assert_int_equal(trace->spans.at[index].end_ns, end_ns);
}

static void ranges_pair_by_thread_domain_and_id(void **state)
{
    (void)state;
    recording_begin_thread(&recording, 1);
    RANGE(POP, 5, .name = 0);
    RANGE(PUSH, 10, .name = TEXT_OUTER);
    RANGE(PUSH, 20, .name = TEXT_INNER, .domain = TEXT_FILE);
    RANGE(POP, 30, .name = 0);
    RANGE(END, 50, .id = 8);
    recording_begin_thread(&recording, 2);
    RANGE(POP, 35, .domain = TEXT_FILE);
    RANGE(START, 40, .id = 8);
    read_all();

    assert_int_equal(trace->spans.count, 3);
    check_span(0, "outer", 10, 30);
    check_span(1, "unnamed range", 40, 50);
    check_span(2, "inner", 20, 50);
    assert_int_equal(trace->spans.at[1].kind, TC_SPAN_ASYNC_RANGE);
}

#define FAULT(from, to) \
    ADD(span, TC_RECORD_SPAN, TC_RECORDED_PAGE_FAULT, .start_ns = (from), .end_ns = (to))

static void page_faults_find_their_transfers_in_any_order(void **state)
{
    const int64_t late = 9000000;
    const int64_t expected[][2] = {
        {100, 200}, {200, 260}, {260, 270}, {300, 400}, {late, late + 9}};

    (void)state;
    recording_begin_thread(&recording, 1);
    FAULT(380, 400);
    FAULT(220, 260);
    FAULT(late, late + 9);
    FAULT(300, 300);
    FAULT(240, 270);
    FAULT(230, 250);
    FAULT(150, 200);
    FAULT(500, 500);
    FAULT(0, 50);
    FAULT(100, 100);
    read_all();

    assert_int_equal(trace->spans.count, sizeof expected / sizeof *expected);
    for (uint32_t i = 0; i < trace->spans.count; i++) {
        assert_int_equal(trace->spans.at[i].start_ns, expected[i][0]);
        assert_int_equal(trace->spans.at[i].end_ns, expected[i][1]);
    }
}

static void a_killed_process_is_incomplete(void **state)
{
    (void)state;
    recording_begin_thread(&recording, 1);
    ADD(call, TC_RECORD_CALL, .call = DEVICE_SYNC, .start_ns = 10);
    recording.header.flags = TC_RECORDING_DEVICE;
    recording.header.alive_ns = 900;
    recording.header.device_until_ns = 7;
    read_all();

    assert_false(trace->complete);
    assert_true(warns_of("killed"));
    assert_int_equal(call_at(10)->flags, TC_CALL_UNFINISHED);
    assert_int_equal(call_at(10)->end_ns, 900);
    assert_int_equal(trace->device_until_ns, 7);
}

static void losses_are_counted(void **state)
{
    (void)state;
    recording.header.dropped_device = 3;
    recording.header.dropped_host = 4;
    recording.header.stopped_ns = 80;
    memset(recording.header.stop_reason, 'x', sizeof recording.header.stop_reason);
    read_all();

    assert_false(trace->complete);
    assert_int_equal(trace->dropped, 7);
    assert_int_equal(trace->to_ns, 80);
    assert_true(warns_of("dropped 3") && warns_of("xxx"));
}

static void what_a_later_release_adds_is_skipped(void **state)
{
    (void)state;
    recording_add_blob(&recording, 999, 1, "new", 3);
    recording.record_size += 16;
    recording_begin_thread(&recording, 1);
    ADD(call, 200);
    CALL(LAUNCH, 10, .flags = 0x80);
    recording.size += TC_RECORDING_PAGE; /* a chunk that was never begun */
    recording_begin_thread(&recording, 2);
    CALL(LAUNCH, 20, .flags = TC_RECORDED_NESTED);
    read_all();

    assert_true(trace->complete);
    assert_int_equal(trace->calls.count, 2);
    assert_int_equal(call_at(10)->flags, 0);
    assert_int_equal(call_at(20)->flags, TC_CALL_NESTED);
}

static void other_files_are_refused_by_name(void **state)
{
    (void)state;
    recording.header.version = 3;
    read_first(recording.size);
    assert_null(trace);
    assert_non_null(strstr(error.message, "format version 3"));
    assert_true(tc_is_recording(recording.bytes, 64));

    recording.bytes[1] = 'x';
    read_first(recording.size);
    assert_null(trace);
    assert_non_null(strstr(error.message, "not a tracecp recording"));
    assert_false(tc_is_recording(recording.bytes, 64));
}

#define SAMPLE_CALLS 3

static void build_sample(void)
{
    struct tc_module_blob module = {.path = TEXT_FILE};
    struct tc_recorded_frame frames[] = {
        {TC_RECORDED_NATIVE, .module = 1, .offset = 0x40},
        {TC_RECORDED_PYTHON, .line = 3, .python = {TEXT_FILE, TEXT_INNER}},
    };

    recording_add_blob(&recording, TC_BLOB_MODULE, 1, &module, sizeof module);
    recording_add_blob(&recording, TC_BLOB_STACK, 2, frames, sizeof frames);
    recording_begin_thread(&recording, 1);
    CALL(STREAM_CREATE, 10, ON(0x100));
    CALL(EVENT_RECORD, 20, ON(0x100), .event = 5, .correlation = 1);
    CALL(STREAM_SYNC, 30, ON(0x100), .stack = 2);
    RANGE(PUSH, 40, .name = TEXT_OUTER);
    RANGE(START, 40, .id = 1);
    RANGE(END, 50, .id = 1);
    ADD(op, TC_RECORD_OP, .name = TEXT_KERNEL, .correlation = 1, .start_ns = 21, .end_ns = 29);
    ADD(span, TC_RECORD_SPAN, TC_RECORDED_OVERHEAD, .start_ns = 1, .end_ns = 2);
    ADD(thread, TC_RECORD_THREAD, .name = TEXT_INNER, .thread = 1);
    ADD(stream, TC_RECORD_STREAM, .stream = 4);
    ADD(context, TC_RECORD_CONTEXT, .context = 1);
    ADD(device, TC_RECORD_DEVICE, .name = TEXT_OUTER);
}

static void cut_at_any_byte_it_is_partial_or_refused(void **state)
{
    const size_t first_record = 2 * (size_t)TC_RECORDING_PAGE + TC_CHUNK_SIZE_IN_VERSION_1;

    (void)state;
    build_sample();
    for (size_t size = 0; size < recording.size; size++) {
        read_first(size);
        if (size < sizeof recording.header) {
            assert_null(trace);
            assert_non_null(strstr(error.message, size == 0 ? "empty" : "cut short at byte"));
            continue;
        }
        size_t records = size < first_record ? 0 : (size - first_record) / recording.record_size;
        assert_non_null(trace);
        assert_false(trace->complete);
        assert_true(warns_of("cut short"));
        assert_int_equal(trace->calls.count, records < SAMPLE_CALLS ? records : SAMPLE_CALLS);
    }
    read_all();
    assert_true(trace->complete);
    assert_int_equal(trace->stacks.count, 2);
}

static void check_indexes(void)
{
    for (uint32_t i = 0; i < trace->calls.count; i++) {
        const struct tc_call *call = &trace->calls.at[i];

        assert_true(call->thread < trace->threads.count && tc_trace_text(trace, call->name));
        assert_true(call->stream == TC_NONE || call->stream < trace->streams.count);
        assert_true(call->stack == TC_NONE || call->stack < trace->stacks.count);
    }
    for (uint32_t i = 0; i < trace->ops.count; i++)
        assert_true(trace->ops.at[i].stream < trace->streams.count);
    for (uint32_t i = 0; i < trace->spans.count; i++)
        assert_true(trace->spans.at[i].thread < trace->threads.count);
}

static void damage_to_any_byte_leaves_a_sound_trace(void **state)
{
    const size_t used_of_each_page = 640;

    (void)state;
    build_sample();
    for (size_t at = 0; at < recording.size; at++)
        for (int flip = 1; at % TC_RECORDING_PAGE < used_of_each_page && flip < 256; flip += 254) {
            recording.bytes[at] = (char)(recording.bytes[at] ^ flip);
            read_first(recording.size);
            if (trace)
                check_indexes();
            recording.bytes[at] = (char)(recording.bytes[at] ^ flip);
        }
    recording.bytes[2 * (size_t)TC_RECORDING_PAGE] = 'x';
    read_all();
    assert_false(trace->complete);
    assert_true(warns_of("damaged at byte 8192"));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(each_life_of_a_handle_is_its_own),
        TEST(default_streams_belong_to_a_context_or_a_thread),
        TEST(a_call_before_the_only_context_belongs_to_it),
        TEST(operations_find_their_calls),
        TEST(ranges_pair_by_thread_domain_and_id),
        TEST(page_faults_find_their_transfers_in_any_order),
        TEST(a_killed_process_is_incomplete),
        TEST(losses_are_counted),
        TEST(what_a_later_release_adds_is_skipped),
        TEST(other_files_are_refused_by_name),
        TEST(cut_at_any_byte_it_is_partial_or_refused),
        TEST(damage_to_any_byte_leaves_a_sound_trace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
