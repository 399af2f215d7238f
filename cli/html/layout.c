#include "cli/html/layout.h"

#include <stdlib.h>
#include <string.h>

#include "cli/pictures/host_time.h"
#include "cli/pictures/numbering.h"
#include "common/sort.h"

#define MOST_ROWS 4096
#define MOST_DEPTH 200
#define PATH_ROW 0
#define NO_ROW UINT16_MAX

struct tc_row_state {
    int64_t events, last_end_ns; /* the first are of the part in hand */
    int64_t grain_ns;            /* the longest that a shared item may be; 0 if none is shared */
    uint32_t deeper;             /* the next row of its band */
    bool is_open;                /* its last item may take more events */
    int64_t longest_ns;
};

/* The row of each of the part's calls, operations or spans, and its item's place in that row. */
struct places {
    uint16_t *rows;
    uint32_t *items;
};

/* Lays out one part. */
struct builder {
    struct tc_layout *layout;
    const struct tc_shown_part *part;
    const struct tc_trace *trace;
    struct tc_pool *scratch;
    struct tc_numbering numbering;
    struct tc_map *texts;      /* by address */
    uint32_t *tracks;          /* of its threads, then of its streams */
    uint32_t *host_site_names; /* by index in its report */
    tc_host_stays stays;
    struct places calls, ops, spans, hosts;
    struct tc_interval details[TC_MOST_DETAILS]; /* in shown times */
    uint32_t detail_count;
};

const char *tc_layout_text(const struct tc_layout *layout, uint32_t text)
{
    return text == TC_NONE ? NULL : layout->texts->items.at[text].bytes;
}

static uint32_t copy_text(struct tc_layout *layout, const char *text)
{
    return tc_pool_intern(layout->pool, layout->texts, text, strlen(text));
}

/* For text that lives as long as the part. */
static uint32_t text_of(struct builder *builder, const char *text)
{
    uint32_t index = text ? tc_map_get(builder->texts, (uintptr_t)text) : TC_NONE;

    if (text && index == TC_NONE) {
        index = copy_text(builder->layout, text);
        tc_pool_put(builder->scratch, builder->texts, (uintptr_t)text, index);
    }
    return index;
}

/* One of `thread` and `stream` is TC_NONE. Parts number them anew, so tracks go by their names. */
static uint32_t track_of(struct builder *builder, uint32_t thread, uint32_t stream)
{
    const struct tc_analysis *analysis = builder->part->analysis;
    uint32_t *index =
        &builder->tracks[stream == TC_NONE ? thread : builder->trace->threads.count + stream];

    if (*index == TC_NONE) {
        struct tc_track track = {text_of(builder, stream == TC_NONE
                                                      ? tc_thread_label(analysis, thread)
                                                      : tc_stream_label(analysis, stream)),
                                 (uint32_t)builder->part->process};

        *index =
            tc_pool_intern(builder->layout->pool, builder->layout->tracks, &track, sizeof track);
    }
    return *index;
}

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

static struct tc_interval shown(const struct builder *builder, int64_t start_ns, int64_t end_ns)
{
    return (struct tc_interval){tc_shown_time(builder->part, start_ns),
                                tc_shown_time(builder->part, end_ns)};
}

/* The first row with room. For events that nest, that is their depth. */
static uint16_t choose_row(struct tc_layout *layout, uint32_t track, enum tc_band band,
                           struct tc_interval time)
{
    uint32_t top = tc_map_get(layout->top_rows, tc_pair(track, band)), *row = &top, depth = 0;

    for (; *row != TC_NONE && layout->states[*row].last_end_ns > time.start_ns; depth++)
        row = &layout->states[*row].deeper;
    layout->events += band != TC_BAND_HOST;
    if (*row == TC_NONE) {
        if (depth == MOST_DEPTH || layout->rows.count == MOST_ROWS) {
            layout->left_out += band != TC_BAND_HOST;
            return NO_ROW;
        }
        *row = layout->rows.count;
        layout->states[*row].deeper = TC_NONE;
        tc_pool_put(layout->pool, layout->top_rows, tc_pair(track, band), top);
        TC_APPEND(layout->pool, layout->rows,
                  (struct tc_row){.track = track, .depth = depth, .band = band});
    }
    layout->states[*row].last_end_ns = time.end_ns;
    layout->states[*row].events++;
    return (uint16_t)*row;
}

