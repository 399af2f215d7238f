#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/location/owner.h"
#include "analyzer/location/text.h"
#include "analyzer/symbols/line_readers.h"

static bool has_build_id(const struct tc_elf *elf, const uint8_t *id, uint32_t size)
{
    return elf->build_id_size == size && memcmp(elf->build_id, id, size) == 0;
}

static bool try_debug_file(struct tc_elf *debug, const struct tc_elf *elf, const char *path)
{
    if (tc_elf_open(debug, path) && debug->has_lines &&
        has_build_id(debug, elf->build_id, elf->build_id_size))
        return true;
    tc_elf_close(debug);
    return false;
}

/* Looks where debuggers do, on this machine only. */
static bool open_debug_file(struct tc_elf *debug, const struct tc_elf *elf)
{
    char path[PATH_MAX + 2 * NAME_MAX], hex[2 * TC_BUILD_ID_SIZE + 1] = "";
    int folder_length = (int)(tc_base_name(elf->path) - elf->path);

    for (size_t i = 0; i < elf->build_id_size; i++)
        (void)snprintf(hex + 2 * i, 3, "%02x", elf->build_id[i]);
    (void)snprintf(path, sizeof path, "/usr/lib/debug/.build-id/%.2s/%s.debug", hex, hex + 2);
    if (try_debug_file(debug, elf, path))
        return true;
    for (int hidden = 0; hidden < 2 && elf->debug_link[0]; hidden++) {
        (void)snprintf(path, sizeof path, "%.*s%s%s", folder_length, elf->path,
                       hidden ? ".debug/" : "", elf->debug_link);
        if (try_debug_file(debug, elf, path))
            return true;
    }
    return false;
}

/* Nobody is sent to a line of libc or PyTorch, whose debug information takes seconds to read. */
static bool lines_matter(const char *path)
{
    enum tc_owner owner = tc_owner_of(&(struct tc_frame_view){.module = path});

    return owner == TC_OWNER_USER || owner == TC_OWNER_PACKAGE;
}

/* The table's name for the outermost function is whole, where the debug information's may not be.
 */
static void name_outermost(struct tc_symbols *symbols, struct tc_place *place, uint32_t function)
{
    uint32_t outermost = place->symbol;

    if (function == TC_NONE)
        return;
    if (outermost == TC_NONE) {
        tc_symbols_push(symbols, place, (struct tc_symbol){function, TC_NONE, 0, TC_NONE, TC_NONE});
        return;
    }
    while (symbols->all.at[outermost].caller != TC_NONE)
        outermost = symbols->all.at[outermost].caller;
    symbols->all.at[outermost].function = function;
}

static enum tc_resolution resolve(struct tc_symbols *symbols, struct tc_places places,
                                  const struct tc_elf *elf, bool with_lines)
{
    uint32_t *functions = malloc(places.count * sizeof *functions);

    if (!functions) {
        symbols->trace->out_of_memory = true;
        return TC_RESOLVED;
    }
    for (uint32_t i = 0; i < places.count; i++)
        places.at[i].symbol = TC_NONE;
    bool is_whole = !with_lines || !elf->has_lines ||
                    tc_read_lines_with_libdw(symbols, places, elf) ||
                    tc_read_lines_with_addr2line(symbols, places, elf);

    tc_elf_name_functions(elf, symbols->trace, places, functions);
    for (uint32_t i = 0; i < places.count; i++) {
        name_outermost(symbols, &places.at[i], functions[i]);
        /* A file with the debug information may yet be put beside a stripped one. */
        places.at[i].settled = is_whole && (!with_lines || elf->has_lines || !elf->debug_link[0]);
    }
    free(functions);
    return is_whole ? TC_RESOLVED : TC_NO_LINE_READER;
}

enum tc_resolution tc_resolve_module(struct tc_symbols *symbols, struct tc_places places,
                                     const char *path, const struct tc_module_blob *module)
{
    struct tc_elf elf, debug = {.file = -1};
    enum tc_resolution resolution = TC_MODULE_CHANGED;

    if (!tc_starts_with(path, "/") || !tc_elf_open(&elf, path))
        return TC_MODULE_MISSING;
    if (module->build_id_size == 0 || has_build_id(&elf, module->build_id, module->build_id_size)) {
        bool with_lines = lines_matter(path);
        bool is_apart = with_lines && !elf.has_lines && open_debug_file(&debug, &elf);

        resolution = resolve(symbols, places, is_apart ? &debug : &elf, with_lines);
    }
    tc_elf_close(&debug);
    tc_elf_close(&elf);
    return resolution;
}
