#include "cli/suppress.h"

#include <string.h>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/sites/sites.h"
#include "common/page.h"
#include "common/pattern.h"

int tc_take_entries(struct tc_entries *entries, const char *path)
{
    struct tc_error error;

    return tc_entries_read(entries, path, &error) ? TC_EXIT_DONE : tc_refuse("%s", error.message);
}

int tc_protect_entries(const struct tc_entries *entries, const char *output)
{
    int status = TC_EXIT_DONE;

    for (uint32_t i = 0; status == TC_EXIT_DONE && i < entries->list.count; i++) {
        struct tc_input file = {.path = (char *)entries->list.at[i].path};
        if (i == 0 || file.path != entries->list.at[i - 1].path)
            status = tc_protect_inputs(&(struct tc_inputs){&file, 1}, output);
    }
    return status;
}

static bool text_fits(const struct tc_value *value, const char *text)
{
    text = text ? text : "";
    return value->is_pattern ? tc_matches(value->text, text) : strcmp(value->text, text) == 0;
}

/* The end of a path is enough, so that an entry holds in every checkout. */
static bool path_fits(struct tc_value value, const char *path)
{
    if (strncmp(value.text, "./", 2) == 0)
        value.text += 2;
    while (!text_fits(&value, path)) {
        path = path ? strchr(path, '/') : NULL;
        if (!path)
            return false;
        path++;
    }
    return true;
}

static bool key_fits(enum tc_key key, const struct tc_value *value,
                     const struct tc_finding *finding)
{
    switch (key) {
    case TC_KEY_FILE:
        return path_fits(*value, finding->place.file);
    case TC_KEY_MODULE:
        return path_fits(*value, finding->place.module);
    case TC_KEY_FUNCTION:
        return text_fits(value, finding->place.function);
    case TC_KEY_OPERATION:
        return text_fits(value, tc_operation_of(finding)) || text_fits(value, finding->api);
    case TC_KEY_DIRECTION:
        return text_fits(value, tc_direction_name(finding->direction));
    case TC_KEY_LIBRARY:
        return text_fits(value, finding->library.function) ||
               (finding->library.file && path_fits(*value, finding->library.file));
    case TC_KEY_RANGE:
        return text_fits(value, finding->range);
    case TC_KEY_SOURCE:
        return text_fits(value, finding->place.source);
    case TC_KEY_LINE:
        return value->number == finding->place.line;
    default:
        return true;
    }
}

bool tc_entry_fits(const struct tc_entry *entry, const struct tc_finding *finding,
                   enum tc_key except)
{
    if (entry->kind != TC_FINDING_KIND_COUNT && entry->kind != finding->kind)
        return false;
    for (enum tc_key key = 0; key < TC_KEYS; key++)
        if (key != except && entry->values[key].text &&
            !key_fits(key, &entry->values[key], finding))
            return false;
    return true;
}

bool tc_is_suppressed(const struct tc_finding *finding, void *context)
{
    struct tc_entries *entries = context;
    bool is_suppressed = false;

    for (uint32_t i = 0; i < entries->list.count; i++) {
        if (tc_entry_fits(&entries->list.at[i], finding, TC_KEYS)) {
            entries->list.at[i].used = true;
            is_suppressed = true;
        }
    }
    return is_suppressed;
}

void tc_mention_unused(const struct tc_entries *entries)
{
    fflush(stdout);
    for (uint32_t i = 0; i < entries->list.count; i++)
        if (!entries->list.at[i].used)
            tc_line((struct tc_page){stderr, false}, TC_PLAIN,
                    "tracecp: %s:%zu: this entry matches no finding", entries->list.at[i].path,
                    entries->list.at[i].line);
}
