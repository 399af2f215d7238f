/* The analysis at exit, inside the traced process. */
#include "tracecp/exit_report.h"

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/symbols/unseen_child.h"
#include "common/memory.h"
#include "common/progress.h"
#include "tracecp/parts.h"
#include "tracecp/report_files.h"

/* A short recording is analyzed whole, in at most this many bytes for each of its own. */
#define MEMORY_PER_BYTE 24
#define MEMORY_FOR_SYMBOLS (UINT64_C(16) << 20)
/* Nobody knows what the program will ask for next, so we take one part in this many of what is
 * free. */
#define SHARE_BESIDE_PROGRAM 16
#define SLOW_RECORDING_BYTES (UINT64_C(256) << 20)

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

static uint64_t recording_size(const char *folder)
{
    char path[PATH_MAX];
    struct stat file;

    snprintf(path, sizeof path, "%s/%s", folder, TC_RECORDING_FILE);
    return stat(path, &file) == 0 ? (uint64_t)file.st_size : 0;
}

/* The cores and the memory are the program's, or the next one's. */
static const struct tc_options modest = {.threads = 1};

static uint64_t memory_needed(const char *folder)
{
    return TC_MIN(recording_size(folder) * MEMORY_PER_BYTE, tc_memory_for_parts(&modest));
}

bool tc_may_analyze_beside_program(const char *folder, bool is_in_its_process)
{
    /* Under such a limit whatever we hold, if only for a moment, can fail the program's malloc. */
    if (is_in_its_process && tc_has_own_memory_limit())
        return false;
    return memory_needed(folder) + MEMORY_FOR_SYMBOLS <= tc_spare_memory() / SHARE_BESIDE_PROGRAM;
}

bool tc_analysis_waits_for_helper(void)
{
    return tc_unseen_child_is_running();
}

struct console {
    bool (*may_print)(void);
    struct tc_progress progress;
};

static void show_stage(const char *stage, void *context)
{
    struct console *console = context;

    if (console->may_print())
        tc_progress_stage(stage, &console->progress);
}

static struct tc_report *analyze(const char *folder, bool (*may_print)(void),
                                 struct tc_error *error)
{
    char path[PATH_MAX];
    uint64_t size = recording_size(folder);

    snprintf(path, sizeof path, "%s/%s", folder, TC_RECORDING_FILE);
    if (memory_needed(folder) > tc_spare_memory()) {
        tc_fail(error,
                "too little memory is free to analyze the recording now; run: tracecp report %s",
                folder);
        return NULL;
    }

    struct console console = {may_print, tc_progress_start(size > SLOW_RECORDING_BYTES)};
    struct tc_options options = {
        .progress = show_stage, .threads = modest.threads, .context = &console};
    show_stage("reading the recording", &console);
    struct tc_events *events = tc_events_of_recording(tc_recording_open(path, error), error);
    struct tc_error cause;

    if (!events)
        return NULL;
    struct tc_report *report = tc_report_on(events, &options, &cause);
    if (!report)
        tc_fail(error, "%s: %s now; run: tracecp report %s", path, cause.message, folder);
    return report;
}

bool tc_write_exit_report(const char *folder, bool (*may_print)(void), struct tc_error *error)
{
    struct tc_report *report = analyze(folder, may_print, error);
    char path[PATH_MAX];

    if (!report)
        return false;
    bool written = tc_write_report_files(folder, report, error);
    snprintf(path, sizeof path, "%s/report.txt", folder);
    if (may_print())
        tc_write_to_stderr(write_summary,
                           &(struct summary){report, written ? tc_shorter_path(path) : NULL});
    tc_report_free(report);
    return written;
}
