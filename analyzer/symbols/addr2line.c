/* For a machine without libdw: wherever there is a compiler, there is binutils. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analyzer/symbols/line_readers.h"
#include "analyzer/symbols/unseen_child.h"

#define MAX_INLINED 256
/* In its first answer for an inlined static function, addr2line gives the caller's name for it. */
#define TIMES_ASKED 2

/* An address's line, then a line for each function and one for its position, innermost first. */
struct answer {
    struct tc_symbol symbols[MAX_INLINED];
    uint32_t count;
};

static struct tc_symbol parse_symbol(struct tc_trace *trace, const char *function, char *position)
{
    struct tc_symbol symbol = {TC_NONE, TC_NONE, 0, TC_NONE, TC_NONE};
    char *colon = strrchr(position, ':');

    if (strcmp(function, "??") != 0)
        symbol.function = tc_trace_intern(trace, function);
    if (colon)
        symbol.line = (uint32_t)strtoul(colon + 1, NULL, 10);
    if (symbol.line > 0)
        symbol.file = tc_trace_intern_bytes(trace, position, (size_t)(colon - position));
    return symbol;
}

/* Where it has no line, addr2line names the nearest function, which may be the wrong one. */
static void apply(struct tc_symbols *symbols, struct tc_place *place, struct answer *answer)
{
    bool has_line = answer->count > 0 && answer->symbols[answer->count - 1].line > 0;

    while (has_line && answer->count > 0)
        tc_symbols_push(symbols, place, answer->symbols[--answer->count]);
}

static bool next_line(FILE *text, char **line, size_t *capacity)
{
    if (getline(line, capacity, text) < 0)
        return false;
    (*line)[strcspn(*line, "\n")] = '\0';
    return true;
}

static void parse(struct tc_symbols *symbols, struct tc_places places, FILE *text)
{
    char *line = NULL, *position = NULL;
    size_t line_capacity = 0, position_capacity = 0;
    struct answer answer = {.count = 0};
    size_t index = 0;

    next_line(text, &line, &line_capacity);
    while (index < (size_t)places.count * TIMES_ASKED) {
        if (!next_line(text, &line, &line_capacity) || strncmp(line, "0x", 2) == 0) {
            if (++index % TIMES_ASKED == 0)
                apply(symbols, &places.at[index / TIMES_ASKED - 1], &answer);
            answer.count = 0;
        } else if (next_line(text, &position, &position_capacity) && answer.count < MAX_INLINED) {
            answer.symbols[answer.count++] = parse_symbol(symbols->trace, line, position);
        }
    }
    free(line);
    free(position);
}

static char **command_for(struct tc_places places, const char *path, char (*addresses)[24])
{
    char *const start[] = {"addr2line", "-a", "-f", "-i", "-e", (char *)path};
    size_t count = sizeof start / sizeof *start;
    char **words = (char **)calloc(count + (size_t)places.count * TIMES_ASKED + 1, sizeof *words);

    if (!words)
        return NULL;
    memcpy((void *)words, (const void *)start, sizeof start);
    for (uint32_t i = 0; i < places.count; i++) {
        (void)snprintf(addresses[i], sizeof *addresses, "%#" PRIx64, places.at[i].offset);
        for (int time = 0; time < TIMES_ASKED; time++)
            words[count++] = addresses[i];
    }
    return words;
}

bool tc_read_lines_with_addr2line(struct tc_symbols *symbols, struct tc_places places,
                                  const struct tc_elf *elf)
{
    char(*addresses)[24] = calloc(places.count, sizeof *addresses);
    char **command = addresses ? command_for(places, elf->path, addresses) : NULL;
    int output = memfd_create("tracecp-lines", MFD_CLOEXEC);
    FILE *text = NULL;

    if (command && output >= 0 && tc_run_unseen(command, output) && lseek(output, 0, SEEK_SET) == 0)
        text = fdopen(output, "r");
    free((void *)command);
    free(addresses);
    if (!text) {
        if (output >= 0)
            close(output);
        return false;
    }
    parse(symbols, places, text);
    (void)fclose(text);
    return true;
}
