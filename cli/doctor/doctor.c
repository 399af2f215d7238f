#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/doctor/archive.h"
#include "cli/doctor/checks.h"
#include "cli/doctor/spin_program.h"
#include "cli/run/child.h"
#include "common/array.h"
#include "common/escape.h"

#define DEFAULT_ARCHIVE "tracecp-doctor.tar.gz"
#define TIME_LIMIT_S 120
#define TEXT_COLUMN 20
#define TEXT_WIDTH 60

/* Breaks at spaces and newlines, so a long path stays whole. */
static void print_wrapped(FILE *out, const char *text)
{
    char word[PATH_MAX];
    size_t used = 0;

    while (*text) {
        size_t length = strcspn(text, " \n");

        if (used && (text[-1] == '\n' || used + 1 + length > TEXT_WIDTH)) {
            fprintf(out, "\n%*s", TEXT_COLUMN, "");
            used = 0;
        } else if (used) {
            fputc(' ', out);
            used++;
        }
        snprintf(word, sizeof word, "%.*s", (int)length, text);
        tc_put_terminal_text(out, word);
        used += length;
        text += length + (text[length] != '\0');
    }
    fputc('\n', out);
}

static void print_result(const char *mark, const char *topic, const char *text, const char *advice)
{
    FILE *const outs[] = {stdout, tc_archive_transcript()};

    for (size_t i = 0; i < 2 && outs[i]; i++) {
        fprintf(outs[i], "%-6s%-*s", mark, TEXT_COLUMN - 6, topic);
        print_wrapped(outs[i], text);
        if (advice) {
            fprintf(outs[i], "%*s", TEXT_COLUMN, "-> ");
            print_wrapped(outs[i], advice);
        }
        fflush(outs[i]);
    }
}

enum tc_health tc_diagnose(enum tc_health health, const char *topic, const char *advice,
                           const char *format, ...)
{
    static const char *const marks[] = {"ok", "warn", "FAIL"};
    char text[2 * PATH_MAX];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    print_result(marks[health], topic, text, advice);
    return health;
}

enum tc_health tc_skip(const char *topic, const char *reason)
{
    print_result("skip", topic, reason, NULL);
    return TC_HEALTHY;
}

struct isolated {
    int (*body)(void *argument);
    void *argument;
};

static int run_with_time_limit(void *argument)
{
    const struct isolated *work = argument;

    alarm(TIME_LIMIT_S);
    return work->body(work->argument);
}

bool tc_run_isolated(int (*body)(void *argument), void *argument, int *status,
                     struct tc_error *error)
{
    int ending;

    if (!tc_await_child(
            tc_start_child(run_with_time_limit, &(struct isolated){body, argument}, false),
            &ending))
        return tc_fail(error, "could not be started: %s", strerror(errno));
    if (WIFEXITED(ending)) {
        *status = WEXITSTATUS(ending);
        return true;
    }
    int number = WTERMSIG(ending);
    if (number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGPIPE)
        exit(tc_pass_on_status(ending));
    if (number == SIGALRM)
        return tc_fail(error, "hung for %d s", TIME_LIMIT_S);
    return tc_fail(error, "crashed: %s", strsignal(number));
}

struct check {
    const char *topic;
    enum tc_health (*run)(void);
};

static int run_check(void *argument)
{
    return (int)((const struct check *)argument)->run();
}

static enum tc_health examine(struct check check)
{
    struct tc_error error;
    int status = TC_BROKEN;

    if (!tc_run_isolated(run_check, &check, &status, &error))
        return tc_diagnose(TC_BROKEN, check.topic,
                           "Reinstall it: programs that load it are likely to fail too.",
                           "the check %s", error.message);
    return (enum tc_health)TC_MIN(status, TC_BROKEN);
}

static enum tc_health check_library(struct tc_library *library)
{
    struct tc_error error;

    if (!tc_library_find(library, &error))
        return tc_diagnose(TC_BROKEN, "library", "Reinstall tracecp, or move its files together.",
                           "%s", error.message);
    return tc_diagnose(TC_HEALTHY, "library", NULL, "%s", library->path);
}

