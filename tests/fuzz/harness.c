#include "tests/fuzz/harness.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tracecp/analysis.h"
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

static void check_invariants(const struct tc_analysis *analysis)
{
    const struct tc_report *report = tc_analysis_report(analysis);
    int64_t on_path = 0;

    for (int i = 0; i < TC_CATEGORY_COUNT; i++) {
        REQUIRE(report->by_category[i] >= 0);
        on_path += report->by_category[i];
    }
    REQUIRE(on_path == report->window_ns);
    REQUIRE(tc_replay(analysis, NULL, NULL, NULL) == report->window_ns);
    for (uint32_t i = 0; i < report->findings.count; i++) {
        int64_t gain = report->findings.at[i].gain_ns;

        REQUIRE(gain == TC_UNKNOWN || (gain >= 0 && gain <= report->joint_gain_ns));
    }
}

static void analyze(struct tc_trace *trace)
{
    struct tc_error error = {""};
    struct tc_analysis *analysis = tc_analyze(trace, &(struct tc_options){0}, &error);

    REQUIRE(analysis || error.message[0]);
    if (!analysis)
        return;
    check_invariants(analysis);
    struct tc_report *report = tc_analysis_finish(analysis);
    tc_report_write_json(report, fuzz_sink());
    tc_report_write_text(report, fuzz_sink(), (struct tc_text_style){0});
    tc_report_write_summary(report, fuzz_sink(), (struct tc_text_style){.colour = true});
    tc_report_free(report);
}

void fuzz_use(struct tc_trace *trace, const struct tc_error *error, const char *path)
{
    if (!trace) {
        fuzz_check_refusal(error, path);
        return;
    }
    fuzz_accepted++;
    check_indexes(trace);
    analyze(trace);
    tc_trace_free(trace);
}
