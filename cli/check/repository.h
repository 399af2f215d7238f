/* Names source files in a way that holds in every checkout. */
#ifndef TRACECP_CLI_REPOSITORY_H
#define TRACECP_CLI_REPOSITORY_H

#include "common/error.h"
#include "common/pool.h"
#include "tracecp/report.h"

/* The folder given, or else the nearest with a .git from here upwards, or else the current one. */
const char *tc_find_root(struct tc_pool *pool, const char *given, struct tc_error *error);

/* The place's file from the root. It stays absolute if it is not the repository's. */
const char *tc_path_from_root(struct tc_pool *pool, const char *root, const struct tc_place *place);

/* The same, but only the name of a file that is not the repository's. NULL if there is no file. */
const char *tc_portable_path(struct tc_pool *pool, const char *root, const struct tc_place *place);

#endif