/* A job's timeline has many ranks to show, and leaves the rest to their own. */
static bool shows_span(const struct builder *builder, const struct tc_span *span,
                       struct tc_interval *time)
{
    *time = (struct tc_interval){span->start_ns, span->end_ns};
    if (!tc_part_clips(builder->part, time) ||
        (builder->part->is_of_job && span->kind != TC_SPAN_RANGE))
        return false;
    *time = shown(builder, time->start_ns, time->end_ns);
    return true;
}

static void choose_rows(struct builder *builder)
{
    const struct tc_trace *trace = builder->trace;
    struct tc_layout *layout = builder->layout;
    struct tc_interval time;

    for (uint32_t i = 0; i < trace->ops.count; i++) {
        const struct tc_op *op = &trace->ops.at[i];
        if (tc_part_owns(builder->part, op->start_ns))
            builder->ops.rows[i] =
                choose_row(layout, track_of(builder, TC_NONE, op->stream), TC_BAND_DEVICE,
                           shown(builder, op->start_ns, op->end_ns));
    }
    for (uint32_t i = 0; i < trace->calls.count; i++) {
        const struct tc_call *call = &trace->calls.at[i];
        if (tc_part_owns(builder->part, call->start_ns))
            builder->calls.rows[i] =
                choose_row(layout, track_of(builder, call->thread, TC_NONE), TC_BAND_CALL,
                           shown(builder, call->start_ns, call->end_ns));
    }
    for (uint32_t i = 0; i < builder->stays.count; i++) {
        const struct tc_host_stay *stay = &builder->stays.at[i];
        builder->hosts.rows[i] =
            choose_row(layout, track_of(builder, stay->thread, TC_NONE), TC_BAND_HOST,
                       shown(builder, stay->time.start_ns, stay->time.end_ns));
    }
    for (uint32_t i = 0; i < trace->spans.count; i++) {
        const struct tc_span *span = &trace->spans.at[i];
        if (shows_span(builder, span, &time))
            builder->spans.rows[i] =
                choose_row(layout, track_of(builder, span->thread, TC_NONE), band_of(span), time);
    }
}

static int64_t items_if_capped(const struct tc_layout *layout, int64_t cap)
{
    int64_t items = 0;

    for (uint32_t i = 0; i < layout->rows.count; i++)
        items += TC_MIN(layout->states[i].events, cap);
    return items;
}

/* Rows with few events keep them all, and the others share what is left of the budget. */
static void choose_grains(struct builder *builder, int64_t budget)
{
    struct tc_layout *layout = builder->layout;
    int64_t length = builder->part->own.end_ns - builder->part->own.start_ns,
            cap = TC_MAX(budget, 2);

    while (cap > 4 && items_if_capped(layout, cap) > budget)
        cap -= cap / 4;
    /* Any two neighbouring items span more than a grain, or they would be one. */
    for (uint32_t i = 0; i < layout->rows.count; i++)
        if (layout->states[i].events > cap)
            layout->states[i].grain_ns = length / (cap / 2) + 1;
    builder->detail_count = tc_details_in(layout, builder->part, builder->details);
    for (uint32_t i = 0; i < builder->detail_count; i++)
        builder->details[i] =
            shown(builder, builder->details[i].start_ns, builder->details[i].end_ns);
}

static bool is_in_detail(const struct builder *builder, struct tc_interval time)
{
    for (uint32_t i = 0; i < builder->detail_count; i++)
        if (time.start_ns < builder->details[i].end_ns &&
            time.end_ns >= builder->details[i].start_ns)
            return true;
    return false;
}

