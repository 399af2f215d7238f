#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analyzer/symbols/files.h"
#include "analyzer/symbols/symbols.h"
#include "common/array.h"

#define MAX_FILE_SIZE (16 << 20)
#define MAX_QUOTE 240
#define BLANKS " \t\r\f"

static int by_file_and_line(const void *left, const void *right)
{
    const struct tc_symbol *a = *(struct tc_symbol *const *)left;
    const struct tc_symbol *b = *(struct tc_symbol *const *)right;

    if (a->file != b->file)
        return a->file < b->file ? -1 : 1;
    return (a->line > b->line) - (a->line < b->line);
}

static bool is_newer(const struct stat *status, int64_t realtime_ns)
{
    int64_t seconds = realtime_ns / 1000000000;

    return status->st_mtim.tv_sec > seconds || (status->st_mtim.tv_sec == seconds &&
                                                status->st_mtim.tv_nsec > realtime_ns % 1000000000);
}

/* The text ends at its first zero byte. NULL if it cannot be quoted. */
static char *read_source(const char *path, int64_t run_realtime_ns)
{
    struct stat status;
    int file = tc_open_regular_file(path, &status);
    char *text = NULL;

    if (file < 0)
        return NULL;
    if (status.st_size <= MAX_FILE_SIZE && !is_newer(&status, run_realtime_ns))
        text = malloc((size_t)status.st_size + 1);
    if (text)
        text[tc_read_at(file, text, (size_t)status.st_size, 0)] = '\0';
    close(file);
    return text;
}

static uint32_t quote(struct tc_trace *trace, const char *line)
{
    line += strspn(line, BLANKS);
    size_t length = strcspn(line, "\n");

    if (length > MAX_QUOTE)
        for (length = MAX_QUOTE; length > 0 && (line[length] & 0xc0) == 0x80;)
            length--;
    while (length > 0 && strchr(BLANKS, line[length - 1]))
        length--;
    return length > 0 ? tc_trace_intern_bytes(trace, line, length) : TC_NONE;
}

/* Takes the symbols at the front that share a file, and gives their number. */
static uint32_t quote_file(struct tc_trace *trace, struct tc_symbol **sorted, uint32_t count,
                           int64_t run_realtime_ns)
{
    char *text = read_source(tc_trace_text(trace, sorted[0]->file), run_realtime_ns);
    const char *line = text;
    uint32_t number = 1, taken = 0;

    if (text && strncmp(text, "\xef\xbb\xbf", 3) == 0)
        line += 3;
    for (; taken < count && sorted[taken]->file == sorted[0]->file; taken++) {
        for (; line && number < sorted[taken]->line; number++) {
            line = strchr(line, '\n');
            line = line ? line + 1 : NULL;
        }
        if (line)
            sorted[taken]->source = quote(trace, line);
    }
    free(text);
    return taken;
}

void tc_quote_sources(struct tc_symbols *symbols, uint32_t first, int64_t run_realtime_ns)
{
    TC_ARRAY(struct tc_symbol *) sorted = {0};

    for (uint32_t i = first; i < symbols->all.count; i++) {
        struct tc_symbol *symbol = &symbols->all.at[i];

        // NOLINTNEXTLINE(bugprone-sizeof-expression)
        if (symbol->file != TC_NONE && symbol->line > 0 && !TC_PUSH(sorted, symbol))
            symbols->trace->out_of_memory = true;
    }
    if (sorted.count > 0)
        qsort((void *)sorted.at, sorted.count, sizeof(struct tc_symbol *), by_file_and_line);
    for (uint32_t i = 0; i < sorted.count;)
        i += quote_file(symbols->trace, sorted.at + i, sorted.count - i, run_realtime_ns);
    free((void *)sorted.at);
}
