/* The lines of a suppressions file or a baseline: a kind, then KEY=VALUE words. */
#ifndef TRACECP_CLI_ENTRIES_H
#define TRACECP_CLI_ENTRIES_H

#include <stdatomic.h>

#include "common/error.h"
#include "common/pool.h"
#include "tracecp/report.h"

enum tc_key {
    TC_KEY_FILE,
    TC_KEY_MODULE,
    TC_KEY_FUNCTION,
    TC_KEY_OPERATION,
    TC_KEY_DIRECTION,
    TC_KEY_LIBRARY,
    TC_KEY_RANGE,
    TC_KEY_SOURCE,
    TC_KEY_LINE, /* numbers from here on */
    TC_KEY_NEAR,
    TC_KEY_COUNT,
    TC_KEY_STEPS,
    TC_KEYS
};

struct tc_value {
    const char *text; /* NULL if the key is not given */
    bool is_pattern;
    int64_t number;
};

struct tc_entry {
    enum tc_finding_kind kind; /* TC_FINDING_KIND_COUNT is any */
    struct tc_value values[TC_KEYS];
    const char *path;
    size_t line;
    atomic_bool used;
};

struct tc_entries {
    TC_ARRAY(struct tc_entry) list;
    struct tc_pool pool;
};

/* Appends a file's entries. Free them whether or not this succeeds. */
bool tc_entries_read(struct tc_entries *entries, const char *path, struct tc_error *error);
void tc_entries_free(struct tc_entries *entries);

/* Writes " KEY=VALUE" so that it reads back as exactly that text. Nothing for NULL. */
void tc_entry_write_value(FILE *out, enum tc_key key, const char *text);

#endif
