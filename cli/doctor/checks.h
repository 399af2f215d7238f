/* Each check prints what it found, and what to do if that is bad. */
#ifndef TRACECP_CLI_DOCTOR_CHECKS_H
#define TRACECP_CLI_DOCTOR_CHECKS_H

#include "cli/run/environment.h"

/* From best to worst. */
enum tc_health {
    TC_HEALTHY,
    TC_IMPAIRED, /* tracing works, but says less or misses some programs */
    TC_BROKEN
};

/* Prints one result, with the advice, if any, under it. Gives `health` back. */
enum tc_health tc_diagnose(enum tc_health health, const char *topic, const char *advice,
                           const char *format, ...) __attribute__((format(printf, 4, 5)));

/* Prints why a check was not made, and gives TC_HEALTHY. */
enum tc_health tc_skip(const char *topic, const char *reason);

/* Runs `body` in a child with a time limit, since a sick driver crashes or
 * hangs its caller. */
bool tc_run_isolated(int (*body)(void *argument), void *argument, int *status,
                     struct tc_error *error);

const char *tc_path_of_library(void *library);

enum tc_health tc_check_driver(void);
enum tc_health tc_check_runtime(void);
enum tc_health tc_check_cupti(void);
enum tc_health tc_check_stack_libraries(void);
enum tc_health tc_check_other_tools(void);
enum tc_health tc_check_output(void);
enum tc_health tc_check_known_answer(const struct tc_library *library);
enum tc_health tc_check_features(const struct tc_library *library);
enum tc_health tc_check_nccl(const struct tc_library *library);

#endif
