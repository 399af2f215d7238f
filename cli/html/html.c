/* The page in page/, with its style, its script and the job's data in the places that it marks. */
#include "cli/html/html.h"

#include <string.h>

#include "cli/html/facts.h"
#include "cli/html/timeline.h"
#include "common/array.h"
#include "common/progress.h"

/* What keeps the file to some tens of megabytes, whatever the job. */
#define MOST_EVENTS 1200000
#define MOST_TIMELINES 16

#ifndef TC_PAGE_SCRIPT
#define TC_PAGE_SCRIPT "build/obj/page.js"
#endif

#define EMBED(name, path)                                                                   \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection"); \
    extern const char name[] __attribute__((visibility("hidden")))

EMBED(tc_page_markup, "cli/html/page/page.html");
EMBED(tc_page_style, "cli/html/page/page.css");
EMBED(tc_page_script, TC_PAGE_SCRIPT);

struct writer {
    struct tc_json json;
    const struct tc_job *job;
    const struct tc_options *options;
    struct tc_error *error;
    struct tc_progress progress;
    int64_t events_left;
    size_t timelines_left;
};

static bool write_in_full(struct writer *writer, size_t index, int64_t budget)
{
    const struct tc_input *input = &writer->job->inputs.at[index];
    struct tc_loaded loaded = writer->job->kept[index];
    bool was_kept = loaded.analysis;

    if (!was_kept && !tc_load(&loaded, input, writer->options, writer->error))
        return false;
    tc_write_overview(&writer->json, tc_analysis_report(loaded.analysis));
    tc_write_findings_and_operations(&writer->json, tc_analysis_report(loaded.analysis));
    int64_t used = tc_write_timeline(&writer->json, loaded.trace, loaded.analysis, budget);
    if (!was_kept)
        tc_report_free(tc_unload(&loaded));
    writer->events_left -= used;
    writer->timelines_left--;
    return used >= 0 ||
           tc_fail(writer->error, "%s: not enough memory for its timeline", input->path);
}

/* The leader may have half of the events, and the others share what it leaves. */
static bool write_process(struct writer *writer, size_t index, bool leads)
{
    const struct tc_input *input = &writer->job->inputs.at[index];
    const char *slash = strrchr(input->path, '/');
    size_t shares = leads ? TC_MIN(writer->timelines_left, 2) : writer->timelines_left;
    char stage[80];

    tc_json_open_object(&writer->json, NULL);
    tc_json_integer(&writer->json, "index", (int64_t)index);
    tc_json_string(&writer->json, "input", slash ? slash + 1 : input->path);
    if (shares == 0) {
        tc_write_overview(&writer->json, writer->job->reports[index]);
    } else {
        snprintf(stage, sizeof stage, "drawing the timeline of process %zu", index + 1);
        tc_progress_stage(stage, &writer->progress);
        if (!write_in_full(writer, index, writer->events_left / (int64_t)shares))
            return false;
    }
    tc_json_close_object(&writer->json);
    return true;
}

static bool write_data(struct writer *writer)
{
    size_t leader = tc_job_leader(writer->job);

    tc_json_open_object(&writer->json, NULL);
    tc_write_job_facts(&writer->json, writer->job);
    tc_json_open_array(&writer->json, "processes");
    if (!write_process(writer, leader, true))
        return false;
    for (size_t i = 0; i < writer->job->count; i++)
        if (i != leader && !write_process(writer, i, false))
            return false;
    tc_json_close_array(&writer->json);
    tc_json_close_object(&writer->json);
    return true;
}

/* Returns what follows the mark. */
static const char *copy_until(FILE *out, const char *markup, const char *mark)
{
    const char *at = strstr(markup, mark);

    fwrite(markup, 1, (size_t)(at - markup), out);
    return at + strlen(mark);
}

bool tc_job_write_html(const struct tc_job *job, const struct tc_options *options, FILE *out,
                       struct tc_error *error)
{
    struct writer writer = {{.out = out, .is_for_display = true},
                            job,
                            options,
                            error,
                            tc_progress_start(false),
                            MOST_EVENTS,
                            TC_MIN(job->count, MOST_TIMELINES)};
    const char *rest = copy_until(out, tc_page_markup, "/* style */");

    fputs(tc_page_style, out);
    rest = copy_until(out, rest, "/* data */");
    if (!write_data(&writer))
        return false;
    rest = copy_until(out, rest, "/* script */");
    fputs(tc_page_script, out);
    fputs(rest, out);
    return true;
}
