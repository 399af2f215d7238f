/* tracecp snapshot, start and stop */
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "cli/commands.h"
#include "cli/live/snapshot.h"
#include "cli/report/job_folder.h"

#define FOLDER_HELP                                                                     \
    "\nFOLDER is the job's output folder, or one process's. Only the job's owner can\n" \
    "do this, and it reaches the processes on this machine.\n"
#define QUIET_HELP "  -q, --quiet           print no summary\n"

struct request {
    const char *folder, *output;
    bool quiet;
    tc_live_job job;
    struct tc_error error;
};

struct command {
    const char *help;
    bool has_options;
    int (*serve)(struct request *request);
};

static const char *counted(uint32_t count)
{
    static char text[32];

    snprintf(text, sizeof text, "%u process%s", count, count == 1 ? "" : "es");
    return text;
}

static int save_and_report(struct request *request)
{
    for (uint32_t i = 0; i < request->job.count; i++)
        if (request->job.at[i].is_running && !request->job.at[i].served)
            tc_ask_for_snapshot(&request->job.at[i]);
    tc_await_answers(&request->job);
    /* Passing `ulimit -f` is then an error like any other. */
    signal(SIGXFSZ, SIG_IGN);
    if (!tc_save_snapshot(&request->job, request->output, &request->error))
        return tc_refuse("%s", request->error.message);
    return tc_report_job(request->output, NULL, request->quiet ? NULL : stdout);
}

static bool has_begun(const tc_live_job *job)
{
    for (uint32_t i = 0; i < job->count; i++)
        if (!(job->at[i].header->flags & TC_RECORDING_MANUAL) || job->at[i].header->from_ns != 0)
            return true;
    return false;
}

static int refuse_unstarted(const struct request *request)
{
    return tc_refuse("%s: nothing has been traced yet; 'tracecp start' begins that",
                     request->folder);
}

static int snapshot(struct request *request)
{
    static char name[64];
    time_t now = time(NULL);
    struct tm local;

    strftime(name, sizeof name, "tracecp-snapshot-%Y%m%d-%H%M%S", localtime_r(&now, &local));
    request->output = request->output ? request->output : name;
    if (!has_begun(&request->job))
        return refuse_unstarted(request);
    if (!tc_prepare_snapshot(&request->job, request->folder, request->output, &request->error))
        return tc_refuse("%s", request->error.message);
    return save_and_report(request);
}

struct switching {
    uint32_t asked, changed, silent;
};

static struct switching switch_capture(struct request *request, bool is_on)
{
    struct switching done = {0};

    for (uint32_t i = 0; i < request->job.count; i++) {
        struct tc_live_process *process = &request->job.at[i];

        if (process->is_running && process->header->flags & TC_RECORDING_MANUAL) {
            done.asked++;
            done.changed += tc_ask_to_capture(process, is_on);
        }
    }
    done.silent = tc_await_answers(&request->job);
    return done;
}

static int refuse_automatic(const struct request *request)
{
    return tc_refuse("%s: the job was not run with --capture manual; 'tracecp snapshot' reports on "
                     "what it has recorded",
                     request->folder);
}

static int start(struct request *request)
{
    struct switching done = switch_capture(request, true);

    if (done.asked == 0)
        return refuse_automatic(request);
    if (done.silent > 0)
        return TC_EXIT_BAD_INPUT;
    printf("%s %s, until 'tracecp stop'.\n", done.changed ? "Tracing" : "Already tracing",
           counted(done.asked));
    return TC_EXIT_DONE;
}

static int report_in_place(const struct request *request)
{
    char **words = calloc(request->job.count + 4, sizeof *words);
    int count = 0;

    if (!words)
        return tc_refuse("not enough memory");
    words[count++] = "report";
    words[count++] = "--format=summary";
    for (uint32_t i = 0; i < request->job.count; i++)
        words[count++] = request->job.at[i].path;
    optind = 0;
    int status = tc_command_report(count, words);
    free((void *)words);
    puts("For the full report, use 'tracecp report'. The next start replaces this capture;\n"
         "until then, 'tracecp snapshot' can save it.");
    return status;
}

static int stop(struct request *request)
{
    struct switching done = switch_capture(request, false);

    if (done.asked == 0)
        return refuse_automatic(request);
    if (done.silent > 0)
        return TC_EXIT_BAD_INPUT;
    if (!has_begun(&request->job))
        return refuse_unstarted(request);
    if (request->output)
        return snapshot(request);
    return request->quiet ? TC_EXIT_DONE : report_in_place(request);
}

/* False if the command is over, with `status`. */
static bool parse(int argc, char **argv, const struct command *command, struct request *request,
                  int *status)
{
    static const struct option table[] = {{"output", required_argument, NULL, 'o'},
                                          {"quiet", no_argument, NULL, 'q'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};

    for (int option;
         (option = getopt_long(argc, argv, command->has_options ? ":ho:q" : ":h",
                               command->has_options ? table : table + 2, NULL)) != -1;) {
        if (option == 'o' && optarg[0]) {
            request->output = optarg;
        } else if (option == 'q') {
            request->quiet = true;
        } else if (option == 'h') {
            fputs(command->help, stdout);
            return false;
        } else {
            *status = option == '?' ? tc_refuse("unknown option %s; see 'tracecp %s --help'",
                                                argv[optind - 1], argv[0])
                                    : tc_refuse("--output needs a folder");
            return false;
        }
    }
    request->folder = argv[optind];
    if (argc - optind != 1)
        *status = tc_refuse("give one folder; see 'tracecp %s --help'", argv[0]);
    return *status == TC_EXIT_DONE;
}

static int run(int argc, char **argv, const struct command *command)
{
    struct request request = {0};
    int status = TC_EXIT_DONE;

    if (parse(argc, argv, command, &request, &status))
        status = tc_find_live_job(&request.job, request.folder, &request.error)
                     ? command->serve(&request)
                     : tc_refuse("%s", request.error.message);
    tc_live_job_free(&request.job);
    return status;
}

int tc_command_snapshot(int argc, char **argv)
{
    static const char help[] =
        "Usage: tracecp snapshot FOLDER [options]\n\n"
        "Copies what a running job has recorded, with its device records, and reports on\n"
        "the copy. The job goes on. Every other command takes the copy as its input.\n\n"
        "  -o, --output DIR      save it there (default: tracecp-snapshot-DATE-TIME)\n" QUIET_HELP
            FOLDER_HELP;

    return run(argc, argv, &(struct command){help, true, snapshot});
}

int tc_command_start(int argc, char **argv)
{
    static const char help[] =
        "Usage: tracecp start FOLDER\n\n"
        "Begins to trace a job that was run with --capture manual. This capture takes the\n"
        "place of the one before.\n" FOLDER_HELP;

    return run(argc, argv, &(struct command){help, false, start});
}

int tc_command_stop(int argc, char **argv)
{
    static const char help[] =
        "Usage: tracecp stop FOLDER [options]\n\n"
        "Ends what 'tracecp start' began, and reports on it. The job goes on, and can be\n"
        "traced again.\n\n"
        "  -o, --output DIR      save the capture and its reports there\n" QUIET_HELP FOLDER_HELP;

    return run(argc, argv, &(struct command){help, true, stop});
}
