#include "tracecp/places.h"

#include <inttypes.h>
#include <string.h>

#include "common/array.h"

/* Drops leading folders until it fits. */
static const char *path_tail(const char *path, size_t width)
{
    for (const char *slash; strlen(path) > width && (slash = strchr(path, '/'));)
        path = slash + 1;
    return path;
}

static const char *last_folder_on(const char *path)
{
    const char *name = strrchr(path, '/');
    const char *folder = name ? memrchr(path, '/', (size_t)(name - path)) : NULL;

    return folder ? folder + 1 : path;
}

struct tc_name tc_place_name(const struct tc_place *place, size_t width)
{
    struct tc_name name;

    width = TC_MAX(TC_MIN(width, sizeof name.text - 20), 30);
    if (place->file && place->line) {
        snprintf(name.text, sizeof name.text, "%.180s:%" PRIu32,
                 tc_short_name(path_tail(place->file, width - 6), width - 6).text, place->line);
    } else if (place->function) {
        const char *home = place->file     ? place->file
                           : place->module ? path_tail(place->module, 0)
                                           : NULL;
        struct tc_name function = tc_short_name(place->function, home ? width / 2 : width);
        size_t room = width - TC_MIN(strlen(function.text) + 4, width);
        snprintf(name.text, sizeof name.text, "%.95s%s%.95s", function.text, home ? " in " : "",
                 home ? tc_short_name(path_tail(home, room), room).text : "");
    } else {
        const char *home = place->module ? place->module : place->file ? place->file : "?";
        snprintf(name.text, sizeof name.text, "%.170s+0x%" PRIx64,
                 tc_short_name(path_tail(home, 0), width - 12).text, place->offset);
    }
    return name;
}

struct tc_name tc_brief_place(const struct tc_place *place, size_t width)
{
    struct tc_place brief = *place;

    brief.file = brief.file ? last_folder_on(brief.file) : NULL;
    return tc_place_name(&brief, width);
}

static struct tc_name place_or_range(const struct tc_place *place, const char *range, size_t width)
{
    struct tc_name name;

    if (tc_is_place(place))
        return tc_brief_place(place, width);
    if (!range)
        return (struct tc_name){"an unknown line"};
    snprintf(name.text, sizeof name.text, "range \"%.180s\"",
             tc_short_name(range, TC_MAX(width, 20) - 8).text);
    return name;
}

struct tc_name tc_where(const struct tc_finding *finding, size_t width)
{
    return place_or_range(&finding->place, finding->range, width);
}

struct tc_name tc_host_where(const struct tc_host_site *site, size_t width)
{
    if (!tc_is_place(&site->place) && site->activity == TC_ACTIVITY_DATA_LOADER)
        return (struct tc_name){"DataLoader"};
    if (!tc_is_place(&site->place) && site->activity == TC_ACTIVITY_PREEMPTED)
        return (struct tc_name){"various lines"};
    if (!tc_is_place(&site->place) && site->operation)
        return tc_short_name(site->operation, width);
    return place_or_range(&site->place, site->range, width);
}

const char *tc_activity_label(enum tc_activity activity)
{
    static const char *const labels[TC_ACTIVITY_COUNT] = {
        [TC_ACTIVITY_UNKNOWN] = "host code",
        [TC_ACTIVITY_COMPUTING] = "computing",
        [TC_ACTIVITY_SLEEPING] = "sleeping",
        [TC_ACTIVITY_IO] = "file I/O",
        [TC_ACTIVITY_LOCK] = "waiting for a lock",
        [TC_ACTIVITY_GIL] = "waiting for the GIL",
        [TC_ACTIVITY_GC] = "collecting garbage",
        [TC_ACTIVITY_PREEMPTED] = "waiting for a core",
        [TC_ACTIVITY_RECEIVING] = "waiting for input",
        [TC_ACTIVITY_DATA_LOADER] = "waiting for data",
        [TC_ACTIVITY_IMPORTING] = "importing",
        [TC_ACTIVITY_COMPILING] = "compiling",
        [TC_ACTIVITY_PEERS] = "waiting for peers",
    };

    return labels[activity];
}

struct tc_name tc_launch_where(const struct tc_launch_site *site, size_t width)
{
    const struct tc_place *place = site->library.line ? &site->library : &site->place;
    struct tc_name name;

    if (!site->operation)
        return place_or_range(place, NULL, width);
    if (!tc_is_place(place))
        return tc_short_name(site->operation, width);
    struct tc_name operation = tc_short_name(site->operation, width / 2);
    snprintf(name.text, sizeof name.text, "%.100s (%.90s)",
             tc_brief_place(place, width - strlen(operation.text) - 3).text, operation.text);
    return name;
}

struct tc_name tc_what(const struct tc_finding *finding)
{
    static const char *const kinds[TC_FINDING_KIND_COUNT] = {"scalar read-back", "blocking",
                                                             "pageable",         "explicit sync",
                                                             "implicit sync",    "polling loop"};
    const char *copy = finding->direction == TC_HOST_TO_DEVICE   ? " upload"
                       : finding->direction == TC_DEVICE_TO_HOST ? " download"
                                                                 : " copy";
    bool names_direction = finding->kind == TC_BLOCKING_COPY || finding->kind == TC_PAGEABLE_COPY;
    const char *called = finding->operation ? finding->operation : finding->api;
    struct tc_name name;

    /* Shortening drops parentheses, which are part of a name like bool(tensor). */
    snprintf(name.text, sizeof name.text, "%s%s (%.60s)", kinds[finding->kind],
             names_direction ? copy : "",
             (strlen(called) <= 40 ? tc_cut : tc_short_name)(called, 40).text);
    return name;
}
