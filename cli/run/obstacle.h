/* Why LD_PRELOAD cannot work for a program. */
#ifndef TRACECP_CLI_RUN_OBSTACLE_H
#define TRACECP_CLI_RUN_OBSTACLE_H

#include <limits.h>
#include <stdbool.h>

struct tc_obstacle {
    const char *reason;  /* completes "FILE ...", with what follows from it; NULL if none is seen */
    char file[PATH_MAX]; /* the program as PATH finds it, or its script's interpreter */
    bool is_fatal;       /* it would not even start with our library in LD_PRELOAD */
};

struct tc_obstacle tc_find_obstacle(const char *program);

#endif
