/* Analyzes the processes of a job, several at a time. */
#include "tracecp/job.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/memory.h"
#include "common/progress.h"
#include "common/sort.h"

#define MOST_WORKERS 16
/* A gzipped trace is the worst case. */
#define MEMORY_PER_BYTE 8
#define SLOW_INPUT_BYTES (UINT64_C(256) << 20)

struct work {
    struct tc_job *job;
    const struct tc_options *options;
    const struct tc_job *earlier;
    uint64_t largest_kept_bytes; /* of input; 0 keeps none */
    struct tc_progress progress;
    atomic_size_t next;
    pthread_mutex_t lock;
    size_t first_failure;
    struct tc_error *error;
};

bool tc_load(struct tc_loaded *loaded, const struct tc_input *input,
             const struct tc_options *options, struct tc_error *error)
{
    struct tc_error cause;
    struct tc_trace *trace = tc_input_load(input, error);

    if (!trace)
        return false;
    *loaded = (struct tc_loaded){trace, tc_analyze(trace, options, &cause)};
    if (loaded->analysis)
        return true;
    tc_trace_free(trace);
    return tc_fail(error, "%s: %s", input->path, cause.message);
}

struct tc_report *tc_unload(struct tc_loaded *loaded)
{
    struct tc_report *report = tc_analysis_finish(loaded->analysis);

    tc_trace_free(loaded->trace);
    *loaded = (struct tc_loaded){0};
    return report;
}

/* That of a pipe is 0, so what cannot be read again is always kept. */
static uint64_t size_of(const struct tc_input *input)
{
    struct stat file;

    return stat(input->path, &file) == 0 && S_ISREG(file.st_mode) ? (uint64_t)file.st_size : 0;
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
    struct tc_loaded loaded;
    char stage[80] = "reading the input";

    options.progress = job->count == 1 ? show_stage : NULL;
    options.accept = ask_caller;
    options.context = work;
    if (job->count > 1)
        snprintf(stage, sizeof stage, "analyzing process %zu of %zu", index + 1, job->count);
    show_stage(stage, work);

    if (work->earlier && work->earlier->kept[index].analysis) {
        job->reports[index] = tc_report_anew(work->earlier->kept[index].analysis, &options, &error);
    } else if (tc_load(&loaded, &job->inputs.at[index], &options, &error)) {
        job->reports[index] = tc_analysis_report(loaded.analysis);
        if (size_of(&job->inputs.at[index]) < work->largest_kept_bytes)
            job->kept[index] = loaded;
        else
            tc_unload(&loaded);
    }
    if (job->reports[index])
        return;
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

static size_t worker_count(size_t processes, uint64_t largest)
{
    cpu_set_t cores;

    if (processes < 2 || sched_getaffinity(0, sizeof cores, &cores) != 0)
        return 1;
    size_t fitting = tc_spare_memory() / MEMORY_PER_BYTE / largest;
    return TC_MIN(TC_MIN(processes, fitting), TC_MIN((size_t)CPU_COUNT(&cores), MOST_WORKERS));
}

/* By insertion, which keeps the given order among equals. */
static void order_by_rank(struct tc_job *job)
{
    for (size_t i = 1; i < job->count; i++) {
        struct tc_report *report = job->reports[i];
        struct tc_input input = job->inputs.at[i];
        struct tc_loaded kept = job->kept[i];
        size_t place = i;

        for (; place > 0 && job->reports[place - 1]->run.rank > report->run.rank; place--) {
            job->reports[place] = job->reports[place - 1];
            job->inputs.at[place] = job->inputs.at[place - 1];
            job->kept[place] = job->kept[place - 1];
        }
        job->reports[place] = report;
        job->inputs.at[place] = input;
        job->kept[place] = kept;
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

static bool analyze_inputs(struct work *work, struct tc_known_reports *known)
{
    struct tc_job *job = work->job;
    pthread_t workers[MOST_WORKERS];
    size_t started = 0;
    uint64_t largest = 1;

    job->reports = calloc(job->inputs.count + 1, sizeof(struct tc_report *));
    job->kept = calloc(job->inputs.count + 1, sizeof *job->kept);
    if (!job->reports || !job->kept)
        return tc_fail(work->error, "not enough memory");
    job->count = job->inputs.count;
    if (known)
        take_known_reports(job, known);
    for (size_t i = 0; i < job->count; i++)
        largest = TC_MAX(largest, size_of(&job->inputs.at[i]));
    work->progress = tc_progress_start(largest > SLOW_INPUT_BYTES);
    work->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    work->first_failure = SIZE_MAX;
    for (size_t wanted = worker_count(job->count, largest);
         started + 1 < wanted && pthread_create(&workers[started], NULL, take_work, work) == 0;)
        started++;
    take_work(work);
    while (started > 0)
        pthread_join(workers[--started], NULL);
    if (work->first_failure != SIZE_MAX)
        return false;
    order_by_rank(job);
    return tc_job_merge(job) || tc_fail(work->error, "not enough memory");
}

bool tc_job_analyze(struct tc_job *job, struct tc_job_request request, struct tc_error *error)
{
    struct work work = {job, request.options, .error = error};

    *job = (struct tc_job){0};
    for (size_t i = 0; i < request.path_count; i++)
        if (!tc_inputs_find(&job->inputs, request.paths[i], error))
            return false;
    if (request.keeps_analyses)
        work.largest_kept_bytes = 1 + tc_spare_memory() / MEMORY_PER_BYTE / (job->inputs.count + 1);
    return analyze_inputs(&work, request.known);
}

bool tc_job_revise(struct tc_job *job, const struct tc_job *earlier,
                   const struct tc_options *options, struct tc_error *error)
{
    *job = (struct tc_job){.inputs.at = calloc(earlier->count + 1, sizeof *job->inputs.at)};
    for (size_t i = 0; i < earlier->count; i++) {
        struct tc_input copy = earlier->inputs.at[i];

        if (!job->inputs.at || !(copy.path = strdup(copy.path)))
            return tc_fail(error, "not enough memory");
        job->inputs.at[job->inputs.count++] = copy;
    }
    return analyze_inputs(&(struct work){job, options, earlier, .error = error}, NULL);
}

void tc_job_free(struct tc_job *job)
{
    for (size_t i = 0; i < job->count; i++)
        tc_report_free(job->kept[i].analysis ? tc_unload(&job->kept[i]) : job->reports[i]);
    free((void *)job->reports);
    free(job->kept);
    free(job->findings);
    tc_inputs_free(&job->inputs);
    *job = (struct tc_job){0};
}
