/* The doctor's own words and its test programs' recordings, packed for a bug report. */
#ifndef TRACECP_CLI_DOCTOR_ARCHIVE_H
#define TRACECP_CLI_DOCTOR_ARCHIVE_H

#include <stdio.h>

#include "common/error.h"

/* If this fails, so does the last; those between then do nothing. */
void tc_archive_begin(void);

/* For what is printed. May be NULL. */
FILE *tc_archive_transcript(void);

/* Moves a recording from a temporary folder into the archive. */
void tc_archive_take(const char *recording, const char *name);

/* Writes the archive, unless `path` is NULL, and cleans up. */
bool tc_archive_end(const char *path, struct tc_error *error);

#endif
