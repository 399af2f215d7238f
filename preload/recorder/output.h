/* This process's own folder under TRACECP_OUTPUT. */
#ifndef TRACECP_PRELOAD_RECORDER_OUTPUT_H
#define TRACECP_PRELOAD_RECORDER_OUTPUT_H

#include "common/error.h"

/* Makes a new folder and an empty recording in it. Returns its descriptor, or -1. */
int tc_output_create(struct tc_error *error);

/* Takes both away again. */
void tc_output_remove(void);

const char *tc_output_folder(void);
const char *tc_output_recording(void);

#endif
