/* Analyzes the processes of a job, several at a time. */
#include "tracecp/job.h"

#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/progress.h"
#include "common/sort.h"
#include "inputs/catalog.h"
#include "tracecp/parts.h"

#define MOST_WORKERS 16
/* A gzipped trace is the worst case. */
#define MEMORY_PER_BYTE 8
#define LARGEST_REUSED_BYTES (4 << 20)
#define SLOW_INPUT_BYTES (UINT64_C(256) << 20)

struct failure {
    size_t index;
    bool is_of_reading;
    struct tc_error error;
};

struct work {
    struct tc_job *job;
    const struct tc_options *options;
    const struct tc_job *earlier;
    uint64_t largest_kept_bytes; /* of input; 0 keeps none */
    uint32_t threads_each;       /* for the parts of one process; 0 if it has the machine */
    struct tc_progress progress;
    atomic_size_t next;
    pthread_mutex_t lock;
    TC_ARRAY(struct failure) failures;
    struct tc_error *error;
};

static bool analyze_whole(struct tc_loaded *loaded, struct tc_events *events, const char *path,
                          const struct tc_options *options, struct tc_error *error)
{
    struct tc_error cause;
    struct tc_trace *trace = tc_read_window(events, options, &cause);

    *loaded = (struct tc_loaded){trace, trace ? tc_analyze(trace, options, &cause) : NULL};
    if (loaded->analysis)
        return true;
    tc_trace_free(trace);
    *loaded = (struct tc_loaded){0};
    return tc_fail(error, "%s: %s", path, cause.message);
}

bool tc_load(struct tc_loaded *loaded, const struct tc_input *input,
             const struct tc_options *options, struct tc_error *error)
{
    struct tc_events *events = tc_input_open(input, error);

    return events && analyze_whole(loaded, events, input->path, options, error);
}

struct tc_report *tc_unload(struct tc_loaded *loaded)
{
    struct tc_report *report = tc_analysis_finish(loaded->analysis);

    tc_trace_free(loaded->trace);
    *loaded = (struct tc_loaded){0};
    return report;
}

/* One process, in the hands of one worker. */
struct task {
    struct work *work;
    size_t index;
};

/* A thousand processes would give thousands of lines, so each line is followed by a silence. */
static void show_stage(const char *stage, void *context)
{
    const struct task *task = context;
    struct work *work = task->work;
    char text[200];

    if (work->job->count == 1) {
        tc_progress_stage(stage, &work->progress);
        return;
    }
    snprintf(text, sizeof text, "process %zu of %zu: %s", task->index + 1, work->job->count, stage);
    pthread_mutex_lock(&work->lock);
    if (tc_progress_is_due(&work->progress)) {
        tc_progress_stage(text, &work->progress);
        work->progress = tc_progress_start(false);
    }
    pthread_mutex_unlock(&work->lock);
}

static bool ask_caller(const struct tc_finding *finding, void *task)
{
    const struct tc_options *options = ((struct task *)task)->work->options;

    return options->accept && options->accept(finding, options->context);
}

static bool summarize(const struct tc_part_view *part, void *context)
{
    const struct task *task = context;
    struct tc_job *job = task->work->job;
    bool is_alone = job->count == 1 && job->catalog.facts[task->index].processes_to_add == 0;

    return tc_summarize(&job->summaries[task->index], part->analysis, part->origin_ns, is_alone);
}

static struct tc_report *analyze_to_keep(struct task *task, struct tc_events *events,
                                         const struct tc_options *options, struct tc_error *error)
{
    const char *path = task->work->job->catalog.at[task->index].path;
    struct tc_loaded *kept = &task->work->job->kept[task->index];

    if (!analyze_whole(kept, events, path, options, error))
        return NULL;
    if (summarize(&(struct tc_part_view){.analysis = kept->analysis}, task))
        return tc_analysis_report(kept->analysis);
    tc_report_free(tc_unload(kept));
    tc_fail(error, "%s: not enough memory to analyze it", path);
    return NULL;
}

static void analyze_one(struct work *work, size_t index)
{
    struct tc_job *job = work->job;
    struct tc_options options = *work->options;
    struct task task = {work, index};
    struct failure failure = {.index = index};

    options.progress = show_stage;
    options.accept = ask_caller;
    options.visit_part = summarize;
    options.threads = options.threads ? options.threads : work->threads_each;
    options.context = &task;
    show_stage("reading the input", &task);

    if (work->earlier && work->earlier->kept[index].analysis) {
        job->reports[index] =
            tc_report_anew(work->earlier->kept[index].analysis, &options, &failure.error);
        job->summaries[index] = tc_rank_summary_share(work->earlier->summaries[index]);
    } else {
        struct tc_events *events = tc_catalog_open(&job->catalog, index, &failure.error);
        struct tc_error cause;

        failure.is_of_reading = !events;
        /* The size of a pipe is 0, so what cannot be read again is always kept. */
        if (events && job->catalog.facts[index].bytes < work->largest_kept_bytes &&
            (job->catalog.facts[index].bytes == 0 || !tc_is_long(events, &options)))
            job->reports[index] = analyze_to_keep(&task, events, &options, &failure.error);
        else if (events && !(job->reports[index] = tc_report_on(events, &options, &cause)))
            tc_fail(&failure.error, "%s: %s", job->catalog.at[index].path, cause.message);
    }
    if (job->reports[index])
        return;
    pthread_mutex_lock(&work->lock);
    (void)TC_PUSH(work->failures, failure);
    pthread_mutex_unlock(&work->lock);
}

