#include "cli/html/replays.h"

#include "cli/html/packing.h"
#include "cli/pictures/numbering.h"

#define MOST_REPLAYS 24
#define MOST_REPLAYS_IN_PARTS 3
#define BYTES_PER_ITEM 6

struct moved_row {
    struct tc_packet shifts;
    int64_t last_shift_ns;
};

/* With `count` findings fixed, from `first` on. */
struct tc_scenario {
    uint32_t first, count;
    int64_t gain_ns;  /* of the run */
    int64_t shift_ns; /* of the end of the parts so far */
    TC_ARRAY(struct moved_row) rows;
};

/* One part's replayed times, and what leads from those to the run's. */
struct replayed {
    struct tc_interval *calls, *ops;
    int64_t offset_ns;
};

static void offer(struct tc_replays *replays, uint32_t first, uint32_t count, int64_t gain_ns)
{
    TC_APPEND(replays->layout->pool, replays->scenarios,
              (struct tc_scenario){first, count, .gain_ns = TC_MAX(gain_ns, 0)});
}

static void choose_scenarios(struct tc_replays *replays, uint32_t most)
{
    const struct tc_report *report = replays->report;

    for (uint32_t i = 0; i < report->fixes.count && replays->scenarios.count < most; i++) {
        const struct tc_fix *fix = &report->fixes.at[i];

        if (i == 0 || (fix->worth_fixing && fix->gain_ns != TC_UNKNOWN))
            offer(replays, fix->first, fix->count, fix->gain_ns);
        if (i == 0 && report->fixes.count > 1)
            offer(replays, 0, report->findings.count, report->joint_gain_ns);
    }
    for (uint32_t i = 0; i < report->findings.count && replays->scenarios.count < most; i++) {
        const struct tc_finding *finding = &report->findings.at[i];
        const struct tc_fix *fix = &report->fixes.at[finding->fix];
        bool is_offered = fix->count == 1 && (finding->fix == 0 || fix->worth_fixing);

        if (!is_offered && !finding->accepted && finding->gain_ns != TC_UNKNOWN)
            offer(replays, i, 1, finding->gain_ns);
    }
}

/* How far a moment moves: as little as the last call or the last operation that began before it. */
static int64_t shift_at(const struct tc_trace *trace, const struct replayed *replayed,
                        int64_t time_ns)
{
    uint32_t call = 0, op = 0;

    while (call < trace->calls.count && trace->calls.at[call].start_ns < time_ns)
        call++;
    while (op < trace->ops.count && trace->ops.at[op].start_ns < time_ns)
        op++;
    if (call == 0)
        return 0;
    int64_t shift_ns = replayed->calls[call - 1].start_ns - trace->calls.at[call - 1].start_ns;
    return op == 0
               ? shift_ns
               : TC_MAX(shift_ns, replayed->ops[op - 1].start_ns - trace->ops.at[op - 1].start_ns);
}

/* How far each start and end moves, less how far the one before it did: mostly nothing. */
static void pack_shifts(struct moved_row *moved, const struct tc_row *row, uint32_t first_item,
                        const struct replayed *replayed)
{
    const struct tc_interval *times = row->band == TC_BAND_CALL ? replayed->calls : replayed->ops;

    for (uint32_t i = first_item; i < row->items.count; i++) {
        const struct tc_item *item = &row->items.at[i];
        int64_t start_shift = times[item->first].start_ns + replayed->offset_ns - item->start_ns;

        tc_pack_signed(&moved->shifts, start_shift - moved->last_shift_ns);
        moved->last_shift_ns = times[item->last].end_ns + replayed->offset_ns - item->end_ns;
        tc_pack_signed(&moved->shifts, moved->last_shift_ns - start_shift);
    }
}

static void replay_part(const struct tc_replays *replays, struct tc_scenario *scenario,
                        const struct tc_shown_part *part, const bool *fixed,
                        struct replayed replayed)
{
    const struct tc_layout *layout = replays->layout;
    int64_t window_ns = tc_replay(part->analysis, fixed, replayed.calls, replayed.ops);

    if (window_ns == TC_UNKNOWN)
        tc_pool_fail(layout->pool);
    if (part->is_whole)
        scenario->gain_ns = replays->report->window_ns - window_ns;
    scenario->shift_ns -= shift_at(part->trace, &replayed, part->own.start_ns);
    replayed.offset_ns = part->origin_ns + scenario->shift_ns;
    scenario->shift_ns += shift_at(part->trace, &replayed, part->own.end_ns);
    for (uint32_t i = 0; i < layout->rows.count; i++) {
        const struct tc_row *row = &layout->rows.at[i];

        if (i == scenario->rows.count)
            TC_APPEND(layout->pool, scenario->rows,
                      (struct moved_row){.shifts.pool = layout->pool});
        if (row->band == TC_BAND_CALL || row->band == TC_BAND_DEVICE)
            pack_shifts(&scenario->rows.at[i], row, replays->items_done.at[i], &replayed);
    }
}

void tc_replays_add(struct tc_replays *replays, const struct tc_shown_part *part)
{
    const struct tc_layout *layout = replays->layout;
    struct tc_pool *scratch = tc_pool_within(layout->pool);
    uint32_t finding_count = tc_analysis_report(part->analysis)->findings.count;
    const uint32_t *numbers = tc_number_sites(part, scratch).findings;
    bool *fixed = TC_NEW(scratch, bool, finding_count);
    struct replayed replayed = {TC_NEW(scratch, struct tc_interval, part->trace->calls.count),
                                TC_NEW(scratch, struct tc_interval, part->trace->ops.count), 0};

    if (!replays->has_begun && tc_report_has_gains(replays->report))
        choose_scenarios(replays, part->is_whole ? MOST_REPLAYS : MOST_REPLAYS_IN_PARTS);
    replays->has_begun = true;
    while (replays->items_done.count < layout->rows.count)
        TC_APPEND(layout->pool, replays->items_done, 0);
    for (struct tc_scenario *scenario = replays->scenarios.at;
         scenario < replays->scenarios.at + replays->scenarios.count; scenario++) {
        for (uint32_t i = 0; i < finding_count; i++)
            fixed[i] = numbers[i] >= scenario->first &&
                       numbers[i] - scenario->first < scenario->count &&
                       !replays->report->findings.at[numbers[i]].accepted;
        replay_part(replays, scenario, part, fixed, replayed);
    }
    for (uint32_t i = 0; i < layout->rows.count; i++)
        replays->items_done.at[i] = layout->rows.at[i].items.count;
    tc_pool_release(layout->pool, scratch);
}

void tc_write_replays(struct tc_json *json, const struct tc_replays *replays, int64_t budget)
{
    int64_t bytes_left = budget * BYTES_PER_ITEM;
    struct tc_packet packet = {.pool = replays->layout->pool};

    tc_json_open_array(json, "replays");
    for (uint32_t i = 0; i < replays->scenarios.count && bytes_left > 0; i++) {
        const struct tc_scenario *scenario = &replays->scenarios.at[i];

        for (uint32_t row = 0; row < scenario->rows.count; row++)
            tc_pack_packet(&packet, &scenario->rows.at[row].shifts);
        tc_json_open_object(json, NULL);
        tc_json_integer(json, "first", scenario->first);
        tc_json_integer(json, "count", scenario->count);
        tc_json_integer(json, "window_ns", replays->report->window_ns - scenario->gain_ns);
        bytes_left -= (int64_t)tc_json_packet(json, "shifts", &packet);
        tc_json_close_object(json);
    }
    tc_json_close_array(json);
}
