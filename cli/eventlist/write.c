#include <inttypes.h>
#include <string.h>

#include "cli/eventlist/event_list.h"
#include "common/array.h"
#include "common/escape.h"
#include "common/json_writer.h"

#define MAX_WARNINGS 20
#define MAX_COLUMN 40

struct tc_ms_text tc_ms_text(tc_wide time)
{
    struct tc_ms_text result;
    char *end = result.text + sizeof result.text - 1, *at = end;
    tc_wide rest = time < 0 ? -time : time;

    *end = '\0';
    for (int place = 0; rest || place <= TC_MS_PLACES; place++, rest /= 10) {
        char digit = (char)('0' + rest % 10);

        if (place == TC_MS_PLACES)
            *--at = '.';
        if (digit != '0' || at != end || place >= TC_MS_PLACES - 1)
            *--at = digit;
    }
    if (time < 0)
        *--at = '-';
    memmove(result.text, at, (size_t)(end - at) + 1);
    return result;
}

static void for_each_warning(const struct tc_event_list *list,
                             void (*put)(void *out, const char *sentence), void *out)
{
    char sentence[512];
    uint32_t early = 0;

    for (uint32_t i = 0; i < list->events.count; i++) {
        const struct tc_listed_event *event = &list->events.at[i];

        if (event->start >= event->ready || ++early > MAX_WARNINGS)
            continue;
        snprintf(sentence, sizeof sentence,
                 "Event '%.200s' starts at %s ms, before it is ready at %s ms, so that time is "
                 "counted twice.",
                 tc_listed_id(list, i), tc_ms_text(event->start).text,
                 tc_ms_text(event->ready).text);
        put(out, sentence);
    }
    if (early > MAX_WARNINGS) {
        snprintf(sentence, sizeof sentence,
                 "More events that start before they are ready: %" PRIu32 ".",
                 early - MAX_WARNINGS);
        put(out, sentence);
    }
    if (list->rounded_times) {
        snprintf(sentence, sizeof sentence, "Times rounded to %d decimal places: %" PRIu32 ".",
                 TC_MS_PLACES, list->rounded_times);
        put(out, sentence);
    }
}

static void put_json_time(struct tc_json *json, const char *key, tc_wide time)
{
    tc_json_raw(json, key, tc_ms_text(time).text);
}

static void put_json_event(struct tc_json *json, const struct tc_event_list *list,
                           const struct tc_listed_event *event)
{
    tc_json_open_object(json, NULL);
    tc_json_string(json, "event_id", tc_listed_name(list, event->id));
    tc_json_string(json, "resource", tc_listed_name(list, event->resource));
    put_json_time(json, "start_ms", event->start);
    put_json_time(json, "end_ms", event->end);
    put_json_time(json, "duration_ms", event->end - event->start);
    tc_json_open_array(json, "predecessors");
    for (uint32_t i = 0; i < event->predecessor_count; i++)
        tc_json_string(json, NULL,
                       tc_listed_name(list, list->predecessors.at[event->first_predecessor + i]));
    tc_json_close_array(json);
    put_json_time(json, "ready_ms", event->ready);
    put_json_time(json, "exposed_wait_ms", event->wait);
    put_json_time(json, "completion_ms", event->completion);
    tc_json_close_object(json);
}

static void put_json_path(struct tc_json *json, const struct tc_event_list *list)
{
    tc_json_open_array(json, "critical_path");
    for (uint32_t i = 0; i < list->critical_path.count; i++)
        tc_json_string(json, NULL, tc_listed_id(list, list->critical_path.at[i]));
    tc_json_close_array(json);
    put_json_time(json, "critical_path_ms", list->length);
    tc_json_open_object(json, "exposed_wait_ms");
    for (uint32_t i = 0; i < list->critical_path.count; i++) {
        const struct tc_listed_event *event = &list->events.at[list->critical_path.at[i]];

        if (event->wait)
            put_json_time(json, tc_listed_name(list, event->id), event->wait);
    }
    tc_json_close_object(json);
}

static void put_json_warning(void *json, const char *sentence)
{
    tc_json_string(json, NULL, sentence);
}

