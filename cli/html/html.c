/* The page in page/, with its style, its script and the job's data in the places that it marks. */
#include "cli/html/html.h"

#include <string.h>

#include "cli/html/facts.h"
#include "cli/html/flame.h"
#include "cli/html/job_facts.h"
#include "cli/html/timeline.h"
#include "common/array.h"
#include "common/progress.h"
#include "common/sort.h"

/* What keeps the file to some tens of megabytes, whatever the job. */
#define MOST_EVENTS 1200000
#define MOST_TIMELINES 16
#define JOB_TIMELINE_PART 3 /* of the events */

#ifndef TC_PAGE_SCRIPT
#define TC_PAGE_SCRIPT "build/obj/page.js"
#endif

#define EMBED(name, path)                                                                   \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection"); \
    extern const char name[] __attribute__((visibility("hidden")))

EMBED(tc_page_markup, "cli/html/page/page.html");
EMBED(tc_page_style, "cli/html/page/page.css");
EMBED(tc_page_script, TC_PAGE_SCRIPT);

/* A timeline and a flame graph, of one process or of the job. */
struct pictures {
    struct tc_layout layout;
    struct tc_replays replays; /* a job has none */
    struct tc_flame flame;
    int64_t budget; /* of items, for one process */
};

struct writer {
    struct tc_json json;
    const struct tc_job *job;
    const struct tc_options *options;
    struct tc_error *error;
    struct tc_progress progress;
    struct tc_pool pool, process_pool;
    struct pictures of_job, of_process;
    int64_t events_left;
    size_t timelines_left;
};

static void start_pictures(struct pictures *pictures, struct tc_pool *pool,
                           const struct tc_report *report, int64_t budget)
{
    tc_layout_start(&pictures->layout, pool, report, budget);
    pictures->replays = (struct tc_replays){&pictures->layout, .report = report};
    pictures->flame = tc_flame_start(pool, report);
    pictures->budget = budget;
}

/* A part's share of the budget is its share of the calls. */
static void add_to_pictures(struct pictures *pictures, const struct tc_shown_part *part)
{
    int64_t calls = part->job->reports[part->process]->counts.api_calls;
    double share =
        part->is_whole || calls <= 0 ? 1 : (double)part->trace->calls.count / (double)calls;

    tc_layout_add(&pictures->layout, part, (int64_t)((double)pictures->budget * TC_MIN(share, 1)));
    tc_flame_add(&pictures->flame, part, part->is_of_job && part->job->count > 1);
}

static void draw_part(const struct tc_shown_part *part, void *context)
{
    struct writer *writer = context;
    struct pictures *own = &writer->of_process;
    struct tc_shown_part in_job = *part;

    writer->process_pool.on_failure = writer->pool.on_failure;
    in_job.is_of_job = tc_is_in_joined_job(part->job, part->process);
    if (in_job.is_of_job)
        add_to_pictures(&writer->of_job, &in_job);
    add_to_pictures(own, part);
    tc_replays_add(&own->replays, part);
}

/* The first may have half of the events, and the others share what it leaves. */
static bool draw_process(struct writer *writer, size_t index, bool is_first)
{
    size_t shares = is_first ? TC_MIN(writer->timelines_left, 2) : writer->timelines_left;
    struct pictures *own = &writer->of_process;
    char stage[80];

    snprintf(stage, sizeof stage, "drawing the timeline of process %zu", index + 1);
    tc_progress_stage(stage, &writer->progress);
    writer->process_pool.on_failure = writer->pool.on_failure;
    start_pictures(own, &writer->process_pool, writer->job->reports[index],
                   writer->events_left / (int64_t)shares);
    bool is_drawn =
        tc_read_parts(writer->job, index, writer->options,
                      (struct tc_part_reader){draw_part, writer, &writer->pool}, writer->error);
    writer->process_pool.on_failure = writer->pool.on_failure;
    if (is_drawn) {
        tc_write_timeline(&writer->json, writer->job, &own->layout, &own->replays, own->budget);
        tc_write_flame(&writer->json, &own->flame);
    }
    writer->events_left -= TC_MIN(own->layout.events, own->budget);
    writer->timelines_left--;
    tc_pool_clear(&writer->process_pool);
    return is_drawn;
}

