#include "cli/pictures/flame.h"

#include <inttypes.h>
#include <string.h>

#include "tracecp/report_parts.h"

#define NAME_BYTES 100
#define PLACE_BYTES 60

/* What is known of one part's numbers. */
struct reader {
    struct tc_flame *flame;
    const struct tc_shown_part *part;
    struct tc_pool *scratch;
    uint32_t root;
    struct tc_map *stack_nodes, *stack_lines, *frame_labels, *leaf_labels;
    TC_ARRAY(uint32_t) unbuilt;
};

struct tc_flame tc_flame_start(struct tc_pool *pool, const struct tc_report *report)
{
    const struct tc_steps *steps = &report->steps;

    return (struct tc_flame){
        .pool = pool,
        .steady = steps->have_own_verdict
                      ? (struct tc_interval){steps->steady_from_ns, steps->steady_to_ns}
                      : (struct tc_interval){0, 0},
        .texts = tc_pool_interner(pool),
        .labels = tc_pool_interner(pool),
        .node_numbers = tc_pool_map(pool),
        .line_numbers = tc_pool_map(pool),
    };
}

struct tc_flame_label tc_flame_label(const struct tc_flame *flame, uint32_t label)
{
    struct tc_flame_label copy;

    memcpy(&copy, flame->labels->items.at[label].bytes, sizeof copy);
    return copy;
}

const char *tc_flame_text(const struct tc_flame *flame, uint32_t text)
{
    return text == TC_NONE ? NULL : flame->texts->items.at[text].bytes;
}

static uint32_t add_label(struct tc_flame *flame, const char *name, const char *source,
                          enum tc_flame_kind kind, enum tc_category category)
{
    struct tc_flame_label label = {
        tc_pool_intern(flame->pool, flame->texts, name, strlen(name)),
        source ? tc_pool_intern(flame->pool, flame->texts, source, strlen(source)) : TC_NONE, kind,
        category};

    return tc_pool_intern(flame->pool, flame->labels, &label, sizeof label);
}

static uint32_t child_of(struct tc_flame *flame, uint32_t parent, uint32_t label)
{
    uint32_t node = tc_pool_number(flame->pool, flame->node_numbers, tc_pair(parent, label));

    if (node == flame->nodes.count)
        TC_APPEND(flame->pool, flame->nodes, (struct tc_flame_node){parent, .label = label});
    return node;
}

/* "step (src/train.py:42)". Code with no name goes by its module, whatever the address. */
static struct tc_name frame_name(const struct tc_trace *trace, const struct tc_frame *frame)
{
    const char *function = tc_trace_text(trace, frame->function);
    const char *module = tc_trace_text(trace, frame->module);
    struct tc_place place = {.file = tc_trace_text(trace, frame->file), .line = frame->line};
    struct tc_name name = tc_short_name(function ? function : "?", NAME_BYTES), whole;

    if (!function && module)
        name = tc_cut(strrchr(module, '/') ? strrchr(module, '/') + 1 : module, NAME_BYTES);
    if (!place.file || !place.line)
        return name;
    snprintf(whole.text, sizeof whole.text, "%.100s (%.90s)", name.text,
             tc_brief_place(&place, PLACE_BYTES).text);
    return whole;
}

static uint32_t frame_label(struct reader *reader, uint32_t index)
{
    const struct tc_trace *trace = reader->part->trace;
    const struct tc_frame *frame = &trace->frames.at[index];
    uint32_t label = tc_map_get(reader->frame_labels, index);

    if (label != TC_NONE)
        return label;
    enum tc_flame_kind kind = frame->flags & TC_FRAME_OPERATOR ? TC_FLAME_OPERATOR
                              : frame->flags & TC_FRAME_RANGE  ? TC_FLAME_RANGE
                              : tc_frame_is_programs(reader->part->analysis, index)
                                  ? TC_FLAME_OWN_CODE
                                  : TC_FLAME_LIBRARY;
    label = add_label(reader->flame, frame_name(trace, frame).text,
                      tc_trace_text(trace, frame->source), kind, TC_CATEGORY_HOST);
    tc_pool_put(reader->scratch, reader->frame_labels, index, label);
    return label;
}

static uint32_t stack_node(struct reader *reader, uint32_t stack)
{
    struct tc_flame *flame = reader->flame;

    for (; stack != TC_NONE && tc_map_get(reader->stack_nodes, stack) == TC_NONE;
         stack = reader->part->trace->stacks.at[stack].caller)
        TC_APPEND(reader->scratch, reader->unbuilt, stack);
    uint32_t node = stack == TC_NONE ? reader->root : tc_map_get(reader->stack_nodes, stack);
    while (reader->unbuilt.count) {
        const struct tc_trace *trace = reader->part->trace;

        stack = reader->unbuilt.at[--reader->unbuilt.count];
        uint32_t frame = trace->stacks.at[stack].frame, label = frame_label(reader, frame);
        if (trace->frames.at[frame].function != TC_NONE || node == TC_NONE ||
            flame->nodes.at[node].label != label)
            node = child_of(flame, node, label);
        tc_pool_put(reader->scratch, reader->stack_nodes, stack, node);
    }
    return node;
}

