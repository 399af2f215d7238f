#include "cli/export/slices.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/escape.h"
#include "common/format.h"

#define NAME_BYTES 120

static void write_microseconds(struct tc_json *json, const char *key, int64_t ns)
{
    char text[32];

    snprintf(text, sizeof text, "%" PRId64 ".%03d", ns / 1000, (int)(ns % 1000));
    tc_json_raw(json, key, text);
}

/* Perfetto would show the escape that keeps "<!" out of HTML, and cuBLAS has enable_if<!T>. */
void tc_slice_text(struct tc_slices *slices, const char *key, const char *text)
{
    static const char bracket[] = "\\u003c";
    char *quoted = NULL;
    size_t size, length = 0;

    if (!text || (!strstr(text, "<!") && !strstr(text, "</"))) {
        tc_json_string(slices->json, key, text);
        return;
    }
    FILE *memory = open_memstream(&quoted, &size);
    if (memory)
        tc_put_json_string(memory, text);
    if (!memory || fclose(memory) != 0 || !quoted)
        tc_pool_fail(slices->pool);
    for (size_t at = 0; at < size;) {
        if (strncmp(quoted + at, bracket, sizeof bracket - 1) == 0) {
            quoted[length++] = '<';
            at += sizeof bracket - 1;
            continue;
        }
        for (size_t end = at + (quoted[at] == '\\' ? 2 : 1); at < end;)
            quoted[length++] = quoted[at++];
    }
    quoted[length] = '\0';
    tc_json_raw(slices->json, key, quoted);
    free(quoted);
}

static void open_event(struct tc_slices *slices, const char *phase, const char *name, int64_t track)
{
    tc_json_open_object(slices->json, NULL);
    tc_json_string(slices->json, "ph", phase);
    tc_slice_text(slices, "name", name);
    tc_json_integer(slices->json, "pid", slices->process);
    tc_json_integer(slices->json, "tid", track);
}

void tc_close_slice(struct tc_slices *slices)
{
    tc_json_close_object(slices->json);
    tc_json_close_object(slices->json);
    fputc('\n', slices->json->out);
}

static void describe(struct tc_slices *slices, bool is_process, int64_t track, const char *name,
                     int64_t order)
{
    open_event(slices, "M", is_process ? "process_name" : "thread_name", track);
    tc_json_open_object(slices->json, "args");
    tc_slice_text(slices, "name", name);
    tc_close_slice(slices);
    open_event(slices, "M", is_process ? "process_sort_index" : "thread_sort_index", track);
    tc_json_open_object(slices->json, "args");
    tc_json_integer(slices->json, "sort_index", order);
    tc_close_slice(slices);
}

/* Perfetto takes the track whose number is the process's for its main one, and lists it first.
 * Real pids could repeat across machines. */
struct tc_slices tc_begin_slices(struct tc_json *json, struct tc_pool *pool, int64_t *tracks,
                                 const char *name, int64_t order)
{
    struct tc_slices slices = {json, pool, tracks, ++*tracks, tc_pool_interner(pool), {0}};

    describe(&slices, true, slices.process, name, order);
    describe(&slices, false, slices.process, "Critical path", TC_GROUP_PATH);
    return slices;
}

struct tc_track_owner *tc_track_owner(struct tc_slices *slices, enum tc_track_group group,
                                      const char *name)
{
    char *key = (char *)tc_pool_format(slices->pool, "%c%s%s", 'a' + group, name,
                                       group == TC_GROUP_ASYNC_RANGES ? " ranges"
                                       : group == TC_GROUP_HOST_TIME  ? " host time"
                                                                      : "");
    uint32_t index = tc_pool_intern(slices->pool, slices->names, key, strlen(key));

    tc_pool_release(slices->pool, key);
    if (index == slices->owners.count) {
        struct tc_track_owner *owner = TC_NEW(slices->pool, struct tc_track_owner, 1);

        *owner = (struct tc_track_owner){.group = group,
                                         .name = slices->names->items.at[index].bytes + 1};
        TC_APPEND(slices->pool, slices->owners, owner);
    }
    return slices->owners.at[index];
}

static int64_t choose_track(struct tc_slices *slices, struct tc_track_owner *owner,
                            struct tc_slice slice)
{
    uint32_t index = tc_choose_lane(slices->pool, &owner->lanes, slice.start_ns, slice.end_ns,
                                    owner->group == TC_GROUP_THREADS);
    struct tc_lane *lane = &owner->lanes.list.at[index];

    if (lane->track == 0) {
        lane->track = ++*slices->tracks;
        describe(slices, false, lane->track,
                 index > 0
                     ? tc_pool_format(slices->pool, "%s, overlap %" PRIu32, owner->name, index)
                     : owner->name,
                 owner->group);
    }
    return lane->track;
}

static void open_slice(struct tc_slices *slices, int64_t track, struct tc_slice slice,
                       enum tc_track_group group)
{
    const char *name = slice.name ? slice.name : "unnamed";
    bool is_shortened = group != TC_GROUP_FINDINGS && strlen(name) > NAME_BYTES;

    open_event(slices, "X", is_shortened ? tc_short_name(name, NAME_BYTES).text : name, track);
    tc_json_string(slices->json, "cat", slice.category);
    write_microseconds(slices->json, "ts", slice.start_ns);
    write_microseconds(slices->json, "dur", slice.end_ns - slice.start_ns);
    tc_json_open_object(slices->json, "args");
    if (is_shortened && group != TC_GROUP_PATH)
        tc_slice_text(slices, "full_name", name);
}

int64_t tc_open_slice(struct tc_slices *slices, struct tc_track_owner *owner, struct tc_slice slice)
{
    int64_t track = choose_track(slices, owner, slice);

    open_slice(slices, track, slice, owner->group);
    return track;
}

void tc_open_slice_on(struct tc_slices *slices, int64_t track, struct tc_slice slice)
{
    open_slice(slices, track, slice, TC_GROUP_PATH);
}

void tc_write_flow_end(struct tc_slices *slices, const char *name, int64_t id,
                       struct tc_flow_end end)
{
    open_event(slices, end.is_start ? "s" : "f", name, end.track);
    tc_json_string(slices->json, "cat", name);
    tc_json_integer(slices->json, "id", id);
    write_microseconds(slices->json, "ts", end.time_ns);
    if (!end.is_start)
        tc_json_string(slices->json, "bp", "e");
    tc_json_close_object(slices->json);
    fputc('\n', slices->json->out);
}
