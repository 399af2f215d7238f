#include "analyzer/symbols/store.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "analyzer/symbols/files.h"
#include "common/array.h"

#define MAX_STORE_SIZE (1 << 30)
#define MAX_INLINED 256

/* The file is this header, then for each place a stored_place and its symbols, outermost first. */
struct stored_header {
    char magic[8];
    int64_t pid, start_realtime_ns; /* the recording's */
};

struct stored_place {
    uint64_t offset;
    uint32_t module;
    uint16_t symbol_count;
    uint16_t settled;
};

/* The three texts follow, not terminated. An empty one is unknown. */
struct stored_symbol {
    uint32_t line;
    uint32_t function_size, file_size, source_size;
};

static struct stored_header header_for(const struct tc_recording_header *recording)
{
    return (struct stored_header){
        {'t', 'c', 'p', 's', 'y', 'm', 's', '1'}, recording->pid, recording->start_realtime_ns};
}

/* ---- Loading ---- */

struct cursor {
    const char *at;
    size_t left;
};

static bool take(struct cursor *cursor, void *out, size_t size)
{
    if (size > cursor->left)
        return false;
    if (out)
        memcpy(out, cursor->at, size);
    cursor->at += size;
    cursor->left -= size;
    return true;
}

static bool take_text(struct cursor *cursor, struct tc_trace *trace, uint32_t size, uint32_t *text)
{
    const char *start = cursor->at;

    if (!take(cursor, NULL, size))
        return false;
    *text = size > 0 ? tc_trace_intern_bytes(trace, start, strnlen(start, size)) : TC_NONE;
    return true;
}

static bool load_place(struct tc_symbols *symbols, struct cursor *cursor)
{
    struct stored_place stored;

    if (!take(cursor, &stored, sizeof stored) || stored.symbol_count > MAX_INLINED)
        return false;
    struct tc_place place = {stored.offset, stored.module, TC_NONE, stored.settled};
    for (int i = 0; i < stored.symbol_count; i++) {
        struct stored_symbol sizes;
        struct tc_symbol symbol;

        if (!take(cursor, &sizes, sizeof sizes) ||
            !take_text(cursor, symbols->trace, sizes.function_size, &symbol.function) ||
            !take_text(cursor, symbols->trace, sizes.file_size, &symbol.file) ||
            !take_text(cursor, symbols->trace, sizes.source_size, &symbol.source))
            return false;
        symbol.line = sizes.line;
        tc_symbols_push(symbols, &place, symbol);
    }

    struct tc_place *wanted = tc_symbols_find(symbols, place.module, place.offset);
    if (wanted)
        *wanted = place;
    return true;
}

void tc_symbols_load(struct tc_symbols *symbols, const char *recording_path,
                     const struct tc_recording_header *recording)
{
    struct stored_header expected = header_for(recording), header;
    struct stat status;
    char *path;

    if (asprintf(&path, "%s" TC_SYMBOLS_SUFFIX, recording_path) < 0)
        return;
    int file = tc_open_regular_file(path, &status);
    free(path);
    if (file < 0)
        return;

    char *bytes = status.st_size <= MAX_STORE_SIZE ? malloc((size_t)status.st_size + 1) : NULL;
    struct cursor cursor = {bytes, bytes ? tc_read_at(file, bytes, (size_t)status.st_size, 0) : 0};
    if (take(&cursor, &header, sizeof header) && memcmp(&header, &expected, sizeof header) == 0)
        while (load_place(symbols, &cursor))
            continue;
    free(bytes);
    close(file);
}

/* ---- Saving ---- */

static const char *text_or_empty(const struct tc_trace *trace, uint32_t text)
{
    return text == TC_NONE ? "" : tc_trace_text(trace, text);
}

static void put_symbol(FILE *out, const struct tc_trace *trace, const struct tc_symbol *symbol)
{
    const char *function = text_or_empty(trace, symbol->function);
    const char *file = text_or_empty(trace, symbol->file);
    const char *source = text_or_empty(trace, symbol->source);
    struct stored_symbol sizes = {symbol->line, (uint32_t)strlen(function), (uint32_t)strlen(file),
                                  (uint32_t)strlen(source)};

    (void)fwrite(&sizes, sizeof sizes, 1, out);
    (void)fprintf(out, "%s%s%s", function, file, source);
}

static void put_place(FILE *out, const struct tc_symbols *symbols, const struct tc_place *place)
{
    struct stored_place stored = {place->offset, place->module, 0, place->settled};
    uint32_t chain[MAX_INLINED];

    for (uint32_t i = place->symbol; i != TC_NONE && stored.symbol_count < MAX_INLINED;
         i = symbols->all.at[i].caller)
        chain[stored.symbol_count++] = i;
    (void)fwrite(&stored, sizeof stored, 1, out);
    for (int i = stored.symbol_count - 1; i >= 0; i--)
        put_symbol(out, symbols->trace, &symbols->all.at[chain[i]]);
}

static void replace_file(const char *recording_path, const char *bytes, size_t size)
{
    struct rlimit limit;
    char *draft;

    /* Passing the limit on file sizes raises a signal, in what may be the traced program. */
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || size > limit.rlim_cur ||
        asprintf(&draft, "%s" TC_SYMBOLS_SUFFIX ".XXXXXX", recording_path) < 0)
        return;
    char *path = strndup(draft, strlen(draft) - strlen(".XXXXXX"));
    int file = path ? mkostemp(draft, O_CLOEXEC) : -1;
    if (file >= 0) {
        bool written = write(file, bytes, size) == (ssize_t)size;

        if (close(file) != 0 || !written || rename(draft, path) != 0)
            unlink(draft);
    }
    free(path);
    free(draft);
}

void tc_symbols_save(const struct tc_symbols *symbols, const char *recording_path,
                     const struct tc_recording_header *recording)
{
    struct stored_header header = header_for(recording);
    char *bytes = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&bytes, &size);

    if (!out)
        return;
    (void)fwrite(&header, sizeof header, 1, out);
    for (uint32_t i = 0; i < symbols->places.count; i++)
        put_place(out, symbols, &symbols->places.at[i]);
    bool is_whole = !ferror(out);
    if (fclose(out) == 0 && is_whole)
        replace_file(recording_path, bytes, size);
    free(bytes);
}
