/*
 * Two ways to read a file's lines and inlined calls. Each pushes symbols onto the places that it
 * knows, and gives false if it cannot work on this machine.
 */
#ifndef TRACECP_SYMBOLS_LINE_READERS_H
#define TRACECP_SYMBOLS_LINE_READERS_H

#include "analyzer/symbols/elf_file.h"

bool tc_read_lines_with_libdw(struct tc_symbols *symbols, struct tc_places places,
                              const struct tc_elf *elf);
bool tc_read_lines_with_addr2line(struct tc_symbols *symbols, struct tc_places places,
                                  const struct tc_elf *elf);

#endif