/*
 * A shared item is named after its longest event. On the path that would hide the categories whose
 * segments are short, so there each segment has a chance in proportion to its length.
 */
static bool names_item(struct tc_layout *layout, uint16_t row, const struct tc_item *item,
                       int64_t length)
{
    if (row != PATH_ROW || item->count == 0)
        return length > layout->states[row].longest_ns;
    return erand48(layout->seed) * (double)(item->busy_ns + length) < (double)length;
}

/* A job's path comes by process, with holes that the others fill. */
static bool has_room(const struct tc_row *row, const struct tc_row_state *state,
                     struct tc_interval time)
{
    const struct tc_item *last = state->is_open ? &row->items.at[row->items.count - 1] : NULL;

    return last && time.end_ns - last->start_ns <= state->grain_ns &&
           (row->band != TC_BAND_PATH || last->end_ns == time.start_ns);
}

/* Returns the place of its item in the row. */
static uint32_t add(struct builder *builder, uint16_t row_index, uint32_t event,
                    struct tc_interval time, const struct tc_label *label)
{
    struct tc_layout *layout = builder->layout;
    struct tc_row *row = &layout->rows.at[row_index];
    struct tc_row_state *state = &layout->states[row_index];
    bool may_share = state->grain_ns > 0 && !is_in_detail(builder, time);
    int64_t length = time.end_ns - time.start_ns;

    if (!may_share || !has_room(row, state, time)) {
        TC_APPEND(layout->pool, row->items,
                  (struct tc_item){.start_ns = time.start_ns, .first = event, .link = TC_NONE});
        state->longest_ns = -1;
    }
    struct tc_item *item = &row->items.at[row->items.count - 1];
    if (names_item(layout, row_index, item, length)) {
        state->longest_ns = length;
        item->label = tc_pool_intern(layout->pool, layout->labels, label, sizeof *label);
    }
    if (row->band != TC_BAND_PATH && row->band != TC_BAND_HOST && item->count > 0)
        layout->merged += item->count == 1 ? 2 : 1;
    item->end_ns = time.end_ns;
    item->busy_ns += length;
    item->last = event;
    item->count++;
    state->is_open = may_share;
    return row->items.count - 1;
}

static struct tc_label label_of(struct builder *builder, const char *name,
                                enum tc_category category)
{
    return (struct tc_label){0,      text_of(builder, name), TC_NONE, category, TC_NONE, TC_NONE,
                             TC_NONE};
}

static void name_by_site(struct builder *builder, struct tc_label *label,
                         const struct tc_host_site *site)
{
    ptrdiff_t index = site - tc_analysis_report(builder->part->analysis)->host_sites.at;

    if (builder->host_site_names[index] == TC_NONE)
        builder->host_site_names[index] = copy_text(builder->layout, tc_host_site_label(site).text);
    label->name = builder->host_site_names[index];
    label->host_site = builder->numbering.host_sites[index];
}

/* The pieces of one site differ only in their stacks, and show as one. */
static bool extends_path(struct tc_layout *layout, struct tc_interval time,
                         const struct tc_label *label)
{
    const struct tc_row *path = &layout->rows.at[PATH_ROW];
    struct tc_item *last = path->items.count ? &path->items.at[path->items.count - 1] : NULL;

    if (label->category != TC_CATEGORY_HOST || !last || last->count > 1 ||
        last->end_ns != time.start_ns ||
        memcmp(layout->labels->items.at[last->label].bytes, label, sizeof *label) != 0)
        return false;
    last->end_ns = time.end_ns;
    last->busy_ns += time.end_ns - time.start_ns;
    return true;
}

static void add_piece(const struct tc_path_piece *piece, void *context)
{
    struct builder *builder = context;
    const struct tc_segment *segment = &piece->segment;
    struct tc_interval time = {segment->start_ns, segment->end_ns};
    struct tc_label label = label_of(builder, segment->name, segment->category);

    label.edge = text_of(builder, segment->edge);
    if (segment->thread != TC_NONE || segment->stream != TC_NONE)
        label.track = track_of(builder, segment->thread, segment->stream);
    if (tc_is_named(builder->part, piece->site))
        name_by_site(builder, &label, piece->site);
    if (!extends_path(builder->layout, time, &label))
        add(builder, PATH_ROW, TC_NONE, time, &label);
}