static bool write_process(struct writer *writer, size_t index, bool is_first)
{
    const struct tc_job *job = writer->job;
    const char *path = job->inputs.at[index].path, *slash = strrchr(path, '/');

    tc_json_open_object(&writer->json, NULL);
    tc_json_integer(&writer->json, "index", (int64_t)index);
    tc_json_string(&writer->json, "name", tc_process_name(job, index).text);
    tc_json_string(&writer->json, "input", slash ? slash + 1 : path);
    tc_write_overview(&writer->json, job->reports[index]);
    if (writer->timelines_left > 0) {
        tc_write_sites_and_operations(&writer->json, job->reports[index]);
        if (!draw_process(writer, index, is_first))
            return false;
    } else if (tc_is_in_joined_job(job, index)) {
        tc_layout_add_outline(&writer->of_job.layout, job, index);
        tc_flame_add_outline(&writer->of_job.flame, job, index);
    }
    tc_json_close_object(&writer->json);
    return true;
}

struct turn {
    int64_t weight;
    size_t process;
};

static int heaviest_first(const void *left, const void *right, void *context)
{
    const struct turn *a = left, *b = right;

    (void)context;
    return a->weight != b->weight ? TC_ORDER(b->weight, a->weight)
                                  : TC_ORDER(a->process, b->process);
}

/* Those that hold the job up come first, since there may be no room to draw them all. */
static const struct turn *order_processes(struct tc_pool *pool, const struct tc_job *job)
{
    struct turn *turns = TC_NEW(pool, struct turn, job->count);
    size_t leader = tc_job_leader(job);

    for (size_t i = 0; i < job->count; i++)
        turns[i] = (struct turn){job->joined ? tc_time_on_jobs_path(job, i) : i == leader, i};
    tc_sort(turns, job->count, sizeof *turns, heaviest_first, NULL);
    return turns;
}

static bool write_data(struct writer *writer)
{
    const struct tc_job *job = writer->job;
    const struct turn *turns = order_processes(&writer->pool, job);
    struct tc_json *json = &writer->json;

    if (job->joined) {
        start_pictures(&writer->of_job, &writer->pool, job->joined->report,
                       MOST_EVENTS / JOB_TIMELINE_PART / (int64_t)writer->timelines_left);
        writer->events_left -= MOST_EVENTS / JOB_TIMELINE_PART;
    }
    tc_json_open_object(json, NULL);
    tc_write_job_facts(json, job, &writer->pool);
    tc_json_open_array(json, "processes");
    for (size_t i = 0; i < job->count; i++)
        if (!write_process(writer, turns[i].process, i == 0))
            return false;
    tc_json_close_array(json);
    if (job->joined) {
        tc_json_open_object(json, "whole");
        tc_write_overview(json, job->joined->report);
        tc_write_timeline(json, job, &writer->of_job.layout, &writer->of_job.replays, 0);
        tc_write_flame(json, &writer->of_job.flame);
        tc_json_close_object(json);
    }
    tc_json_close_object(json);
    return true;
}

static bool write_while_memory_lasts(struct writer *writer)
{
    jmp_buf on_failure;

    if (setjmp(on_failure) != 0)
        return tc_fail(writer->error, "not enough memory for the timeline");
    writer->pool.on_failure = &on_failure;
    bool is_written = write_data(writer);
    writer->pool.on_failure = writer->process_pool.on_failure = NULL;
    return is_written;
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
    struct writer writer = {.json = {.out = out, .is_for_display = true},
                            .job = job,
                            .options = options,
                            .error = error,
                            .progress = tc_progress_start(false),
                            .events_left = MOST_EVENTS,
                            .timelines_left = TC_MIN(job->count, MOST_TIMELINES)};
    const char *rest = copy_until(out, tc_page_markup, "/* style */");

    fputs(tc_page_style, out);
    rest = copy_until(out, rest, "/* data */");
    bool is_written = write_while_memory_lasts(&writer);
    tc_pool_clear(&writer.process_pool);
    tc_pool_clear(&writer.pool);
    if (!is_written)
        return false;
    rest = copy_until(out, rest, "/* script */");
    fputs(tc_page_script, out);
    fputs(rest, out);
    return true;
}
