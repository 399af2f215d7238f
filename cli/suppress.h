/* Which findings a user has accepted. */
#ifndef TRACECP_CLI_SUPPRESS_H
#define TRACECP_CLI_SUPPRESS_H

#include "cli/entries.h"

#define TC_SUPPRESS_HELP                                                           \
    "  --step PATTERN        what begins a step: a range, a kernel or FILE:LINE\n" \
    "  --idle FILE:LINE      where a server waits for requests; or a function\n"   \
    "  --suppress FILE       accept the findings that this file lists\n"

/* For --suppress and --baseline. Returns the exit status so far. */
int tc_take_entries(struct tc_entries *entries, const char *path);

/* Refuses an output that is one of the files that the entries came from. */
int tc_protect_entries(const struct tc_entries *entries, const char *output);

/* Whether the finding has all that the entry names, leaving out one key (or TC_KEYS for none). */
bool tc_entry_fits(const struct tc_entry *entry, const struct tc_finding *finding,
                   enum tc_key except);

/* For tc_options.accept, with a struct tc_entries as its context. Marks the entries as used. */
bool tc_is_suppressed(const struct tc_finding *finding, void *entries);

/* On stderr. */
void tc_mention_unused(const struct tc_entries *entries);

#endif
