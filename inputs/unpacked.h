/*
 * Temporary copies of what cannot be read in place. A copy has no name on disk: no member's name
 * can lead anywhere, and nothing is left behind, however the command ends.
 */
#ifndef TRACECP_INPUTS_UNPACKED_H
#define TRACECP_INPUTS_UNPACKED_H

#include <stddef.h>

#include "common/error.h"

/* A new, empty copy of what the user knows as `path`; -1 on error. */
int tc_unpacked_create(const char *path, struct tc_error *error);
bool tc_unpacked_write(int copy, const char *bytes, size_t length, const char *path,
                       struct tc_error *error);
/* From now on the copy stands for `path`; on failure it is closed. Not while inputs are loading. */
bool tc_unpacked_keep(int copy, const char *path, struct tc_error *error);

/* What to open for `path`: its copy, or else `path` itself. */
const char *tc_file_behind(const char *path);

const char *tc_temporary_folder(void);

#endif
