/*
 * What PyTorch says of a collective, in the arguments of its kernel and of its operator. A kernel
 * that serves a group of calls has none of theirs, and neither has any in old traces.
 */
#include <stdlib.h>

#include "common/sort.h"
#include "inputs/kineto_import.h"
#include "tracecp/collectives.h"

static int64_t bytes_in_element(struct tc_text type)
{
    static const struct {
        const char *prefix;
        int64_t bytes;
    } types[] = {
        {"ComplexDouble", 16}, {"ComplexFloat", 8}, {"Double", 8}, {"Long", 8}, {"Float8", 1},
        {"Float4", 1},         {"Float", 4},        {"Int", 4},    {"Half", 2}, {"BFloat16", 2},
        {"Short", 2},          {"Byte", 1},         {"Char", 1},   {"Bool", 1},
    };

    for (size_t i = 0; i < TC_LENGTH(types); i++)
        if (tc_text_starts(type, types[i].prefix))
            return types[i].bytes;
    return 0;
}

static int64_t bytes_of(const struct tc_kineto_event *event)
{
    int64_t in = tc_event_number(event, TC_FIELD_ELEMENTS_IN);
    int64_t out = tc_event_number(event, TC_FIELD_ELEMENTS_OUT);
    int64_t elements = TC_MAX(in, out), bytes;
    int64_t size = bytes_in_element(event->texts[TC_FIELD_ELEMENT_TYPE]);

    return elements < 0 || !size || __builtin_mul_overflow(elements, size, &bytes) ? -1 : bytes;
}

/* FNV-1a, since texts have other numbers in each process. */
static uint64_t hash_on(uint64_t hash, struct tc_text text)
{
    for (size_t i = 0; i <= text.length; i++)
        hash = (hash ^ (i < text.length ? (uint8_t)text.at[i] : 0)) * UINT64_C(0x100000001b3);
    return hash;
}

static int32_t rank_of(int64_t number)
{
    return number >= 0 && number <= INT32_MAX ? (int32_t)number : -1;
}

void tc_kineto_describe_collective(struct tc_kineto *kineto, const struct tc_kineto_event *event,
                                   const struct tc_span *span)
{
    struct tc_builder *builder = &kineto->builder;
    struct tc_text group = event->texts[TC_FIELD_GROUP], ranks = event->texts[TC_FIELD_GROUP_RANKS];
    struct tc_text name = event->texts[TC_FIELD_COLLECTIVE];
    int64_t sequence = tc_event_number(event, TC_FIELD_SEQUENCE);
    struct tc_collective collective = {
        .time_ns = span ? span->start_ns : 0,
        .bytes = bytes_of(event),
        .thread = span ? span->thread : TC_NONE,
        .peer = rank_of(tc_event_number(event, TC_FIELD_PEER)),
        .rank_count = rank_of(tc_event_number(event, TC_FIELD_GROUP_SIZE)),
        .correlation = span ? 0 : tc_correlation_of(tc_event_number(event, TC_FIELD_CORRELATION)),
        .name_plus_one = tc_builder_intern(builder, name) + 1,
    };

    if (group.length || ranks.length)
        collective.communicator = hash_on(hash_on(UINT64_C(0xcbf29ce484222325), group), ranks) | 1;
    /* PyTorch counts all of a group's sends and receives together, which differs by rank. */
    if (sequence >= 0 && collective.peer < 0 && !tc_text_find(name, "send") &&
        !tc_text_find(name, "recv"))
        collective.sequence = (uint64_t)sequence + 1;
    /* These launch nothing of their own. */
    if (tc_text_is(name, "coalesced") || tc_text_is(name, "wait") || tc_text_is(name, "init") ||
        (span && collective.rank_count == 1))
        return;
    if (span)
        TC_BUILDER_PUSH(builder, kineto->collective_calls, collective);
    else if (collective.correlation)
        TC_BUILDER_PUSH(builder, builder->trace->collectives, collective);
}

