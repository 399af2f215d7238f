#include <stdio.h>
#include <string.h>

#include "analyzer/symbols/libdw_api.h"
#include "analyzer/symbols/line_readers.h"
#include "common/private_library.h"

#define MAX_NESTING 256

struct libdw {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define DECLARE(result, name, ...) result (*name)(__VA_ARGS__);
    TC_LIBDW_FUNCTIONS(DECLARE)
};

/* One walk through a compilation unit serves all the places in it. */
struct walk {
    struct libdw dw;
    struct tc_symbols *symbols;
    struct tc_places places;
    Dwarf_Die unit;
};

static bool open_libdw(struct libdw *dw)
{
    void *library = tc_open_private_library("libdw.so.1");

#define BIND(result, name, ...) &&tc_bind_function(library, "dwarf_" #name, &dw->name)
    return library TC_LIBDW_FUNCTIONS(BIND);
}

static const char *text_of(const struct walk *walk, Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;

    return walk->dw.formstring(walk->dw.attr_integrate(die, name, &attribute));
}

static bool number_of(const struct walk *walk, Dwarf_Die *die, unsigned name, uint64_t *number)
{
    Dwarf_Attribute attribute;

    return walk->dw.formudata(walk->dw.attr_integrate(die, name, &attribute), number) == 0;
}

static uint32_t name_of(const struct walk *walk, Dwarf_Die *function)
{
    const char *name = text_of(walk, function, TC_DW_AT_LINKAGE_NAME);

    name = name ? name : text_of(walk, function, TC_DW_AT_MIPS_LINKAGE_NAME);
    name = name ? name : text_of(walk, function, TC_DW_AT_NAME);
    return tc_trace_intern(walk->symbols->trace, name);
}

static uint32_t whole_path(struct walk *walk, const char *file)
{
    const char *folder = text_of(walk, &walk->unit, TC_DW_AT_COMP_DIR);
    char path[PATH_MAX];

    if (!file || file[0] == '/' || !folder || folder[0] != '/')
        return tc_trace_intern(walk->symbols->trace, file);
    (void)snprintf(path, sizeof path, "%s/%s", folder, file + (strncmp(file, "./", 2) ? 0 : 2));
    return tc_trace_intern(walk->symbols->trace, path);
}

static void set_line(struct walk *walk, const struct tc_place *place, const char *file,
                     uint64_t line)
{
    if (place->symbol == TC_NONE)
        return;
    walk->symbols->all.at[place->symbol].file = whole_path(walk, file);
    walk->symbols->all.at[place->symbol].line = line <= UINT32_MAX ? (uint32_t)line : 0;
}

static void set_line_of_call(struct walk *walk, const struct tc_place *place, Dwarf_Die *inlined)
{
    Dwarf_Files *files;
    uint64_t file, line;

    if (number_of(walk, inlined, TC_DW_AT_CALL_FILE, &file) &&
        number_of(walk, inlined, TC_DW_AT_CALL_LINE, &line) &&
        walk->dw.getsrcfiles(&walk->unit, &files, NULL) == 0)
        set_line(walk, place, walk->dw.filesrc(files, file, NULL, NULL), line);
}

/* Until something is found inlined into it, a function is at the line that the table gives. */
static void enter_function(struct walk *walk, struct tc_place *place, Dwarf_Die *function)
{
    Dwarf_Line *row = walk->dw.getsrc_die(&walk->unit, place->offset);
    int line;

    if (walk->dw.tag(function) == TC_DW_TAG_INLINED_SUBROUTINE)
        set_line_of_call(walk, place, function);
    else
        place->symbol = TC_NONE;
    tc_symbols_push(walk->symbols, place,
                    (struct tc_symbol){name_of(walk, function), TC_NONE, 0, TC_NONE, TC_NONE});
    if (row && walk->dw.lineno(row, &line) == 0)
        set_line(walk, place, walk->dw.linesrc(row, NULL, NULL), (uint64_t)line);
}

/* Gives whether the entry's code holds any place. */
static bool visit_places(struct walk *walk, Dwarf_Die *die, bool is_function)
{
    bool holds_any = false;
    uint64_t base, start, end;

    for (ptrdiff_t next = 0; (next = walk->dw.ranges(die, next, &base, &start, &end)) > 0;) {
        if (start <= 1) /* the linker's mark for a copy that it dropped */
            continue;
        for (uint32_t i = tc_places_from(walk->places, start);
             i < walk->places.count && walk->places.at[i].offset < end; i++) {
            holds_any = true;
            if (is_function)
                enter_function(walk, &walk->places.at[i], die);
        }
    }
    return holds_any;
}

/*
 * A lambda's code is described inside the function that wrote it, wherever that one's own code
 * lies. So the walk goes on below a function that holds no place, but ignores its inlined calls.
 */
// NOLINTNEXTLINE(misc-no-recursion)
static void visit_children(struct walk *walk, Dwarf_Die *parent, bool holds_a_place, int depth)
{
    Dwarf_Die die;

    if (depth > MAX_NESTING || walk->dw.child(parent, &die) != 0)
        return;
    do {
        int tag = walk->dw.tag(&die);

        if (tag == TC_DW_TAG_SUBPROGRAM)
            visit_children(walk, &die, visit_places(walk, &die, true), depth + 1);
        else if (tag != TC_DW_TAG_INLINED_SUBROUTINE ||
                 (holds_a_place && visit_places(walk, &die, true)))
            visit_children(walk, &die, holds_a_place, depth + 1);
    } while (walk->dw.siblingof(&die, &die) == 0);
}

bool tc_read_lines_with_libdw(struct tc_symbols *symbols, struct tc_places places,
                              const struct tc_elf *elf)
{
    struct walk walk = {.symbols = symbols, .places = places};

    if (!open_libdw(&walk.dw))
        return false;
    Dwarf *dwarf = walk.dw.begin(elf->file, TC_DWARF_C_READ);
    if (!dwarf)
        return false;

    Dwarf_Die split; /* the unit's contents, if it was built with -gsplit-dwarf */
    for (Dwarf_CU *unit = NULL;
         walk.dw.get_units(dwarf, unit, &unit, NULL, NULL, &walk.unit, &split) == 0;) {
        bool is_split = walk.dw.tag(&split) > 0 && walk.dw.child(&walk.unit, &(Dwarf_Die){0}) != 0;

        if (visit_places(&walk, &walk.unit, false))
            visit_children(&walk, is_split ? &split : &walk.unit, false, 0);
    }
    walk.dw.end(dwarf);
    return true;
}