static enum tc_health run_trials(const struct tc_library *library)
{
    enum tc_health worst = tc_check_known_answer(library);

    if (worst == TC_BROKEN)
        return worst;
    enum tc_health features = tc_check_features(library), nccl = tc_check_nccl(library);
    tc_skip("runtime API", "these programs use the driver API alone. 'make test-gpu', in tracecp's "
                           "source, tries the wrappers, a static runtime and <<<>>>");
    return TC_MAX(worst, TC_MAX(features, nccl));
}

static enum tc_health examine_all(bool *has_traced)
{
    static const struct check others[] = {
        {"runtime", tc_check_runtime},         {"CUPTI", tc_check_cupti},
        {"stacks", tc_check_stack_libraries},  {"output", tc_check_output},
        {"other tools", tc_check_other_tools},
    };
    struct tc_library library;
    enum tc_health worst = check_library(&library);
    enum tc_health health = examine((struct check){"driver", tc_check_driver});
    bool can_trace = worst != TC_BROKEN && health != TC_BROKEN;

    worst = TC_MAX(worst, health);
    for (size_t i = 0; i < TC_LENGTH(others); i++) {
        health = examine(others[i]);
        worst = TC_MAX(worst, health);
    }
    health = can_trace ? run_trials(&library)
                       : tc_skip("known answer", "it needs the library and a GPU");
    worst = TC_MAX(worst, health);
    *has_traced = can_trace;
    tc_library_release(&library);
    return worst;
}

int tc_command_doctor(int argc, char **argv)
{
    static const char *const conclusions[] = {
        [TC_HEALTHY] = "Tracing works on this machine.",
        [TC_IMPAIRED] = "Tracing works on this machine, within the limits marked 'warn'.",
        [TC_BROKEN] = "Tracing will not work here until what is marked 'FAIL' is fixed.",
    };

    const char *archive = DEFAULT_ARCHIVE;
    struct tc_error error;
    bool has_traced = false;

    if ((argc == 2 || argc == 3) && !strcmp(argv[1], TC_SPIN_ARGUMENT))
        return tc_spin_program(argv[2]);
    if (argc == 2 && (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h"))) {
        puts("Usage: tracecp doctor [--archive FILE | " TC_SPIN_ARGUMENT "]\n\n"
             "Looks for the driver, the GPUs, the CUDA runtime, CUPTI, libunwind and libdw,\n"
             "tries the output folder, and says what to do about each failure. Where there is\n"
             "a GPU, it traces small programs with known answers, which need no toolkit, and\n"
             "packs its lines and their recordings into an archive for a bug report.\n"
             "Run it in the environment of the program that you mean to trace.\n"
             "The exit status is 0 if tracing works, and 1 if it does not.\n\n"
             "Options:\n"
             "  --archive FILE  where the archive goes (default: " DEFAULT_ARCHIVE ")\n"
             "  " TC_SPIN_ARGUMENT "          check nothing, and be the first of those programs");
        return TC_EXIT_DONE;
    }
    if (argc == 3 && !strcmp(argv[1], "--archive"))
        archive = argv[2];
    else if (argc == 2 && !strcmp(argv[1], "--archive"))
        return tc_refuse("--archive needs a value; see 'tracecp doctor --help'");
    else if (argc > 1)
        return tc_refuse("unknown argument '%s'; see 'tracecp doctor --help'", argv[argc - 1]);

    tc_archive_begin();
    enum tc_health health = examine_all(&has_traced);
    if (!tc_archive_end(has_traced ? archive : NULL, &error))
        tc_skip("archive", error.message);
    else if (has_traced)
        tc_diagnose(TC_HEALTHY, "archive", NULL, "%s, to attach to a bug report", archive);
    printf("\n%s\n", conclusions[health]);
    return health == TC_BROKEN ? TC_EXIT_LIMIT_PASSED : TC_EXIT_DONE;
}