static void add_work(struct builder *builder)
{
    const struct tc_trace *trace = builder->trace;

    for (uint32_t i = 0; i < trace->ops.count; i++) {
        const struct tc_op *op = &trace->ops.at[i];

        if (builder->ops.rows[i] == NO_ROW)
            continue;
        struct tc_label label = label_of(builder, tc_trace_text(trace, op->name),
                                         tc_op_category(builder->part->analysis, i));
        label.bytes = op->bytes;
        builder->ops.items[i] =
            add(builder, builder->ops.rows[i], i, shown(builder, op->start_ns, op->end_ns), &label);
    }
    for (uint32_t i = 0; i < trace->calls.count; i++) {
        const struct tc_call *call = &trace->calls.at[i];
        uint32_t finding = tc_finding_of_call(builder->part->analysis, i);

        if (builder->calls.rows[i] == NO_ROW)
            continue;
        struct tc_label label =
            label_of(builder, tc_trace_text(trace, call->name), TC_CATEGORY_API);
        label.finding = finding == TC_NONE ? TC_NONE : builder->numbering.findings[finding];
        builder->calls.items[i] = add(builder, builder->calls.rows[i], i,
                                      shown(builder, call->start_ns, call->end_ns), &label);
    }
}

/* A span that the last part cut is one event. */
static bool continues_span(struct builder *builder, uint32_t span, struct tc_interval time)
{
    struct tc_row *row = &builder->layout->rows.at[builder->spans.rows[span]];
    struct tc_item *last = row->items.count ? &row->items.at[row->items.count - 1] : NULL;

    if (tc_part_owns(builder->part, builder->trace->spans.at[span].start_ns) || !last ||
        last->end_ns != time.start_ns)
        return false;
    last->end_ns = time.end_ns;
    last->busy_ns += time.end_ns - time.start_ns;
    builder->layout->events--;
    return true;
}

