#include "cli/html/flame.h"

#define MOST_NODES 10000
#define SMALLEST_NODE_PART 50000
#define SMALLEST_LINE_PART 1000

struct writer {
    struct tc_json *json;
    const struct tc_flame *flame;
    struct tc_path_time whole, *totals; /* the second by node */
    struct tc_map *label_numbers;
    TC_ARRAY(uint32_t) labels; /* that are in use */
};

static void add(struct tc_path_time *to, struct tc_path_time time)
{
    to->run_ns += time.run_ns;
    to->steady_ns += time.steady_ns;
}

static void sum_up(struct writer *writer)
{
    const struct tc_flame *flame = writer->flame;

    for (uint32_t i = flame->nodes.count; i-- > 0;) {
        uint32_t parent = flame->nodes.at[i].parent;

        add(&writer->totals[i], flame->nodes.at[i].self);
        add(parent == TC_NONE ? &writer->whole : &writer->totals[parent], writer->totals[i]);
    }
}

static bool exceeds(const struct writer *writer, struct tc_path_time time, int64_t part)
{
    return time.run_ns > writer->whole.run_ns / part ||
           time.steady_ns > writer->whole.steady_ns / part;
}

static int64_t smallest_node_part(const struct writer *writer)
{
    for (int64_t part = SMALLEST_NODE_PART;; part /= 2) {
        uint32_t kept = 0;

        for (uint32_t i = 0; i < writer->flame->nodes.count; i++)
            kept += exceeds(writer, writer->totals[i], part);
        if (kept <= MOST_NODES || part == 1)
            return part;
    }
}

static void write_label_number(struct writer *writer, uint32_t label)
{
    uint32_t number = tc_pool_number(writer->flame->pool, writer->label_numbers, label);

    if (number == writer->labels.count)
        TC_APPEND(writer->flame->pool, writer->labels, label);
    tc_json_integer(writer->json, NULL, number);
}

static void write_time(struct tc_json *json, const char *key, struct tc_path_time time)
{
    tc_json_open_array(json, key);
    tc_json_integer(json, NULL, time.run_ns);
    tc_json_integer(json, NULL, time.steady_ns);
    tc_json_close_array(json);
}

/* Each is its parent's place or -1, its label, and its time with that of its children. */
static void write_nodes(struct writer *writer)
{
    const struct tc_flame *flame = writer->flame;
    uint32_t *places = TC_NEW(flame->pool, uint32_t, flame->nodes.count), count = 0;
    int64_t part = smallest_node_part(writer);

    tc_json_open_array(writer->json, "nodes");
    for (uint32_t i = 0; i < flame->nodes.count; i++) {
        uint32_t parent = flame->nodes.at[i].parent;

        if (!exceeds(writer, writer->totals[i], part))
            continue;
        places[i] = count++;
        tc_json_open_array(writer->json, NULL);
        tc_json_integer(writer->json, NULL, parent == TC_NONE ? -1 : (int64_t)places[parent]);
        write_label_number(writer, flame->nodes.at[i].label);
        write_time(writer->json, NULL, writer->totals[i]);
        tc_json_close_array(writer->json);
    }
    tc_json_close_array(writer->json);
}

/* Each is its label, that of the line inside it or the same, and its time for each enum
 * tc_line_share. */
static void write_lines(struct writer *writer)
{
    tc_json_open_array(writer->json, "lines");
    for (uint32_t i = 0; i < writer->flame->lines.count; i++) {
        const struct tc_flame_line *line = &writer->flame->lines.at[i];
        struct tc_path_time total = {0, 0};

        for (int k = 0; k < TC_LINE_SHARES; k++)
            add(&total, line->shares[k]);
        if (!exceeds(writer, total, SMALLEST_LINE_PART))
            continue;
        tc_json_open_array(writer->json, NULL);
        write_label_number(writer, line->label);
        write_label_number(writer, line->inner_label == TC_NONE ? line->label : line->inner_label);
        for (int k = 0; k < TC_LINE_SHARES; k++)
            write_time(writer->json, NULL, line->shares[k]);
        tc_json_close_array(writer->json);
    }
    tc_json_close_array(writer->json);
}

static void write_labels(const struct writer *writer)
{
    static const char *const kinds[] = {
        [TC_FLAME_PROCESS] = "process", [TC_FLAME_OWN_CODE] = "own",
        [TC_FLAME_LIBRARY] = "library", [TC_FLAME_OPERATOR] = "operator",
        [TC_FLAME_RANGE] = "range",     [TC_FLAME_LEAF] = "leaf"};
    struct tc_json *json = writer->json;

    tc_json_open_array(json, "labels");
    for (uint32_t i = 0; i < writer->labels.count; i++) {
        struct tc_flame_label label = tc_flame_label(writer->flame, writer->labels.at[i]);

        tc_json_open_object(json, NULL);
        tc_json_string(json, "name", tc_flame_text(writer->flame, label.name));
        tc_json_string(json, "kind", kinds[label.kind]);
        if (label.source != TC_NONE)
            tc_json_string(json, "source", tc_flame_text(writer->flame, label.source));
        if (label.kind == TC_FLAME_LEAF)
            tc_json_string(json, "category", tc_category_name((enum tc_category)label.category));
        tc_json_close_object(json);
    }
    tc_json_close_array(json);
}

void tc_write_flame(struct tc_json *json, const struct tc_flame *flame)
{
    struct writer writer = {.json = json,
                            .flame = flame,
                            .totals = TC_NEW(flame->pool, struct tc_path_time, flame->nodes.count),
                            .label_numbers = tc_pool_map(flame->pool)};

    sum_up(&writer);
    tc_json_open_object(json, "flame");
    write_time(json, "total", writer.whole);
    write_nodes(&writer);
    write_lines(&writer);
    write_labels(&writer);
    tc_json_close_object(json);
}