static void *take_work(void *context)
{
    struct work *work = context;

    for (size_t index; (index = work->next++) < work->job->count;)
        if (!work->job->reports[index])
            analyze_one(work, index);
    return NULL;
}

static size_t worker_count(size_t processes, uint64_t largest)
{
    if (processes < 2)
        return 1;
    size_t fitting = tc_spare_memory() / MEMORY_PER_BYTE / largest;
    return TC_MIN(TC_MIN(processes, fitting), TC_MIN(tc_cores_for_an_input(), MOST_WORKERS));
}

/* By insertion, which keeps the given order among equals. */
static void order_by_rank(struct tc_job *job)
{
    for (size_t i = 1; i < job->count; i++) {
        struct tc_report *report = job->reports[i];
        struct tc_input input = job->catalog.at[i];
        struct tc_input_facts facts = job->catalog.facts[i];
        struct tc_loaded kept = job->kept[i];
        struct tc_rank_summary *summary = job->summaries[i];
        size_t place = i;

        for (; place > 0 && job->reports[place - 1]->run.rank > report->run.rank; place--) {
            job->reports[place] = job->reports[place - 1];
            job->catalog.at[place] = job->catalog.at[place - 1];
            job->catalog.facts[place] = job->catalog.facts[place - 1];
            job->kept[place] = job->kept[place - 1];
            job->summaries[place] = job->summaries[place - 1];
        }
        job->reports[place] = report;
        job->catalog.at[place] = input;
        job->catalog.facts[place] = facts;
        job->kept[place] = kept;
        job->summaries[place] = summary;
    }
}

struct tc_known_report *tc_known_report(const struct tc_known_reports *known, const char *path)
{
    for (uint32_t i = 0; i < known->count; i++)
        if (strcmp(known->at[i].path, path) == 0)
            return &known->at[i];
    return NULL;
}

static void take_known_reports(struct tc_job *job, struct tc_known_reports *known)
{
    for (size_t i = 0; i < job->count; i++) {
        struct tc_known_report *found = tc_known_report(known, job->catalog.at[i].path);

        /* A report alone cannot be joined to other ranks. */
        if (found && found->report && found->report->communication_ns <= 0) {
            job->reports[i] = found->report;
            found->report = NULL;
        }
    }
}

static bool make_room(struct tc_job *job)
{
    size_t count = job->catalog.count;
    struct tc_report **reports =
        reallocarray((void *)job->reports, count + 1, sizeof(struct tc_report *));

    if (!reports)
        return false;
    job->reports = reports;
    struct tc_loaded *kept = reallocarray(job->kept, count + 1, sizeof *kept);
    if (!kept)
        return false;
    job->kept = kept;
    struct tc_rank_summary **summaries =
        reallocarray((void *)job->summaries, count + 1, sizeof(struct tc_rank_summary *));
    if (!summaries)
        return false;
    job->summaries = summaries;
    for (; job->count < count; job->count++) {
        reports[job->count] = NULL;
        summaries[job->count] = NULL;
        kept[job->count] = (struct tc_loaded){0};
    }
    return true;
}

/* Each process needs the same blocks as the last, and fresh pages would be a fifth of its time. */
static void keep_freed_memory(void)
{
#ifdef M_MMAP_THRESHOLD
    mallopt(M_MMAP_THRESHOLD, LARGEST_REUSED_BYTES);
    mallopt(M_TRIM_THRESHOLD, 8 * LARGEST_REUSED_BYTES);
#endif
}

/* Those that are new to the job. */
static bool analyze_inputs(struct work *work, struct tc_known_reports *known)
{
    struct tc_job *job = work->job;
    pthread_t workers[MOST_WORKERS];
    size_t started = 0, first = job->count;
    uint64_t largest = 1;

    if (first == job->catalog.count)
        return true;
    if (!make_room(job))
        return tc_fail(work->error, "not enough memory");
    if (known)
        take_known_reports(job, known);
    for (size_t i = first; i < job->count; i++)
        largest = TC_MAX(largest, job->catalog.facts[i].bytes);
    if (job->count > 1)
        keep_freed_memory();
    work->next = first;
    work->progress = tc_progress_start(largest > SLOW_INPUT_BYTES);
    work->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    size_t wanted = worker_count(job->count - first, largest);
    tc_inputs_share_cores(wanted);
    work->threads_each = wanted > 1 ? (uint32_t)tc_cores_for_an_input() : 0;
    while (started + 1 < wanted && pthread_create(&workers[started], NULL, take_work, work) == 0)
        started++;
    take_work(work);
    while (started > 0)
        pthread_join(workers[--started], NULL);
    tc_inputs_share_cores(1);
    return true;
}

