/* The critical path's time by stack and by source line, summed over parts and processes. */
#ifndef TRACECP_CLI_PICTURES_FLAME_H
#define TRACECP_CLI_PICTURES_FLAME_H

#include "cli/pictures/parts.h"

enum tc_flame_kind {
    TC_FLAME_PROCESS,
    TC_FLAME_OWN_CODE, /* the user's or a package's */
    TC_FLAME_LIBRARY,
    TC_FLAME_OPERATOR,
    TC_FLAME_RANGE,
    TC_FLAME_LEAF /* what the time went to: a cause, a call, a kernel or a latency */
};

/* It is interned by its bytes. Texts are indexes in the flame's, or TC_NONE. */
struct tc_flame_label {
    uint32_t name, source;
    uint32_t kind;     /* enum tc_flame_kind */
    uint32_t category; /* of a leaf */
};

struct tc_path_time {
    int64_t run_ns, steady_ns;
};

/* A parent comes before its children. */
struct tc_flame_node {
    uint32_t parent, label;
    struct tc_path_time self;
};

enum tc_line_share {
    TC_LINE_HOST,
    TC_LINE_CALLS, /* with their latencies */
    TC_LINE_DEVICE,
    TC_LINE_SHARES
};

struct tc_flame_line {
    uint32_t label, inner_label; /* the second is a package's line inside it, or TC_NONE */
    struct tc_path_time shares[TC_LINE_SHARES];
};

struct tc_flame {
    struct tc_pool *pool;
    struct tc_interval steady; /* in shown times */
    struct tc_interner *texts, *labels;
    TC_ARRAY(struct tc_flame_node) nodes;
    TC_ARRAY(struct tc_flame_line) lines; /* of the user, or failing that of a library */
    struct tc_map *node_numbers, *line_numbers;
};

/* `report` says when the steps are steady. */
struct tc_flame tc_flame_start(struct tc_pool *pool, const struct tc_report *report);
/* Under the process's name if `names_process`. */
void tc_flame_add(struct tc_flame *flame, const struct tc_shown_part *part, bool names_process);
/* The job's path on a process that is not read. */
void tc_flame_add_outline(struct tc_flame *flame, const struct tc_job *job, size_t process);

struct tc_flame_label tc_flame_label(const struct tc_flame *flame, uint32_t label);
const char *tc_flame_text(const struct tc_flame *flame, uint32_t text); /* NULL for TC_NONE */

#endif
