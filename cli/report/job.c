/* Analyzes the processes of a job, several at a time. */
#include "cli/job.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "analyzer/report/progress.h"
#include "common/memory.h"
#include "common/sort.h"

#define MOST_WORKERS 16
/* A gzipped trace is the worst case. */
#define MEMORY_PER_BYTE 8
#define SLOW_INPUT_BYTES (INT64_C(256) << 20)

struct work {
    struct tc_job *job;
    const struct tc_options *options;
    struct tc_progress progress;
    atomic_size_t next;
    pthread_mutex_t lock;
    size_t first_failure;
    struct tc_error *error;
};

struct tc_analysis *tc_analyze_input(const struct tc_input *input, const struct tc_options *options,
                                     struct tc_trace **trace, struct tc_error *error)
{
    struct tc_error cause;

    *trace = tc_input_load(input, error);
    if (!*trace)
        return NULL;
    struct tc_analysis *analysis = tc_analyze(*trace, options, &cause);
    if (!analysis) {
        tc_fail(error, "%s: %s", input->path, cause.message);
        tc_trace_free(*trace);
        *trace = NULL;
    }
    return analysis;
}

static void show_stage(const char *stage, void *context)
{
    tc_progress_stage(stage, &((struct work *)context)->progress);
}

static bool ask_caller(const struct tc_finding *finding, void *context)
{
    const struct tc_options *options = ((struct work *)context)->options;

    return options->accept && options->accept(finding, options->context);
}

static void analyze_one(struct work *work, size_t index)
{
    struct tc_job *job = work->job;
    struct tc_options options = *work->options;
    struct tc_error error;
    struct tc_trace *trace;
    char stage[80] = "reading the input";

    options.progress = job->count == 1 ? show_stage : NULL;
    options.accept = ask_caller;
    options.context = work;
    if (job->count > 1)
        snprintf(stage, sizeof stage, "analyzing process %zu of %zu", index + 1, job->count);
    show_stage(stage, work);

    struct tc_analysis *analysis =
        tc_analyze_input(&job->inputs.at[index], &options, &trace, &error);
    if (analysis) {
        job->reports[index] = tc_analysis_finish(analysis);
        tc_trace_free(trace);
        return;
    }
    pthread_mutex_lock(&work->lock);
    if (index < work->first_failure) {
        work->first_failure = index;
        *work->error = error;
    }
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

static int64_t largest_input(const struct tc_inputs *inputs)
{
    int64_t largest = 1;
    struct stat file;

    for (size_t i = 0; i < inputs->count; i++)
        if (stat(inputs->at[i].path, &file) == 0)
            largest = TC_MAX(largest, file.st_size);
    return largest;
}

static size_t worker_count(size_t processes, int64_t largest)
{
    cpu_set_t cores;

    if (processes < 2 || sched_getaffinity(0, sizeof cores, &cores) != 0)
        return 1;
    size_t fitting = tc_spare_memory() / MEMORY_PER_BYTE / (uint64_t)largest;
    return TC_MIN(TC_MIN(processes, fitting), TC_MIN((size_t)CPU_COUNT(&cores), MOST_WORKERS));
}

/* By insertion, which keeps the given order among equals. */
static void order_by_rank(struct tc_job *job)
{
    for (size_t i = 1; i < job->count; i++) {
        struct tc_report *report = job->reports[i];
        struct tc_input input = job->inputs.at[i];
        size_t place = i;

        for (; place > 0 && job->reports[place - 1]->run.rank > report->run.rank; place--) {
            job->reports[place] = job->reports[place - 1];
            job->inputs.at[place] = job->inputs.at[place - 1];
        }
        job->reports[place] = report;
        job->inputs.at[place] = input;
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
        struct tc_known_report *found = tc_known_report(known, job->inputs.at[i].path);

        if (found) {
            job->reports[i] = found->report;
            found->report = NULL;
        }
    }
}

bool tc_job_analyze(struct tc_job *job, char *const *paths, size_t path_count,
                    const struct tc_options *options, struct tc_error *error)
{
    return tc_job_analyze_rest(job, paths, path_count, options, &(struct tc_known_reports){0},
                               error);
}

bool tc_job_analyze_rest(struct tc_job *job, char *const *paths, size_t path_count,
                         const struct tc_options *options, struct tc_known_reports *known,
                         struct tc_error *error)
{
    pthread_t workers[MOST_WORKERS];
    size_t started = 0;

    *job = (struct tc_job){0};
    for (size_t i = 0; i < path_count; i++)
        if (!tc_inputs_find(&job->inputs, paths[i], error))
            return false;
    job->reports = calloc(job->inputs.count + 1, sizeof(struct tc_report *));
    if (!job->reports)
        return tc_fail(error, "not enough memory");
    job->count = job->inputs.count;
    take_known_reports(job, known);

    int64_t largest = largest_input(&job->inputs);
    struct work work = {job,
                        options,
                        tc_progress_start(largest > SLOW_INPUT_BYTES),
                        0,
                        PTHREAD_MUTEX_INITIALIZER,
                        SIZE_MAX,
                        error};
    for (size_t wanted = worker_count(job->count, largest);
         started + 1 < wanted && pthread_create(&workers[started], NULL, take_work, &work) == 0;)
        started++;
    take_work(&work);
    while (started > 0)
        pthread_join(workers[--started], NULL);
    if (work.first_failure != SIZE_MAX)
        return false;
    order_by_rank(job);
    return tc_job_merge(job) || tc_fail(error, "not enough memory");
}

void tc_job_free(struct tc_job *job)
{
    for (size_t i = 0; i < job->count; i++)
        tc_report_free(job->reports[i]);
    free((void *)job->reports);
    free(job->findings);
    tc_inputs_free(&job->inputs);
    *job = (struct tc_job){0};
}
