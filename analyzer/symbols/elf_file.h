/* An ELF file's sections and symbol table. It needs no library, so that names never depend on one.
 */
#ifndef TRACECP_SYMBOLS_ELF_FILE_H
#define TRACECP_SYMBOLS_ELF_FILE_H

#include <elf.h>
#include <limits.h>

#include "analyzer/symbols/symbols.h"

struct tc_elf {
    char path[PATH_MAX];
    int file;
    Elf64_Shdr *sections;
    uint32_t section_count;

    uint8_t build_id[TC_BUILD_ID_SIZE];
    uint32_t build_id_size;
    const Elf64_Shdr *full_symbols, *dynamic_symbols; /* each NULL if absent */
    bool has_lines;
    char debug_link[NAME_MAX + 1]; /* the name of a separate file with the debug information */
};

bool tc_elf_open(struct tc_elf *elf, const char *path);
void tc_elf_close(struct tc_elf *elf);

/* Sets functions[i] to the name of the function around each place, in one pass over the table. */
void tc_elf_name_functions(const struct tc_elf *elf, struct tc_trace *trace,
                           struct tc_places places, uint32_t *functions);

#endif
