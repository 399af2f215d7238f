/* The folder of one run: a new one inside the output folder, holding a folder for each process. */
#ifndef TRACECP_CLI_RUN_FOLDER_H
#define TRACECP_CLI_RUN_FOLDER_H

#include <limits.h>

#include "common/error.h"

struct tc_run_folder {
    char path[PATH_MAX]; /* absolute, since the program may change directory */
    int made;            /* how many of its last components we made */
};

/* TRACECP_OUTPUT, or its default. */
const char *tc_output_folder(void);

/* Like mkdir -p. Counts the folders at the end of the path that are new. */
bool tc_make_folders(const char *wanted, int *made);

bool tc_run_folder_make(struct tc_run_folder *folder, struct tc_error *error);

/* Removes what was made, and says so, unless something was written there. */
bool tc_run_folder_remove_if_empty(struct tc_run_folder *folder);

/* Sets errno and fails if the result is too long. */
bool tc_join_path(char path[PATH_MAX], const char *folder, const char *name);

/* With all that it holds, following no link. */
void tc_remove_folder(const char *path);

#endif
