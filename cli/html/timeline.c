#include "cli/html/timeline.h"

#include <string.h>

#include "cli/html/packing.h"
#include "common/format.h"

#define MOST_REPLAYS 24
#define REPLAY_BYTES_PER_ITEM 6
#define SHORT_NAME_BYTES 80
#define FULL_NAME_BYTES 1000
/* Past this many labels, names are probably numbered, and only their short form is kept. */
#define MOST_FULL_NAMES 20000

struct writer {
    struct tc_json *json;
    const struct tc_trace *trace;
    const struct tc_analysis *analysis;
    struct tc_layout *layout;
    struct tc_packet packet;
    struct tc_interval *calls, *ops;
    bool *fixed;
    uint32_t replay_count;
    int64_t replay_bytes_left;
};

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

static void write_labels(struct writer *writer)
{
    const struct tc_interner *labels = writer->layout->labels;
    struct tc_packet *packet = &writer->packet;

    tc_pack_unsigned(packet, labels->items.count);
    for (uint32_t i = 0; i < labels->items.count; i++) {
        struct tc_label label;

        memcpy(&label, labels->items.at[i].bytes, sizeof label);
        const char *name =
            label.name != TC_NONE ? tc_layout_text(writer->layout, label.name) : "unnamed";
        struct tc_name brief = tc_short_name(name, SHORT_NAME_BYTES);
        tc_pack_text(packet, brief.text, FULL_NAME_BYTES);
        tc_pack_text(packet, i < MOST_FULL_NAMES && strcmp(brief.text, name) != 0 ? name : NULL,
                     FULL_NAME_BYTES);
        tc_pack_text(packet, tc_layout_text(writer->layout, label.edge), FULL_NAME_BYTES);
        tc_pack_unsigned(packet, label.bytes);
        tc_pack_unsigned(packet, label.category);
        tc_pack_index(packet, label.finding);
        tc_pack_index(packet, label.host_site);
        tc_pack_index(packet, label.track);
    }
    tc_json_packet(writer->json, "labels", packet);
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

/* How far each start and end moves, less how far the one before it did: mostly nothing. */
static void pack_shifts(struct tc_packet *packet, const struct tc_row *row,
                        const struct tc_interval *replayed)
{
    int64_t shift = 0;

    for (uint32_t i = 0; i < row->items.count; i++) {
        const struct tc_item *item = &row->items.at[i];
        int64_t start_shift = replayed[item->first].start_ns - item->start_ns;

        tc_pack_signed(packet, start_shift - shift);
        shift = replayed[item->last].end_ns - item->end_ns;
        tc_pack_signed(packet, shift - start_shift);
    }
}

/* With `count` findings fixed, from `first` on. */
static void write_replay(struct writer *writer, uint32_t first, uint32_t count)
{
    const struct tc_report *report = tc_analysis_report(writer->analysis);

    if (writer->replay_count == MOST_REPLAYS || writer->replay_bytes_left <= 0)
        return;
    for (uint32_t i = 0; i < report->findings.count; i++)
        writer->fixed[i] = i >= first && i - first < count && !report->findings.at[i].accepted;
    int64_t window = tc_replay(writer->analysis, writer->fixed, writer->calls, writer->ops);
    if (window == TC_UNKNOWN)
        tc_pool_fail(writer->packet.pool);
    for (uint32_t i = 0; i < writer->layout->rows.count; i++) {
        const struct tc_row *row = &writer->layout->rows.at[i];
        if (row->band == TC_BAND_CALL || row->band == TC_BAND_DEVICE)
            pack_shifts(&writer->packet, row,
                        row->band == TC_BAND_CALL ? writer->calls : writer->ops);
    }
    tc_json_open_object(writer->json, NULL);
    tc_json_integer(writer->json, "first", first);
    tc_json_integer(writer->json, "count", count);
    tc_json_integer(writer->json, "window_ns", window);
    writer->replay_bytes_left -= (int64_t)tc_json_packet(writer->json, "shifts", &writer->packet);
    writer->replay_count++;
    tc_json_close_object(writer->json);
}

/* The most useful first, since there may be no room for all. */
static void write_replays(struct writer *writer)
{
    const struct tc_report *report = tc_analysis_report(writer->analysis);
    struct tc_pool *pool = writer->packet.pool;

    writer->calls = TC_NEW(pool, struct tc_interval, writer->trace->calls.count);
    writer->ops = TC_NEW(pool, struct tc_interval, writer->trace->ops.count);
    writer->fixed = TC_NEW(pool, bool, report->findings.count);
    for (uint32_t i = 0; i < report->fixes.count; i++) {
        const struct tc_fix *fix = &report->fixes.at[i];

        if (i == 0 || (fix->worth_fixing && fix->gain_ns != TC_UNKNOWN))
            write_replay(writer, fix->first, fix->count);
        if (i == 0 && report->fixes.count > 1)
            write_replay(writer, 0, report->findings.count);
    }
    for (uint32_t i = 0; i < report->findings.count; i++) {
        const struct tc_finding *finding = &report->findings.at[i];
        const struct tc_fix *fix = &report->fixes.at[finding->fix];
        bool is_written = fix->count == 1 && (finding->fix == 0 || fix->worth_fixing);

        if (!is_written && !finding->accepted && finding->gain_ns != TC_UNKNOWN)
            write_replay(writer, i, 1);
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
                       const struct tc_shown_part *whole, int64_t budget)
{
    struct writer writer = {.json = json,
                            .trace = whole ? whole->trace : NULL,
                            .analysis = whole ? whole->analysis : NULL,
                            .layout = layout,
                            .packet.pool = layout->pool,
                            .replay_bytes_left = budget * REPLAY_BYTES_PER_ITEM};

    tc_layout_finish(layout);
    tc_json_open_object(json, "timeline");
    write_omissions(json, layout);
    write_rows(json, job, layout);
    write_labels(&writer);
    for (uint32_t i = 0; i < layout->rows.count; i++)
        pack_row(&writer.packet, layout, &layout->rows.at[i]);
    tc_json_packet(json, "items", &writer.packet);
    tc_json_open_array(json, "replays");
    if (whole && tc_report_has_gains(tc_analysis_report(whole->analysis)))
        write_replays(&writer);
    tc_json_close_array(json);
    tc_json_close_object(json);
}