void tc_event_list_write_json(const struct tc_event_list *list, FILE *out)
{
    struct tc_json json = {.out = out, .indent_depth = 2};

    tc_json_open_object(&json, NULL);
    tc_json_string(&json, "schema", "tracecp.path/1");
    tc_json_open_array(&json, "events");
    for (uint32_t i = 0; i < list->events.count; i++)
        put_json_event(&json, list, &list->events.at[i]);
    tc_json_close_array(&json);
    tc_json_open_array(&json, "edges");
    for (uint32_t i = 0; i < list->edges.count; i++) {
        tc_json_open_array(&json, NULL);
        tc_json_string(&json, NULL, tc_listed_id(list, list->edges.at[i].from));
        tc_json_string(&json, NULL, tc_listed_id(list, list->edges.at[i].to));
        tc_json_close_array(&json);
    }
    tc_json_close_array(&json);
    put_json_path(&json, list);
    tc_json_open_array(&json, "warnings");
    for_each_warning(list, put_json_warning, &json);
    tc_json_close_array(&json);
    tc_json_close_object(&json);
}

enum {
    NAME_COLUMNS = 2,
    COLUMNS = 6
};

struct row {
    const char *cells[COLUMNS];
    struct tc_ms_text times[COLUMNS - NAME_COLUMNS];
};

static void fill_row(struct row *row, const struct tc_event_list *list, uint32_t step)
{
    const struct tc_listed_event *event = &list->events.at[list->critical_path.at[step]];
    const tc_wide times[] = {event->start, event->end, event->end - event->start, event->wait};

    row->cells[0] = tc_listed_name(list, event->id);
    row->cells[1] = tc_listed_name(list, event->resource);
    for (size_t i = 0; i < TC_LENGTH(times); i++) {
        row->times[i] = tc_ms_text(times[i]);
        row->cells[NAME_COLUMNS + i] = row->times[i].text;
    }
}

static int width_of(const char *text)
{
    int width = 0;

    for (; *text && width < MAX_COLUMN; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

static void put_row(FILE *out, const char *const *cells, const int *widths)
{
    for (int i = 0; i < COLUMNS; i++) {
        int padding = widths[i] - width_of(cells[i]);

        fprintf(out, "  %*s", i < NAME_COLUMNS ? 0 : padding, "");
        tc_put_terminal_text(out, cells[i]);
        fprintf(out, "%*s", i < NAME_COLUMNS ? padding : 0, "");
    }
    fputc('\n', out);
}

static void put_table(FILE *out, const struct tc_event_list *list)
{
    static const char *const titles[COLUMNS] = {"event",  "resource",    "start ms",
                                                "end ms", "duration ms", "exposed wait ms"};
    int widths[COLUMNS];
    struct row row;

    for (int i = 0; i < COLUMNS; i++)
        widths[i] = width_of(titles[i]);
    for (uint32_t step = 0; step < list->critical_path.count; step++) {
        fill_row(&row, list, step);
        for (int i = 0; i < COLUMNS; i++)
            widths[i] = TC_MAX(widths[i], width_of(row.cells[i]));
    }
    fputc('\n', out);
    put_row(out, titles, widths);
    for (uint32_t step = 0; step < list->critical_path.count; step++) {
        fill_row(&row, list, step);
        put_row(out, row.cells, widths);
    }
}

static void put_text_warning(void *out, const char *sentence)
{
    fputs("Warning: ", out);
    tc_put_terminal_text(out, sentence);
    fputc('\n', out);
}

void tc_event_list_write_text(const struct tc_event_list *list, FILE *out)
{
    tc_wide waits = 0;

    for (uint32_t i = 0; i < list->critical_path.count; i++)
        waits += list->events.at[list->critical_path.at[i]].wait;
    fprintf(out,
            "Critical path: %s ms through %" PRIu32 " of %" PRIu32
            " events, with %s ms of exposed wait\n",
            tc_ms_text(list->length).text, list->critical_path.count, list->events.count,
            tc_ms_text(waits).text);
    for_each_warning(list, put_text_warning, out);
    if (list->critical_path.count)
        put_table(out, list);
}