/* A launch, or the start of a collective's operator. */
struct mark {
    int64_t time_ns;
    uint32_t thread;
    uint32_t call;        /* of the collectives; TC_NONE for a launch */
    uint32_t correlation; /* of a kernel that lacks a description; else 0 */
};

typedef TC_ARRAY(struct mark) mark_list;

static int compare_marks(const void *left, const void *right, void *context)
{
    const struct mark *a = left, *b = right;

    (void)context;
    if (a->thread != b->thread)
        return TC_ORDER(a->thread, b->thread);
    return a->time_ns != b->time_ns ? TC_ORDER(a->time_ns, b->time_ns) : TC_ORDER(a->call, b->call);
}

static void mark_launches(struct tc_builder *builder, mark_list *marks)
{
    const struct tc_trace *trace = builder->trace;
    struct tc_map kinds = {0}, lacks = {0}; /* by name, and by correlation */

    for (uint32_t i = 0; i < trace->ops.count; i++) {
        const struct tc_op *op = &trace->ops.at[i];

        if (op->kind != TC_OP_KERNEL)
            continue;
        if (tc_map_get(&kinds, op->name) == TC_NONE)
            tc_builder_remember(builder, &kinds, op->name,
                                tc_collective_kind_of_kernel(tc_trace_text(trace, op->name)));
        tc_builder_remember(builder, &lacks, op->correlation,
                            tc_map_get(&kinds, op->name) != TC_COLLECTIVE_NONE);
    }
    for (uint32_t i = 0; i < trace->collectives.count; i++)
        tc_builder_remember(builder, &lacks, trace->collectives.at[i].correlation, false);
    for (uint32_t i = 0; i < trace->calls.count; i++) {
        const struct tc_call *call = &trace->calls.at[i];
        uint32_t is_lacking = tc_map_get(&lacks, call->correlation);

        /* In a hang, the kernel has not ended and so has no record. */
        if (is_lacking != TC_NONE || call->role == TC_ROLE_LAUNCH)
            TC_BUILDER_PUSH(builder, *marks,
                            (struct mark){call->start_ns, call->thread, TC_NONE,
                                          is_lacking ? call->correlation : 0});
    }
    tc_map_free(&kinds);
    tc_map_free(&lacks);
}

/* A kernel with no description serves the calls that its thread made since its last launch. */
static void describe_by_calls(struct tc_kineto *kineto)
{
    struct tc_builder *builder = &kineto->builder;
    const struct tc_collective *calls = kineto->collective_calls.at;
    mark_list marks = {0};

    for (uint32_t i = 0; i < kineto->collective_calls.count; i++)
        TC_BUILDER_PUSH(builder, marks, (struct mark){calls[i].time_ns, calls[i].thread, i, 0});
    mark_launches(builder, &marks);
    tc_sort(marks.at, marks.count, sizeof *marks.at, compare_marks, NULL);
    for (uint32_t i = 0, first = 0; i < marks.count; i++) {
        if (marks.at[i].thread != marks.at[first].thread)
            first = i;
        if (marks.at[i].call != TC_NONE)
            continue;
        for (; marks.at[i].correlation && first < i; first++) {
            struct tc_collective served = calls[marks.at[first].call];

            served.correlation = marks.at[i].correlation;
            TC_BUILDER_PUSH(builder, builder->trace->collectives, served);
        }
        first = i + 1;
    }
    free(marks.at);
}

void tc_kineto_finish_collectives(struct tc_kineto *kineto)
{
    struct tc_trace *trace = kineto->builder.trace;

    if (kineto->collective_calls.count)
        describe_by_calls(kineto);
    /* The header of a merged file is that of only one of its processes. */
    for (uint32_t i = 0; i < trace->collectives.count; i++)
        trace->collectives.at[i].rank = kineto->owners ? -1 : rank_of(trace->run.rank);
}
