#include "cli/html/layout.h"

#include <stdlib.h>

#define MOST_ROWS 4096
#define MOST_DEPTH 200
#define PATH_ROW 0
#define NO_ROW UINT16_MAX

struct row_state {
    int64_t events, last_end_ns;
    int64_t grain_ns; /* the longest that a shared item may be; 0 if none is shared */
    uint32_t deeper;  /* the next row of its band */
    bool is_open;     /* its last item may take more events */
    int64_t longest_ns;
};

/* The row of each of the trace's calls, operations or spans, and its item's place in that row. */
struct places {
    uint16_t *rows;
    uint32_t *items;
};

struct builder {
    struct tc_layout *layout;
    struct tc_pool *pool;
    const struct tc_trace *trace;
    const struct tc_analysis *analysis;
    struct row_state *states;
    uint32_t *top_rows; /* by track and band */
    struct places calls, ops, spans;
    unsigned short seed[3];
};

static enum tc_band band_of(const struct tc_span *span)
{
    static const enum tc_band bands[] = {
        [TC_SPAN_RANGE] = TC_BAND_RANGE,       [TC_SPAN_ASYNC_RANGE] = TC_BAND_ASYNC_RANGE,
        [TC_SPAN_OPERATOR] = TC_BAND_OPERATOR, [TC_SPAN_FUNCTION] = TC_BAND_FUNCTION,
        [TC_SPAN_INNER_CALL] = TC_BAND_INNER,  [TC_SPAN_OVERHEAD] = TC_BAND_INNER,
        [TC_SPAN_STARTUP] = TC_BAND_INNER,
    };

    return bands[span->kind];
}

/* The first row with room. For events that nest, that is their depth. */
static uint16_t choose_row(struct builder *builder, uint32_t track, enum tc_band band,
                           int64_t start, int64_t end)
{
    struct tc_layout *layout = builder->layout;
    uint32_t *row = &builder->top_rows[(size_t)track * TC_BAND_COUNT + band], depth = 0;

    for (; *row != TC_NONE && builder->states[*row].last_end_ns > start; depth++)
        row = &builder->states[*row].deeper;
    if (*row == TC_NONE) {
        if (depth == MOST_DEPTH || layout->rows.count == MOST_ROWS) {
            layout->left_out++;
            return NO_ROW;
        }
        *row = layout->rows.count;
        builder->states[*row].deeper = TC_NONE;
        TC_APPEND(builder->pool, layout->rows,
                  (struct tc_row){.track = track, .depth = depth, .band = band});
    }
    builder->states[*row].last_end_ns = end;
    builder->states[*row].events++;
    return (uint16_t)*row;
}

static void choose_rows(struct builder *builder)
{
    const struct tc_trace *trace = builder->trace;

    TC_APPEND(builder->pool, builder->layout->rows,
              (struct tc_row){.track = TC_NONE, .band = TC_BAND_PATH});
    builder->states[PATH_ROW].events = tc_analysis_report(builder->analysis)->segments_total;
    for (uint32_t i = 0; i < trace->ops.count; i++) {
        const struct tc_op *op = &trace->ops.at[i];
        builder->ops.rows[i] = choose_row(builder, trace->threads.count + op->stream,
                                          TC_BAND_DEVICE, op->start_ns, op->end_ns);
    }
    for (uint32_t i = 0; i < trace->calls.count; i++) {
        const struct tc_call *call = &trace->calls.at[i];
        builder->calls.rows[i] =
            choose_row(builder, call->thread, TC_BAND_CALL, call->start_ns, call->end_ns);
    }
    for (uint32_t i = 0; i < trace->spans.count; i++) {
        const struct tc_span *span = &trace->spans.at[i];
        builder->spans.rows[i] =
            choose_row(builder, span->thread, band_of(span), span->start_ns, span->end_ns);
    }
}

