#ifndef TRACECP_RECORDING_READER_H
#define TRACECP_RECORDING_READER_H

#include "common/error.h"
#include "tracecp/trace.h"

/* The recording's name in a process's output folder. */
#define TC_RECORDING_FILE "recording.tracecp"

/* Whether a file that starts with these bytes (64 are enough) is a recording, of any version. */
bool tc_is_recording(const void *start, size_t length);

/* How far a recording's process has got. */
struct tc_recording_status {
    int64_t pid;
    bool is_sealed, has_exited, has_failed;
};

/* False if the file is not, or not yet, a recording. */
bool tc_recording_read_status(const char *path, struct tc_recording_status *status);

/* For the parent of a process that died of a signal, which the process itself cannot say. */
bool tc_recording_note_fatal_signal(const char *path, int number);

/* Reads a recording, whole, cut short or still growing, and resolves its symbols. NULL on error. */
struct tc_trace *tc_recording_read(const char *path, struct tc_error *error);

#endif
