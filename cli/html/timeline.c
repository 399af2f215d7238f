#include "cli/html/timeline.h"

#include <string.h>

#include "cli/html/packing.h"
#include "common/format.h"

#define SHORT_NAME_BYTES 80
#define FULL_NAME_BYTES 1000
/* Past this many labels, names are probably numbered, and only their short form is kept. */
#define MOST_FULL_NAMES 20000

static void write_rows(struct tc_json *json, const struct tc_job *job,
                       const struct tc_layout *layout)
{
    static const char *const bands[TC_BAND_COUNT] = {
        "path", "async", "range", "function", "operator", "host", "call", "inner", "device"};

    tc_json_open_array(json, "rows");
    for (uint32_t i = 0; i < layout->rows.count; i++) {
        const struct tc_row *row = &layout->rows.at[i];

        tc_json_open_object(json, NULL);
        tc_json_string(json, "band", bands[row->band]);
        tc_json_integer(json, "depth", row->depth);
        tc_json_integer(json, "count", row->items.count);
        if (row->track != TC_NONE) {
            struct tc_track track;

            memcpy(&track, layout->tracks->items.at[row->track].bytes, sizeof track);
            tc_json_integer(json, "track", row->track);
            tc_json_string(json, "name", tc_layout_text(layout, track.name));
            tc_json_integer(json, "process", track.process);
            tc_json_string(json, "process_name", tc_process_name(job, track.process).text);
        }
        tc_json_close_object(json);
    }
    tc_json_close_array(json);
}

static void write_labels(struct tc_json *json, const struct tc_layout *layout,
                         struct tc_packet *packet)
{
    const struct tc_interner *labels = layout->labels;

    tc_pack_unsigned(packet, labels->items.count);
    for (uint32_t i = 0; i < labels->items.count; i++) {
        struct tc_label label;

        memcpy(&label, labels->items.at[i].bytes, sizeof label);
        const char *name = label.name != TC_NONE ? tc_layout_text(layout, label.name) : "unnamed";
        struct tc_name brief = tc_short_name(name, SHORT_NAME_BYTES);
        tc_pack_text(packet, brief.text, FULL_NAME_BYTES);
        tc_pack_text(packet, i < MOST_FULL_NAMES && strcmp(brief.text, name) != 0 ? name : NULL,
                     FULL_NAME_BYTES);
        tc_pack_text(packet, tc_layout_text(layout, label.edge), FULL_NAME_BYTES);
        tc_pack_unsigned(packet, label.bytes);
        tc_pack_unsigned(packet, label.category);
        tc_pack_index(packet, label.finding);
        tc_pack_index(packet, label.host_site);
        tc_pack_index(packet, label.track);
    }
    tc_json_packet(json, "labels", packet);
}

/* Column by column, since like values compress better together. */
static void pack_row(struct tc_packet *packet, const struct tc_layout *layout,
                     const struct tc_row *row)
{
    const struct tc_item *items = row->items.at;
    int64_t link = 0;

    for (uint32_t i = 0; i < row->items.count; i++) {
        tc_pack_signed(packet, items[i].start_ns - (i ? items[i - 1].end_ns : 0));
        tc_pack_signed(packet, items[i].end_ns - items[i].start_ns);
    }
    for (uint32_t i = 0; i < row->items.count; i++)
        tc_pack_unsigned(packet, items[i].label);
    for (uint32_t i = 0; i < row->items.count; i++) {
        tc_pack_unsigned(packet, items[i].count);
        if (items[i].count > 1)
            tc_pack_signed(packet, items[i].busy_ns);
    }
    for (uint32_t i = 0; i < row->items.count; i++) {
        tc_pack_unsigned(packet, items[i].link != TC_NONE);
        if (items[i].link != TC_NONE) {
            int64_t cause = layout->rows.at[items[i].link_row].first_item + items[i].link;

            tc_pack_signed(packet, cause - link);
            link = cause;
        }
    }
}

static void write_omissions(struct tc_json *json, const struct tc_layout *layout)
{
    tc_json_integer(json, "events", layout->events);
    tc_json_integer(json, "merged", layout->merged);
    tc_json_integer(json, "left_out", layout->left_out);
    tc_json_open_array(json, "details");
    for (uint32_t i = 0; i < layout->detail_count; i++) {
        if (!layout->details[i].is_needed)
            continue;
        tc_json_open_array(json, NULL);
        tc_json_integer(json, NULL, layout->details[i].time.start_ns);
        tc_json_integer(json, NULL, layout->details[i].time.end_ns);
        tc_json_close_array(json);
    }
    tc_json_close_array(json);
}

void tc_write_timeline(struct tc_json *json, const struct tc_job *job, struct tc_layout *layout,
                       const struct tc_replays *replays, int64_t budget)
{
    struct tc_packet packet = {.pool = layout->pool};

    tc_layout_finish(layout);
    tc_json_open_object(json, "timeline");
    write_omissions(json, layout);
    write_rows(json, job, layout);
    write_labels(json, layout, &packet);
    for (uint32_t i = 0; i < layout->rows.count; i++)
        pack_row(&packet, layout, &layout->rows.at[i]);
    tc_json_packet(json, "items", &packet);
    tc_write_replays(json, replays, budget);
    tc_json_close_object(json);
}
