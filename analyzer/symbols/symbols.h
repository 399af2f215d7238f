/* From places in a program to functions, files and lines. Texts are the trace's. */
#ifndef TRACECP_SYMBOLS_SYMBOLS_H
#define TRACECP_SYMBOLS_SYMBOLS_H

#include "tracecp/recording_stacks.h"
#include "tracecp/trace.h"

struct tc_symbol {
    uint32_t function; /* as the linker names it */
    uint32_t file, line, source;
    uint32_t caller; /* the symbol that this one was inlined into, or TC_NONE */
};

#define TC_PYTHON_MODULE UINT32_MAX

/* An address in a module, or a line of a Python file, by the recording's own ids. */
struct tc_place {
    uint64_t offset; /* for Python, tc_pair(file, line) */
    uint32_t module;
    uint32_t symbol; /* the innermost, or TC_NONE */
    bool settled;    /* looking again would tell no more */
};

struct tc_symbols {
    struct tc_trace *trace;
    TC_ARRAY(struct tc_symbol) all;
    TC_ARRAY(struct tc_place) places; /* by module, then offset, once they are sorted */
};

void tc_symbols_add_place(struct tc_symbols *symbols, uint32_t module, uint64_t offset);
void tc_symbols_sort_places(struct tc_symbols *symbols);
/* NULL if it was not added. */
struct tc_place *tc_symbols_find(const struct tc_symbols *symbols, uint32_t module,
                                 uint64_t offset);
/* Makes this the place's innermost symbol, inlined into the one that was. */
void tc_symbols_push(struct tc_symbols *symbols, struct tc_place *place, struct tc_symbol symbol);
void tc_symbols_free(struct tc_symbols *symbols);

/* Some places of one module, in order. */
struct tc_places {
    struct tc_place *at;
    uint32_t count;
};

/* The index of the first at or after this offset; the count if there is none. */
uint32_t tc_places_from(struct tc_places places, uint64_t offset);

enum tc_resolution {
    TC_RESOLVED,
    TC_MODULE_MISSING, /* these two leave the places as they were */
    TC_MODULE_CHANGED,
    TC_NO_LINE_READER /* it has lines, but only the functions could be read */
};

enum tc_resolution tc_resolve_module(struct tc_symbols *symbols, struct tc_places places,
                                     const char *path, const struct tc_module_blob *module);

/*
 * Fills in `source` for the symbols from this one on. Files changed after the given time, since
 * the epoch, are left out: their lines are no longer those that ran.
 */
void tc_quote_sources(struct tc_symbols *symbols, uint32_t first, int64_t run_realtime_ns);

#endif
