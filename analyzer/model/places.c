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

struct tc_name tc_where(const struct tc_finding *finding, size_t width)
{
    struct tc_name name;

    if (tc_is_place(&finding->place)) {
        struct tc_place place = finding->place;
        place.file = place.file ? last_folder_on(place.file) : NULL;
        return tc_place_name(&place, width);
    }
    if (!finding->range)
        return (struct tc_name){"an unknown line"};
    snprintf(name.text, sizeof name.text, "range \"%.180s\"",
             tc_short_name(finding->range, TC_MAX(width, 20) - 8).text);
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
    struct tc_name name;

    snprintf(name.text, sizeof name.text, "%s%s (%.60s)", kinds[finding->kind],
             names_direction ? copy : "",
             tc_short_name(finding->operation ? finding->operation : finding->api, 40).text);
    return name;
}
