/* Analysis of a run of any length, in bounded memory: see docs/long-runs.md. */
#ifndef TRACECP_PARTS_H
#define TRACECP_PARTS_H

#include "tracecp/analysis.h"
#include "tracecp/recording_reader.h"

/* One process's events, which can be read a part at a time. */
struct tc_events;

/* Each takes its argument over, even if it fails. They give NULL for NULL, and on error. */
struct tc_events *tc_events_of_recording(struct tc_recording *recording, struct tc_error *error);
struct tc_events *tc_events_of_trace(struct tc_trace *trace, struct tc_error *error);
void tc_events_free(struct tc_events *events);

/* Whether the options' window is worth cutting into parts. */
bool tc_is_long(const struct tc_events *events, const struct tc_options *options);

/*
 * Each of these two can be called once, and frees the events.
 *
 * The first gives all that tc_analyze() needs with the same options, which of a recording is little
 * more than the window. The second analyzes in parts if the window is long, and else whole.
 */
struct tc_trace *tc_read_window(struct tc_events *events, const struct tc_options *options,
                                struct tc_error *error);
struct tc_report *tc_report_on(struct tc_events *events, const struct tc_options *options,
                               struct tc_error *error);

/* About the most that tc_report_on() needs beside the events. */
uint64_t tc_memory_for_parts(const struct tc_options *options);

#endif
