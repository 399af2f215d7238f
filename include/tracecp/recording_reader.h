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

/*
 * Writes what a recording of the present version holds now to an empty file. If its process still
 * runs, `end_ns` is where the copy, a snapshot, is to end; else it is 0.
 */
bool tc_recording_copy(const char *path, int64_t end_ns, int file, struct tc_error *error);

/*
 * A recording that is open for reading: whole, cut short or still growing. Opening reads its index
 * and resolves its symbols. After that nothing changes it, so any number of threads may read parts.
 */
struct tc_recording;

/* NULL on error. Closing NULL is safe. */
struct tc_recording *tc_recording_open(const char *path, struct tc_error *error);
void tc_recording_close(struct tc_recording *recording);

/* What holds for all of it. Times are the recording's own. */
struct tc_recording_outline {
    /* The capture range, or else from the first call, operation or span to the last. */
    int64_t start_ns, end_ns;
    uint64_t events;       /* outermost calls, operations, ranges, spans and samples; about */
    uint32_t notice_count; /* every part's first notices are these, which are the recording's */
};

struct tc_recording_outline tc_recording_outline(const struct tc_recording *recording);

/* About how many events lie before a time, and the reverse. Neither falls as its argument rises. */
uint64_t tc_recording_events_before(const struct tc_recording *recording, int64_t time_ns);
int64_t tc_recording_time_after(const struct tc_recording *recording, uint64_t events);

/*
 * Reads what touches the time from `from_ns` to `to_ns`, with its true times, and beyond that:
 * - the operations of the calls that begin in it, and all that were queued or running then;
 * - the calls that launched those, and the event records and stream waits among them.
 * Only a part with no bounds has what has no time. The trace's indexes are its own. Its `from_ns`
 * and `to_ns` are the recording's capture range, so the caller still cuts the window. It does not
 * need the recording to stay open. NULL on error.
 */
struct tc_trace *tc_recording_read_part(const struct tc_recording *recording, int64_t from_ns,
                                        int64_t to_ns, struct tc_error *error);

/* Opens a recording, and reads all of it. NULL on error. */
struct tc_trace *tc_recording_read(const char *path, struct tc_error *error);

#endif
