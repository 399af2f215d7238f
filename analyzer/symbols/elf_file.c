#include "analyzer/symbols/elf_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analyzer/symbols/files.h"
#include "common/array.h"
#include "common/build_id.h"

#define SYMBOLS_AT_ONCE 2048
#define MAX_NAME 8192

static void read_text(const struct tc_elf *elf, uint64_t offset, char *text, size_t capacity)
{
    text[tc_read_at(elf->file, text, capacity - 1, offset)] = '\0';
}

static void read_build_id(struct tc_elf *elf, const Elf64_Shdr *section)
{
    char notes[1024];
    size_t size =
        tc_read_at(elf->file, notes, TC_MIN(section->sh_size, sizeof notes), section->sh_offset);

    elf->build_id_size = tc_find_build_id(notes, size, section->sh_addralign, elf->build_id);
}

static void study_section(struct tc_elf *elf, const Elf64_Shdr *section, uint64_t names)
{
    char name[32];

    if (section->sh_type == SHT_SYMTAB && section->sh_link < elf->section_count)
        elf->full_symbols = section;
    if (section->sh_type == SHT_DYNSYM && section->sh_link < elf->section_count)
        elf->dynamic_symbols = section;
    if (section->sh_type == SHT_NOTE && elf->build_id_size == 0)
        read_build_id(elf, section);
    if (section->sh_type != SHT_PROGBITS || section->sh_flags & SHF_ALLOC)
        return;

    read_text(elf, names + section->sh_name, name, sizeof name);
    if (strcmp(name, ".debug_line") == 0 || strcmp(name, ".zdebug_line") == 0)
        elf->has_lines = true;
    if (strcmp(name, ".gnu_debuglink") == 0)
        read_text(elf, section->sh_offset, elf->debug_link, sizeof elf->debug_link);
}

static bool read_sections(struct tc_elf *elf)
{
    Elf64_Ehdr header;

    if (tc_read_at(elf->file, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_shentsize != sizeof *elf->sections || header.e_shstrndx >= header.e_shnum)
        return false;

    size_t size = header.e_shnum * sizeof *elf->sections;
    elf->sections = malloc(size);
    if (!elf->sections || tc_read_at(elf->file, elf->sections, size, header.e_shoff) != size)
        return false;
    elf->section_count = header.e_shnum;
    for (uint32_t i = 0; i < elf->section_count; i++)
        study_section(elf, &elf->sections[i], elf->sections[header.e_shstrndx].sh_offset);
    return true;
}

bool tc_elf_open(struct tc_elf *elf, const char *path)
{
    struct stat status;

    *elf = (struct tc_elf){.file = tc_open_regular_file(path, &status)};
    (void)snprintf(elf->path, sizeof elf->path, "%s", path);
    if (elf->file >= 0 && read_sections(elf))
        return true;
    tc_elf_close(elf);
    return false;
}

void tc_elf_close(struct tc_elf *elf)
{
    if (elf->file >= 0)
        close(elf->file);
    free(elf->sections);
    *elf = (struct tc_elf){.file = -1};
}

/* Global symbols come after local ones, so of several names for one function a public one wins. */
static void claim_places(const Elf64_Sym *symbol, struct tc_places places, uint32_t *names)
{
    if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF)
        return;
    for (uint32_t i = tc_places_from(places, symbol->st_value);
         i < places.count && places.at[i].offset - symbol->st_value < symbol->st_size; i++)
        names[i] = symbol->st_name;
}

/* Leaves in `names` where each one's text lies in the string table. */
static void scan_table(const struct tc_elf *elf, const Elf64_Shdr *table, struct tc_places places,
                       uint32_t *names)
{
    const size_t block_size = SYMBOLS_AT_ONCE * sizeof(Elf64_Sym);
    Elf64_Sym *block = malloc(block_size);
    size_t got = block_size;

    for (uint64_t at = 0; block && at < table->sh_size && got == block_size; at += block_size) {
        got = tc_read_at(elf->file, block, TC_MIN(block_size, table->sh_size - at),
                         table->sh_offset + at);
        for (size_t i = 0; i < got / sizeof *block; i++)
            claim_places(&block[i], places, names);
    }
    free(block);
}

void tc_elf_name_functions(const struct tc_elf *elf, struct tc_trace *trace,
                           struct tc_places places, uint32_t *functions)
{
    const Elf64_Shdr *table = elf->full_symbols ? elf->full_symbols : elf->dynamic_symbols;
    char name[MAX_NAME];

    for (uint32_t i = 0; i < places.count; i++)
        functions[i] = TC_NONE;
    if (!table)
        return;
    scan_table(elf, table, places, functions);
    for (uint32_t i = 0; i < places.count; i++) {
        if (functions[i] == TC_NONE)
            continue;
        read_text(elf, elf->sections[table->sh_link].sh_offset + functions[i], name, sizeof name);
        name[strcspn(name, "@")] = '\0';
        functions[i] = name[0] ? tc_trace_intern(trace, name) : TC_NONE;
    }
}