static int64_t items_if_capped(const struct builder *builder, int64_t cap)
{
    int64_t items = 0;

    for (uint32_t i = 0; i < builder->layout->rows.count; i++)
        items += TC_MIN(builder->states[i].events, cap);
    return items;
}

/* Rows with few events keep them all, and the others share what is left of the budget. */
static void choose_grains(struct builder *builder, int64_t budget)
{
    int64_t window = tc_analysis_report(builder->analysis)->window_ns, cap = TC_MAX(budget, 2);

    while (cap > 4 && items_if_capped(builder, cap) > budget)
        cap -= cap / 4;
    /* Any two neighbouring items span more than a grain, or they would be one. */
    for (uint32_t i = 0; i < builder->layout->rows.count; i++)
        if (builder->states[i].events > cap)
            builder->states[i].grain_ns = window / (cap / 2) + 1;
}

static bool is_in_detail(const struct tc_layout *layout, int64_t start, int64_t end)
{
    for (uint32_t i = 0; i < layout->detail_count; i++)
        if (start < layout->details[i].end_ns && end >= layout->details[i].start_ns)
            return true;
    return false;
}

/*
 * A shared item is named after its longest event. On the path that would hide the categories whose
 * segments are short, so there each segment has a chance in proportion to its length.
 */
static bool names_item(struct builder *builder, uint16_t row, const struct tc_item *item,
                       int64_t length)
{
    if (row != PATH_ROW || item->count == 0)
        return length > builder->states[row].longest_ns;
    return erand48(builder->seed) * (double)(item->busy_ns + length) < (double)length;
}

/* Returns the place of its item in the row. */
static uint32_t add(struct builder *builder, uint16_t row_index, uint32_t event, int64_t start,
                    int64_t end, const struct tc_label *label)
{
    if (row_index == NO_ROW)
        return TC_NONE;
    struct tc_layout *layout = builder->layout;
    struct tc_row *row = &layout->rows.at[row_index];
    struct row_state *state = &builder->states[row_index];
    bool may_share = state->grain_ns > 0 && !is_in_detail(layout, start, end);

    if (!may_share || !state->is_open ||
        end - row->items.at[row->items.count - 1].start_ns > state->grain_ns) {
        TC_APPEND(builder->pool, row->items,
                  (struct tc_item){.start_ns = start, .first = event, .link = TC_NONE});
        state->longest_ns = -1;
    }
    struct tc_item *item = &row->items.at[row->items.count - 1];
    if (names_item(builder, row_index, item, end - start)) {
        state->longest_ns = end - start;
        item->label = tc_pool_intern(builder->pool, layout->labels, label, sizeof *label);
    }
    if (row_index != PATH_ROW && item->count > 0)
        layout->merged += item->count == 1 ? 2 : 1;
    item->end_ns = end;
    item->busy_ns += end - start;
    item->last = event;
    item->count++;
    state->is_open = may_share;
    return row->items.count - 1;
}

static void add_segment(const struct tc_segment *segment, void *context)
{
    struct builder *builder = context;
    uint32_t track = segment->stream != TC_NONE ? builder->trace->threads.count + segment->stream
                                                : segment->thread;

    add(builder, PATH_ROW, TC_NONE, segment->start_ns, segment->end_ns,
        &(struct tc_label){segment->name, segment->edge, 0, TC_BAND_PATH, segment->category,
                           TC_NONE, track});
}

static struct tc_label label_of(const struct builder *builder, uint32_t name, enum tc_band band,
                                enum tc_category category)
{
    return (struct tc_label){
        tc_trace_text(builder->trace, name), NULL, 0, band, category, TC_NONE, TC_NONE};
}

