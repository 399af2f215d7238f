/* Writes the files of an output folder: private to their owner, and never through a link. */
#ifndef TRACECP_REPORT_FILES_H
#define TRACECP_REPORT_FILES_H

#include <stdio.h>

#include "common/error.h"
#include "tracecp/report.h"

typedef void tc_writer(const void *subject, FILE *out);

/* The file appears whole or not at all. */
bool tc_write_private_file(const char *folder, const char *name, tc_writer *write_text,
                           const void *subject, struct tc_error *error);

/* report.txt and report.json. */
bool tc_write_report_files(const char *folder, const struct tc_report *report,
                           struct tc_error *error);

/* In one write, so that the summaries of several processes do not mix. */
void tc_write_to_stderr(tc_writer *write_text, const void *subject);

/* A path from the current folder, where it lies under that. */
const char *tc_shorter_path(const char *path);

#endif