/* Brackets mark what is no function's name. */
static uint32_t leaf_label(struct reader *reader, const struct tc_path_piece *piece)
{
    enum tc_category category = piece->segment.category;
    bool is_explained = category == TC_CATEGORY_HOST &&
                        (piece->stack != TC_NONE || piece->activity != TC_ACTIVITY_UNKNOWN);
    const char *name = !is_explained ? piece->segment.name
                       : piece->activity == TC_ACTIVITY_UNKNOWN
                           ? tc_category_label(category)
                           : tc_activity_label(piece->activity);
    uint64_t key = (uint64_t)(uintptr_t)name << 4 | category;
    uint32_t label = tc_map_get(reader->leaf_labels, key);
    char text[sizeof(struct tc_name) + 10];

    _Static_assert(TC_CATEGORY_COUNT <= 1 << 4, "a category fits its part of the key");
    if (label != TC_NONE)
        return label;
    bool is_work = tc_category_is_devices(category) && category != TC_CATEGORY_DEVICE_GAP;
    snprintf(text, sizeof text,
             is_work                       ? "[GPU] %s"
             : category == TC_CATEGORY_API ? "%s"
                                           : "[%s]",
             tc_short_name(name ? name : "unnamed", NAME_BYTES).text);
    label = add_label(reader->flame, text, NULL, TC_FLAME_LEAF, category);
    tc_pool_put(reader->scratch, reader->leaf_labels, key, label);
    return label;
}

static void add_time(const struct tc_flame *flame, struct tc_path_time *time,
                     const struct tc_segment *segment)
{
    int64_t from = TC_MAX(segment->start_ns, flame->steady.start_ns);
    int64_t to = TC_MIN(segment->end_ns, flame->steady.end_ns);

    time->run_ns += segment->end_ns - segment->start_ns;
    time->steady_ns += TC_MAX(to - from, 0);
}

static uint32_t line_of(struct reader *reader, uint32_t stack, uint32_t frame)
{
    const struct tc_stack *stacks = reader->part->trace->stacks.at;
    struct tc_flame *flame = reader->flame;
    uint32_t line = tc_map_get(reader->stack_lines, stack), inner = stack;

    if (line != TC_NONE)
        return line;
    while (inner != TC_NONE && stacks[inner].frame != frame &&
           !(reader->part->trace->frames.at[stacks[inner].frame].line &&
             tc_frame_is_programs(reader->part->analysis, stacks[inner].frame)))
        inner = stacks[inner].caller;
    bool has_inner = inner != TC_NONE && stacks[inner].frame != frame;
    struct tc_flame_line added = {
        frame_label(reader, frame),
        .inner_label = has_inner ? frame_label(reader, stacks[inner].frame) : TC_NONE};
    line =
        tc_pool_number(flame->pool, flame->line_numbers, tc_pair(added.label, added.inner_label));
    if (line == flame->lines.count)
        TC_APPEND(flame->pool, flame->lines, added);
    tc_pool_put(reader->scratch, reader->stack_lines, stack, line);
    return line;
}

static void add_to_line(struct reader *reader, const struct tc_path_piece *piece)
{
    enum tc_category category = piece->segment.category;
    uint32_t frame = tc_user_frame(reader->part->analysis, piece->stack);
    enum tc_line_share share = category == TC_CATEGORY_HOST       ? TC_LINE_HOST
                               : tc_category_is_devices(category) ? TC_LINE_DEVICE
                                                                  : TC_LINE_CALLS;

    if (frame == TC_NONE || tc_category_is_one_off(category))
        return;
    uint32_t line = line_of(reader, piece->stack, frame);
    add_time(reader->flame, &reader->flame->lines.at[line].shares[share], &piece->segment);
}

static void add_piece(const struct tc_path_piece *piece, void *context)
{
    struct reader *reader = context;
    uint32_t caller = stack_node(reader, piece->stack);
    uint32_t leaf = child_of(reader->flame, caller, leaf_label(reader, piece));

    add_time(reader->flame, &reader->flame->nodes.at[leaf].self, &piece->segment);
    if (piece->stack != TC_NONE)
        add_to_line(reader, piece);
}

static struct reader start_reading(struct tc_flame *flame, const struct tc_shown_part *part,
                                   const char *process)
{
    struct tc_pool *scratch = tc_pool_within(flame->pool);
    uint32_t root = TC_NONE;

    if (process)
        root = child_of(flame, TC_NONE,
                        add_label(flame, process, NULL, TC_FLAME_PROCESS, TC_CATEGORY_HOST));
    return (struct reader){flame,
                           part,
                           scratch,
                           root,
                           tc_pool_map(scratch),
                           tc_pool_map(scratch),
                           tc_pool_map(scratch),
                           .leaf_labels = tc_pool_map(scratch)};
}

void tc_flame_add(struct tc_flame *flame, const struct tc_shown_part *part, bool names_process)
{
    struct tc_number process = tc_process_name(part->job, part->process);
    struct reader reader = start_reading(flame, part, names_process ? process.text : NULL);

    tc_visit_shown_path(part, add_piece, &reader);
    tc_pool_release(flame->pool, reader.scratch);
}

void tc_flame_add_outline(struct tc_flame *flame, const struct tc_job *job, size_t process)
{
    struct reader reader = start_reading(flame, NULL, tc_process_name(job, process).text);

    tc_visit_legs_in_outline(job, process, add_piece, &reader);
    tc_pool_release(flame->pool, reader.scratch);
}
