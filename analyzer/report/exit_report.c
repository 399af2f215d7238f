/* The analysis at exit, inside the traced process. */
#include "tracecp/exit_report.h"

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/report/files.h"
#include "analyzer/report/progress.h"
#include "common/memory.h"
#include "tracecp/analysis.h"
#include "tracecp/recording_reader.h"

/* The analysis needs about this many bytes for each byte of recording. */
#define MEMORY_PER_BYTE 3
#define SLOW_RECORDING_BYTES (INT64_C(256) << 20)

struct summary {
    const struct tc_report *report;
    const char *full_report;
};

static void write_text(const void *report, FILE *out)
{
    tc_report_write_text(report, out, (struct tc_text_style){0});
}

static void write_json(const void *report, FILE *out)
{
    tc_report_write_json(report, out);
}

static void write_summary(const void *subject, FILE *out)
{
    const struct summary *summary = subject;

    tc_report_write_summary(
        summary->report, out,
        (struct tc_text_style){tc_wants_colour(STDERR_FILENO), summary->full_report});
}

bool tc_write_report_files(const char *folder, const struct tc_report *report,
                           struct tc_error *error)
{
    return tc_write_private_file(folder, "report.txt", write_text, report, error) &&
           tc_write_private_file(folder, "report.json", write_json, report, error);
}

static struct tc_report *analyze(const char *folder, bool quiet, struct tc_error *error)
{
    char path[PATH_MAX];
    struct stat file = {0};

    snprintf(path, sizeof path, "%s/%s", folder, TC_RECORDING_FILE);
    stat(path, &file);
    if ((uint64_t)file.st_size * MEMORY_PER_BYTE > tc_spare_memory()) {
        tc_fail(error,
                "too little memory is free to analyze the recording now; run: tracecp report %s",
                folder);
        return NULL;
    }

    struct tc_progress progress = tc_progress_start(file.st_size > SLOW_RECORDING_BYTES);
    struct tc_options options = {.progress = quiet ? NULL : tc_progress_stage,
                                 .context = &progress};
    if (!quiet)
        tc_progress_stage("reading the recording", &progress);
    struct tc_trace *trace = tc_recording_read(path, error);
    struct tc_error cause;
    struct tc_analysis *analysis = trace ? tc_analyze(trace, &options, &cause) : NULL;
    struct tc_report *report = analysis ? tc_analysis_finish(analysis) : NULL;

    if (trace && !report)
        tc_fail(error, "%s: %s now; run: tracecp report %s", path, cause.message, folder);
    tc_trace_free(trace);
    return report;
}

bool tc_write_exit_report(const char *folder, bool quiet, struct tc_error *error)
{
    struct tc_report *report = analyze(folder, quiet, error);
    char path[PATH_MAX];

    if (!report)
        return false;
    bool written = tc_write_report_files(folder, report, error);
    snprintf(path, sizeof path, "%s/report.txt", folder);
    if (!quiet)
        tc_write_to_stderr(write_summary,
                           &(struct summary){report, written ? tc_shorter_path(path) : NULL});
    tc_report_free(report);
    return written;
}
