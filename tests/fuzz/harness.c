#include "tests/fuzz/harness.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tracecp/recording_reader.h"

#define REQUIRE(condition) require(condition, #condition)

unsigned fuzz_accepted;
static char folder[PATH_MAX];

static void require(bool holds, const char *condition)
{
    if (!holds) {
        fprintf(stderr, "fuzz: this does not hold: %s\n", condition);
        abort();
    }
}

/* The recording reader leaves symbols beside its file, which must not reach the next input. */
static void empty_folder(void)
{
    DIR *entries = opendir(folder);

    REQUIRE(entries != NULL);
    for (const struct dirent *entry; (entry = readdir(entries));)
        unlinkat(dirfd(entries), entry->d_name, 0);
    closedir(entries);
}

static void remove_folder(void)
{
    empty_folder();
    rmdir(folder);
}

const char *fuzz_file(const uint8_t *data, size_t size)
{
    static char path[PATH_MAX + sizeof TC_RECORDING_FILE];

    if (!folder[0]) {
        const char *parent = getenv("TMPDIR");

        snprintf(folder, sizeof folder, "%s/tracecp-fuzz-XXXXXX", parent ? parent : "/tmp");
        REQUIRE(mkdtemp(folder) != NULL);
        snprintf(path, sizeof path, "%s/%s", folder, TC_RECORDING_FILE);
        atexit(remove_folder);
    }
    empty_folder();
    FILE *file = fopen(path, "wb");
    REQUIRE(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
    return path;
}

FILE *fuzz_sink(void)
{
    static FILE *sink;

    if (!sink)
        sink = fopen("/dev/null", "w");
    REQUIRE(sink != NULL);
    return sink;
}

void fuzz_check_refusal(const struct tc_error *error, const char *path)
{
    REQUIRE(strstr(error->message, path) != NULL);
}

static bool is_index(uint32_t index, uint32_t count)
{
    return index == TC_NONE || index < count;
}

/* What trace.h promises the analyzer. */
static void check_indexes(const struct tc_trace *trace)
{
    uint32_t texts = tc_trace_text_count(trace);

    for (uint32_t i = 0; i < trace->calls.count; i++) {
        const struct tc_call *call = &trace->calls.at[i];

        REQUIRE(is_index(call->name, texts) && call->thread < trace->threads.count);
        REQUIRE(call->role < TC_ROLE_COUNT && is_index(call->stream, trace->streams.count));
        REQUIRE(is_index(call->stack, trace->stacks.count));
    }
    for (uint32_t i = 0; i < trace->ops.count; i++)
        REQUIRE(is_index(trace->ops.at[i].name, texts) &&
                trace->ops.at[i].stream < trace->streams.count);
    for (uint32_t i = 0; i < trace->spans.count; i++)
        REQUIRE(is_index(trace->spans.at[i].name, texts) &&
                trace->spans.at[i].thread < trace->threads.count);
    for (uint32_t i = 0; i < trace->stacks.count; i++)
        REQUIRE(trace->stacks.at[i].frame < trace->frames.count &&
                is_index(trace->stacks.at[i].caller, i));
}

void fuzz_use(struct tc_trace *trace, const struct tc_error *error, const char *path)
{
    if (!trace) {
        fuzz_check_refusal(error, path);
        return;
    }
    fuzz_accepted++;
    check_indexes(trace);
    tc_trace_free(trace);
}