static void add_host_time(struct builder *builder)
{
    const struct tc_trace *trace = builder->trace;
    struct tc_interval time;

    for (uint32_t i = 0; i < builder->stays.count; i++) {
        const struct tc_host_stay *stay = &builder->stays.at[i];
        struct tc_label label = label_of(builder, NULL, TC_CATEGORY_HOST);

        name_by_site(builder, &label, stay->site);
        if (builder->hosts.rows[i] != NO_ROW)
            add(builder, builder->hosts.rows[i], i,
                shown(builder, stay->time.start_ns, stay->time.end_ns), &label);
    }
    for (uint32_t i = 0; i < trace->spans.count; i++) {
        const struct tc_span *span = &trace->spans.at[i];

        if (builder->spans.rows[i] == NO_ROW || !shows_span(builder, span, &time) ||
            continues_span(builder, i, time))
            continue;
        struct tc_label label = label_of(builder, tc_trace_text(trace, span->name),
                                         span->kind == TC_SPAN_OVERHEAD     ? TC_CATEGORY_OVERHEAD
                                         : span->kind == TC_SPAN_STARTUP    ? TC_CATEGORY_STARTUP
                                         : span->kind == TC_SPAN_INNER_CALL ? TC_CATEGORY_API
                                                                            : TC_CATEGORY_HOST);
        add(builder, builder->spans.rows[i], i, time, &label);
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

    if (item && own_item(builder, causes, cause)) {
        item->link_row = causes.rows[cause];
        item->link = causes.items[cause];
    }
}

static void link_wait(uint32_t op, uint32_t call, void *context)
{
    const struct builder *builder = context;

    link_events(builder, builder->calls, call, builder->ops, op);
}

static struct places new_places(struct tc_pool *pool, uint32_t count, bool has_items)
{
    return (struct places){memset(TC_NEW(pool, uint16_t, count), 0xff, count * sizeof(uint16_t)),
                           has_items ? TC_NEW(pool, uint32_t, count) : NULL};
}

void tc_layout_start(struct tc_layout *layout, struct tc_pool *pool, const struct tc_report *report,
                     int64_t budget)
{
    *layout = (struct tc_layout){
        .pool = pool,
        .texts = tc_pool_interner(pool),
        .labels = tc_pool_interner(pool),
        .tracks = tc_pool_interner(pool),
        .states = TC_NEW(pool, struct tc_row_state, MOST_ROWS),
        .top_rows = tc_pool_map(pool),
        .seed = {1, 2, 3},
    };
    TC_APPEND(pool, layout->rows, (struct tc_row){.track = TC_NONE, .band = TC_BAND_PATH});
    tc_choose_details(layout, report);
    layout->events_in_detail = budget / 4 / layout->detail_count;
}

static struct builder start_building(struct tc_layout *layout)
{
    struct tc_pool *scratch = tc_pool_within(layout->pool);

    for (uint32_t i = 0; i < layout->rows.count; i++) {
        layout->states[i].events = layout->states[i].grain_ns = 0;
        layout->states[i].is_open = false;
    }
    return (struct builder){.layout = layout, .scratch = scratch, .texts = tc_pool_map(scratch)};
}

void tc_layout_add(struct tc_layout *layout, const struct tc_shown_part *part, int64_t budget)
{
    const struct tc_trace *trace = part->trace;
    const struct tc_report *report = tc_analysis_report(part->analysis);
    struct builder builder = start_building(layout);
    struct tc_pool *scratch = builder.scratch;
    int64_t events_before = layout->events;

    builder.part = part;
    builder.trace = trace;
    builder.numbering = tc_number_sites(part, scratch);
    builder.tracks = tc_pool_indexes(scratch, (size_t)trace->threads.count + trace->streams.count);
    builder.host_site_names = tc_pool_indexes(scratch, report->host_sites.count);
    builder.stays = tc_host_stays_of(part, scratch);
    builder.calls = new_places(scratch, trace->calls.count, true);
    builder.ops = new_places(scratch, trace->ops.count, true);
    builder.spans = new_places(scratch, trace->spans.count, false);
    builder.hosts = new_places(scratch, builder.stays.count, false);
    choose_rows(&builder);
    layout->states[PATH_ROW].events =
        TC_MAX(report->segments_total, trace->calls.count) + builder.stays.count;
    if (layout->events - events_before + builder.stays.count > budget)
        choose_grains(&builder, budget / 2);
    tc_visit_shown_path(part, add_piece, &builder);
    add_work(&builder);
    add_host_time(&builder);
    for (uint32_t i = 0; i < trace->ops.count; i++)
        link_events(&builder, builder.ops, i, builder.calls, tc_call_of_op(part->analysis, i));
    tc_visit_waits(part->analysis, link_wait, &builder);
    tc_pool_release(layout->pool, scratch);
}

void tc_layout_add_outline(struct tc_layout *layout, const struct tc_job *job, size_t process)
{
    struct builder builder = start_building(layout);

    tc_visit_legs_in_outline(job, process, add_piece, &builder);
    tc_pool_release(layout->pool, builder.scratch);
}

static int by_end(const void *left, const void *right, void *context)
{
    const struct tc_item *a = left, *b = right;

    (void)context;
    return TC_ORDER(a->end_ns, b->end_ns);
}

void tc_layout_finish(struct tc_layout *layout)
{
    struct tc_row *path = &layout->rows.at[PATH_ROW];

    tc_sort_by_time(layout->pool, path->items.at, path->items.count, sizeof *path->items.at, by_end,
                    NULL);
    for (uint32_t i = 1; i < layout->rows.count; i++)
        layout->rows.at[i].first_item =
            layout->rows.at[i - 1].first_item + layout->rows.at[i - 1].items.count;
}
