/* The subcommands. Each takes its own name as argv[0], answers --help, and returns the status. */
#ifndef TRACECP_CLI_COMMANDS_H
#define TRACECP_CLI_COMMANDS_H

enum tc_exit_status {
    TC_EXIT_DONE = 0,
    TC_EXIT_LIMIT_PASSED = 1,
    TC_EXIT_BAD_INPUT = 2
};

int tc_command_run(int argc, char **argv);
int tc_command_snapshot(int argc, char **argv);
int tc_command_start(int argc, char **argv);
int tc_command_stop(int argc, char **argv);
int tc_command_report(int argc, char **argv);
int tc_command_path(int argc, char **argv);
int tc_command_export(int argc, char **argv);
int tc_command_diff(int argc, char **argv);
int tc_command_check(int argc, char **argv);
int tc_command_doctor(int argc, char **argv);

/* Prints "tracecp: ..." as one safe line on stderr, and returns TC_EXIT_BAD_INPUT. */
int tc_refuse(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
