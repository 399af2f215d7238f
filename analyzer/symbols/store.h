/* The file beside a recording that keeps its symbols, for when the binaries are gone. */
#ifndef TRACECP_SYMBOLS_STORE_H
#define TRACECP_SYMBOLS_STORE_H

#include "analyzer/symbols/symbols.h"

#define TC_SYMBOLS_SUFFIX ".symbols"

/* Fills in the places that it knows. A file that is absent or another recording's knows none. */
void tc_symbols_load(struct tc_symbols *symbols, const char *recording_path,
                     const struct tc_recording_header *recording);

/* Replaces the file at one stroke, or leaves it as it was. */
void tc_symbols_save(const struct tc_symbols *symbols, const char *recording_path,
                     const struct tc_recording_header *recording);

#endif