static int in_order(const void *a, const void *b, void *context)
{
    (void)context;
    return TC_ORDER(((const struct failure *)a)->index, ((const struct failure *)b)->index);
}

static bool pass_over_unread(struct work *work)
{
    tc_sort(work->failures.at, work->failures.count, sizeof *work->failures.at, in_order, NULL);
    for (uint32_t i = 0; i < work->failures.count; i++) {
        const struct failure *failure = &work->failures.at[i];

        if (failure->is_of_reading &&
            !tc_catalog_pass_over(&work->job->catalog, failure->index, &failure->error))
            return tc_fail(work->error, "%s", failure->error.message);
    }
    return true;
}

/* An input that is left out may have failed: an older run need not have the range. */
static bool has_all_reports(const struct work *work)
{
    const struct tc_job *job = work->job;

    for (uint32_t i = 0; i < work->failures.count; i++)
        if (!job->catalog.facts[work->failures.at[i].index].is_left_out)
            return tc_fail(work->error, "%s", work->failures.at[i].error.message);
    for (size_t i = 0; i < job->count; i++)
        if (!job->reports[i] && !job->catalog.facts[i].is_left_out)
            return tc_fail(work->error, "not enough memory");
    return true;
}

static void free_process(struct tc_job *job, size_t index)
{
    tc_report_free(job->kept[index].analysis ? tc_unload(&job->kept[index]) : job->reports[index]);
    tc_rank_summary_free(job->summaries[index]);
}

static void drop_left_out(struct tc_job *job)
{
    size_t count = 0;

    for (size_t i = 0; i < job->count; i++) {
        if (job->catalog.facts[i].is_left_out) {
            free_process(job, i);
            free(job->catalog.at[i].path);
            continue;
        }
        job->reports[count] = job->reports[i];
        job->kept[count] = job->kept[i];
        job->summaries[count] = job->summaries[i];
        job->catalog.at[count] = job->catalog.at[i];
        job->catalog.facts[count++] = job->catalog.facts[i];
    }
    job->count = job->catalog.count = count;
    job->inputs = (struct tc_inputs){job->catalog.at, count};
}

static bool conclude(struct work *work, bool ok)
{
    ok = ok && has_all_reports(work);
    free(work->failures.at);
    if (!ok)
        return false;
    drop_left_out(work->job);
    order_by_rank(work->job);
    return tc_job_conclude(work->job) || tc_fail(work->error, "not enough memory");
}

/* What one `tracecp run` recorded is one run, however its processes follow each other. */
static void join_runs(struct tc_catalog *catalog)
{
    for (size_t i = 0; i < catalog->count; i++)
        catalog->facts[i].age = 0;
    catalog->run_count = 1;
}

bool tc_job_analyze(struct tc_job *job, struct tc_job_request request, struct tc_error *error)
{
    struct work work = {job, request.options, .error = error};

    *job = (struct tc_job){0};
    for (size_t i = 0; i < request.path_count; i++)
        if (!tc_catalog_search(&job->catalog, request.paths[i], error))
            return false;
    if (request.keeps_analyses)
        work.largest_kept_bytes =
            1 + tc_spare_memory() / MEMORY_PER_BYTE / (job->catalog.count + 1);
    bool ok = analyze_inputs(&work, request.known) &&
              tc_catalog_add_processes(&job->catalog, error) && analyze_inputs(&work, NULL) &&
              pass_over_unread(&work) && tc_catalog_settle(&job->catalog, error);
    if (request.known)
        join_runs(&job->catalog);
    return conclude(&work, ok);
}

static bool copy_inputs(struct tc_catalog *copy, const struct tc_catalog *catalog)
{
    bool ok = true;

    copy->run_count = catalog->run_count;
    for (size_t i = 0; ok && i < catalog->count; i++)
        ok = tc_catalog_append(copy, catalog->at[i], catalog->facts[i]);
    for (uint32_t i = 0; ok && i < catalog->notes.count; i++)
        ok = tc_catalog_note(copy, catalog->notes.at[i].text, catalog->notes.at[i].is_missed);
    return ok;
}

bool tc_job_revise(struct tc_job *job, const struct tc_job *earlier,
                   const struct tc_options *options, struct tc_error *error)
{
    struct work work = {job, options, earlier, .error = error};

    *job = (struct tc_job){0};
    if (!copy_inputs(&job->catalog, &earlier->catalog))
        return tc_fail(error, "not enough memory");
    return conclude(&work, analyze_inputs(&work, NULL));
}

void tc_job_free(struct tc_job *job)
{
    for (size_t i = 0; i < job->count; i++)
        free_process(job, i);
    free((void *)job->reports);
    free(job->kept);
    free((void *)job->summaries);
    if (job->pool)
        tc_pool_clear(job->pool);
    free(job->pool);
    tc_catalog_free(&job->catalog);
    *job = (struct tc_job){0};
}
