/* The merged report that ends a `tracecp run`, or a snapshot. */
#include <limits.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/report/job_folder.h"
#include "tracecp/report_files.h"

struct summary {
    const struct tc_job *job;
    const char *full_report;
    bool colour;
};

static void write_text(const void *job, FILE *out)
{
    tc_job_write_text(job, out, (struct tc_text_style){0});
}

static void write_json(const void *job, FILE *out)
{
    tc_job_write_json(job, out);
}

static void write_summary(const void *subject, FILE *out)
{
    const struct summary *summary = subject;

    tc_job_write_summary(summary->job, out,
                         (struct tc_text_style){summary->colour, summary->full_report});
}

static bool write_process_reports(const struct tc_job *job, struct tc_error *error)
{
    bool written = true;

    for (size_t i = 0; i < job->count; i++) {
        const char *path = job->inputs.at[i].path;
        char folder[PATH_MAX];

        snprintf(folder, sizeof folder, "%.*s", (int)(strrchr(path, '/') - path), path);
        if (job->inputs.at[i].source == TC_SOURCE_TRACECP)
            written &= tc_write_report_files(folder, job->reports[i], error);
    }
    return written;
}

int tc_report_job(const char *folder, struct tc_known_reports *known, FILE *out)
{
    struct tc_job job;
    struct tc_error error;
    char path[PATH_MAX];
    bool analyzed = tc_job_analyze(&job,
                                   (struct tc_job_request){(char *[]){(char *)folder}, 1,
                                                           &(struct tc_options){0}, .known = known},
                                   &error);
    bool written = analyzed &&
                   tc_write_private_file(folder, "report.txt", write_text, &job, &error) &&
                   tc_write_private_file(folder, "report.json", write_json, &job, &error) &&
                   write_process_reports(&job, &error);

    snprintf(path, sizeof path, "%s/report.txt", folder);
    struct summary summary = {&job, written ? tc_shorter_path(path) : NULL,
                              out && tc_wants_colour(fileno(out))};
    if (analyzed && out == stderr)
        tc_write_to_stderr(write_summary, &summary);
    else if (analyzed && out)
        write_summary(&summary, out);
    tc_job_free(&job);
    return written ? TC_EXIT_DONE : tc_refuse("%s", error.message);
}