static void add_events(struct builder *builder)
{
    const struct tc_trace *trace = builder->trace;

    for (uint32_t i = 0; i < trace->ops.count; i++) {
        const struct tc_op *op = &trace->ops.at[i];
        struct tc_label label =
            label_of(builder, op->name, TC_BAND_DEVICE, tc_op_category(builder->analysis, i));

        label.bytes = op->bytes;
        builder->ops.items[i] =
            add(builder, builder->ops.rows[i], i, op->start_ns, op->end_ns, &label);
    }
    for (uint32_t i = 0; i < trace->calls.count; i++) {
        const struct tc_call *call = &trace->calls.at[i];
        struct tc_label label = label_of(builder, call->name, TC_BAND_CALL, TC_CATEGORY_API);

        label.finding = tc_finding_of_call(builder->analysis, i);
        builder->calls.items[i] =
            add(builder, builder->calls.rows[i], i, call->start_ns, call->end_ns, &label);
    }
    for (uint32_t i = 0; i < trace->spans.count; i++) {
        const struct tc_span *span = &trace->spans.at[i];
        struct tc_label label = label_of(builder, span->name, band_of(span),
                                         span->kind == TC_SPAN_OVERHEAD     ? TC_CATEGORY_OVERHEAD
                                         : span->kind == TC_SPAN_STARTUP    ? TC_CATEGORY_STARTUP
                                         : span->kind == TC_SPAN_INNER_CALL ? TC_CATEGORY_API
                                                                            : TC_CATEGORY_HOST);

        add(builder, builder->spans.rows[i], i, span->start_ns, span->end_ns, &label);
    }
}

/* NULL unless the event has an item to itself. */
static struct tc_item *own_item(const struct builder *builder, struct places places, uint32_t event)
{
    if (event == TC_NONE || places.rows[event] == NO_ROW)
        return NULL;
    struct tc_item *item =
        &builder->layout->rows.at[places.rows[event]].items.at[places.items[event]];
    return item->count == 1 ? item : NULL;
}

static void link_events(const struct builder *builder, struct places effects, uint32_t effect,
                        struct places causes, uint32_t cause)
{
    struct tc_item *item = own_item(builder, effects, effect);

    if (item && own_item(builder, causes, cause))
        item->link = builder->layout->rows.at[causes.rows[cause]].first_item + causes.items[cause];
}

static void link_wait(uint32_t op, uint32_t call, void *context)
{
    const struct builder *builder = context;

    link_events(builder, builder->calls, call, builder->ops, op);
}

static struct places new_places(struct tc_pool *pool, uint32_t count)
{
    return (struct places){TC_NEW(pool, uint16_t, count), TC_NEW(pool, uint32_t, count)};
}

void tc_lay_out(struct tc_layout *layout, struct tc_pool *pool, const struct tc_trace *trace,
                const struct tc_analysis *analysis, int64_t budget)
{
    size_t tracks = (size_t)trace->threads.count + trace->streams.count;
    struct builder builder = {
        layout,
        pool,
        trace,
        analysis,
        TC_NEW(pool, struct row_state, MOST_ROWS),
        tc_pool_indexes(pool, tracks * TC_BAND_COUNT),
        new_places(pool, trace->calls.count),
        new_places(pool, trace->ops.count),
        {.rows = TC_NEW(pool, uint16_t, trace->spans.count)},
        {1, 2, 3},
    };

    *layout = (struct tc_layout){
        .labels = tc_pool_interner(pool),
        .events = (int64_t)trace->calls.count + trace->ops.count + trace->spans.count,
    };
    choose_rows(&builder);
    if (layout->events > budget) {
        tc_choose_details(layout, trace, tc_analysis_report(analysis), budget / 4);
        choose_grains(&builder, budget / 2);
    }
    tc_visit_path(analysis, add_segment, &builder);
    add_events(&builder);
    for (uint32_t i = 0; i < layout->rows.count; i++) {
        layout->rows.at[i].first_item = layout->item_count;
        layout->item_count += layout->rows.at[i].items.count;
    }
    for (uint32_t i = 0; i < trace->ops.count; i++)
        link_events(&builder, builder.ops, i, builder.calls, tc_call_of_op(analysis, i));
    tc_visit_waits(analysis, link_wait, &builder);
}
