/* Totals of what ran, by name. */
#include "analyzer/prepare/prepare.h"
#include "tracecp/collectives.h"

static const struct {
    const char *type, *kind;
    bool has_self_time;
} descriptions[] = {
    [TC_SPAN_RANGE] = {"host", "range", true},
    [TC_SPAN_ASYNC_RANGE] = {"async", "range"},
    [TC_SPAN_OPERATOR] = {"host", "operator", true},
    [TC_SPAN_FUNCTION] = {"host", "function", true},
    [TC_SPAN_INNER_CALL] = {"host", "inner_api", true},
    [TC_SPAN_OVERHEAD] = {"host", "overhead", true},
    [TC_SPAN_STARTUP] = {"host", "startup", true},
    [TC_ROW_CALL] = {"host", "api", true},
    [TC_ROW_DEVICE + TC_OP_KERNEL] = {"device", "kernel"},
    [TC_ROW_DEVICE + TC_OP_MEMCPY] = {"device", "memcpy"},
    [TC_ROW_DEVICE + TC_OP_MEMSET] = {"device", "memset"},
    [TC_ROW_DEVICE + TC_OP_GRAPH] = {"device", "graph"},
    [TC_ROW_DEVICE + TC_OP_HOST_FUNCTION] = {"device", "host_function"},
};

uint32_t tc_number_row(const struct tc_draft *draft, uint32_t kind, uint32_t name)
{
    struct tc_prepared *prepared = draft->prepared;
    uint32_t row = tc_pool_number(draft->pool, prepared->row_numbers, tc_pair(kind, name));

    if (row == prepared->rows.count)
        TC_APPEND(
            draft->pool, prepared->rows,
            (struct tc_operation){tc_trace_text(draft->trace, name), descriptions[kind].type,
                                  descriptions[kind].kind,
                                  .self_ns = descriptions[kind].has_self_time ? 0 : TC_UNKNOWN});
    return row;
}

void tc_total_device_operations(const struct tc_draft *draft)
{
    const struct tc_trace *trace = draft->trace;
    struct tc_prepared *prepared = draft->prepared;
    int64_t *busy_until_ns = TC_NEW(draft->pool, int64_t, trace->streams.count);

    prepared->latest_rows = TC_NEW(draft->pool, struct tc_latest_row, tc_trace_text_count(trace));
    prepared->busy_ns = TC_NEW(draft->pool, int64_t, trace->streams.count);
    draft->prepared->is_collective = TC_NEW(draft->pool, bool, tc_trace_text_count(trace));
    for (uint32_t i = 0; i < trace->ops.count; i++) {
        const struct tc_op *op = &trace->ops.at[i];
        uint32_t rows = prepared->rows.count;
        struct tc_operation *row = tc_row_of(draft, TC_ROW_DEVICE + op->kind, op->name);
        int64_t own_ns = tc_own_ns(prepared, op->start_ns, op->end_ns);
        int64_t *until_ns = &busy_until_ns[op->stream];

        if (prepared->rows.count > rows)
            prepared->is_collective[op->name] =
                tc_collective_kind_of_kernel(row->name) != TC_COLLECTIVE_NONE;
        row->count += tc_owns(prepared, op->start_ns);
        row->total_ns += own_ns;
        if (tc_category_of_op(prepared, i) == TC_CATEGORY_COMMUNICATION)
            prepared->communication_ns += own_ns;
        prepared->busy_ns[op->stream] +=
            tc_own_ns(prepared, TC_MAX(op->start_ns, *until_ns), op->end_ns);
        *until_ns = TC_MAX(*until_ns, op->end_ns);
    }
    tc_pool_release(draft->pool, busy_until_ns);
    if (!tc_has_device_evidence(prepared))
        prepared->communication_ns = TC_UNKNOWN;
}
