#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "cli/commands.h"
#include "tracecp/version.h"

static const struct command {
    const char *name, *arguments, *purpose;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"run", "[options] -- PROGRAM", "trace a program and report", tc_command_run},
    {"report", "INPUT...", "analyze a recording or a profiler trace", tc_command_report},
    {"snapshot", "FOLDER [-o DIR]", "report on a running job", tc_command_snapshot},
    {"start", "FOLDER", "trace a job that has --capture manual", tc_command_start},
    {"stop", "FOLDER [-o DIR]", "end that tracing, and report", tc_command_stop},
    {"diff", "BEFORE AFTER", "show whether a fix worked", tc_command_diff},
    {"check", "INPUT [limits]", "fail a CI job that adds syncs", tc_command_check},
    {"export", "INPUT -o FILE.json", "write a timeline for Perfetto", tc_command_export},
    {"path", "EVENTS.json", "the critical path of a plain event list", tc_command_path},
    {"doctor", "", "test whether tracing works here", tc_command_doctor},
};
#define COMMAND_COUNT (sizeof commands / sizeof commands[0])

static void print_help(void)
{
    puts("tracecp finds what decided a CUDA program's run time, and the lines that make\n"
         "the host wait for the GPU.\n\nUsage:");
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        printf("  tracecp %-8s %-20s %s\n", commands[i].name, commands[i].arguments,
               commands[i].purpose);
    puts("  tracecp --version\n\n'tracecp COMMAND --help' lists a command's options.");
}

static int run_command(int argc, char **argv)
{
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        if (!strcmp(argv[0], commands[i].name))
            return commands[i].run(argc, argv);
    return tc_refuse("unknown command '%s'; see 'tracecp --help'", argv[0]);
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2)
        return tc_refuse("no command given; see 'tracecp --help'");
    if (argc == 3 && !strcmp(argv[1], "help"))
        return run_command(2, (char *[]){argv[2], "--help", NULL});
    if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
        print_help();
        return TC_EXIT_DONE;
    }
    if (!strcmp(argv[1], "--version")) {
        puts("tracecp " TC_VERSION);
        return TC_EXIT_DONE;
    }
    return run_command(argc - 1, argv + 1);
}

int main(int argc, char **argv)
{
    int status = dispatch(argc, argv);

    if (fflush(stdout) != 0 || ferror(stdout))
        return tc_refuse("cannot write to standard output: %s", strerror(errno));
    return status;
}
