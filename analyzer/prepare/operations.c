/* The report's table of what ran, by name. */
#include <string.h>

#include "analyzer/prepare/prepare.h"

static const struct {
    const char *type, *kind;
} descriptions[] = {
    [TC_OPERATION_RANGE] = {"host", "range"},
    [TC_OPERATION_ASYNC_RANGE] = {"async", "range"},
    [TC_OPERATION_OPERATOR] = {"host", "operator"},
    [TC_OPERATION_FUNCTION] = {"host", "function"},
    [TC_OPERATION_INNER_CALL] = {"host", "inner_api"},
    [TC_OPERATION_OVERHEAD] = {"host", "overhead"},
    [TC_OPERATION_STARTUP] = {"host", "startup"},
    [TC_OPERATION_CALL] = {"host", "api"},
    [TC_OPERATION_DEVICE + TC_OP_KERNEL] = {"device", "kernel"},
    [TC_OPERATION_DEVICE + TC_OP_MEMCPY] = {"device", "memcpy"},
    [TC_OPERATION_DEVICE + TC_OP_MEMSET] = {"device", "memset"},
    [TC_OPERATION_DEVICE + TC_OP_GRAPH] = {"device", "graph"},
    [TC_OPERATION_DEVICE + TC_OP_HOST_FUNCTION] = {"device", "host_function"},
};

struct tc_operation *tc_operation_row(struct tc_analysis *analysis, uint32_t kind, uint32_t name)
{
    struct tc_report *report = analysis->report;
    uint32_t row = tc_pool_number(&analysis->pool, analysis->operation_index, tc_pair(kind, name));

    if (row == report->operations.count) {
        bool has_self_time = kind < TC_OPERATION_DEVICE && kind != TC_OPERATION_ASYNC_RANGE;
        TC_APPEND(report->pool, report->operations,
                  (struct tc_operation){tc_keep_text(analysis, name), descriptions[kind].type,
                                        descriptions[kind].kind,
                                        .self_ns = has_self_time ? 0 : TC_UNKNOWN});
    }
    return &report->operations.at[row];
}

static bool names_collective(const char *name)
{
    static const char *const marks[] = {"nccl", "nvshmem"};
    size_t own_name = strcspn(name, "<(");

    for (size_t i = 0; i < TC_LENGTH(marks); i++) {
        const char *found = strcasestr(name, marks[i]);
        if (found && (size_t)(found - name) < own_name)
            return true;
    }
    return false;
}

enum tc_category tc_op_category(const struct tc_analysis *analysis, uint32_t op)
{
    const struct tc_op *ran = &analysis->trace->ops.at[op];

    switch (ran->kind) {
    case TC_OP_MEMCPY:
        return TC_CATEGORY_MEMCPY;
    case TC_OP_MEMSET:
        return TC_CATEGORY_MEMSET;
    case TC_OP_HOST_FUNCTION:
        return TC_CATEGORY_HOST;
    default:
        return analysis->is_collective[ran->name] ? TC_CATEGORY_COMMUNICATION : TC_CATEGORY_KERNEL;
    }
}

void tc_total_device_operations(struct tc_analysis *analysis)
{
    const struct tc_trace *trace = analysis->trace;
    struct tc_report *report = analysis->report;
    struct busy {
        int64_t ns, until_ns;
    } *streams = TC_NEW(&analysis->pool, struct busy, trace->streams.count);

    analysis->is_collective = TC_NEW(&analysis->pool, bool, tc_trace_text_count(trace));
    for (uint32_t i = 0; i < trace->ops.count; i++) {
        const struct tc_op *op = &trace->ops.at[i];
        struct tc_operation *row =
            tc_operation_row(analysis, TC_OPERATION_DEVICE + op->kind, op->name);
        struct busy *busy = &streams[op->stream];

        if (row->count++ == 0)
            analysis->is_collective[op->name] = names_collective(row->name);
        row->total_ns += op->end_ns - op->start_ns;
        if (tc_op_category(analysis, i) == TC_CATEGORY_COMMUNICATION)
            report->communication_ns += op->end_ns - op->start_ns;
        busy->ns += TC_MAX(op->end_ns - TC_MAX(op->start_ns, busy->until_ns), 0);
        busy->until_ns = TC_MAX(busy->until_ns, op->end_ns);
        report->busiest_stream_ns = TC_MAX(report->busiest_stream_ns, busy->ns);
    }
    tc_pool_release(&analysis->pool, streams);
    if (!tc_has_device_evidence(analysis))
        report->busiest_stream_ns = report->communication_ns = TC_UNKNOWN;
}
