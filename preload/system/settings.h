/* The TRACECP_* variables, as they were when the process started. */
#ifndef TRACECP_PRELOAD_SYSTEM_SETTINGS_H
#define TRACECP_PRELOAD_SYSTEM_SETTINGS_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

struct tc_settings {
    char output[PATH_MAX]; /* absolute, so that the program may change directory */
    char cupti[PATH_MAX];
    char label[256];
    char range[256];
    bool quiet;
    bool only_seals;   /* and leaves the analysis to the command */
    bool whole_graphs; /* one record for each launch of a graph, not one for each node */
    bool chose_call_records;
    bool call_records;      /* CUPTI's own records of calls are on, though we discard them */
    bool has_capture_range; /* any of the next three, or `range` */
    bool by_profiler;
    int64_t delay_ns, duration_ns; /* 0 for none */
    int64_t keep_ns;               /* likewise */
    bool is_manual;                /* `tracecp start` and `stop` choose the capture ranges */
    bool drops_oldest;             /* and so never stops for lack of room */
    uint64_t max_size;
    uint32_t sample_hz; /* 0 for no samples */
    bool is_sample_hz_chosen;
    int64_t loaded_ns;
    char fault[256]; /* why a variable cannot be used; empty if all can */
};

const struct tc_settings *tc_settings(void);

/* By the launcher's variables as they are now; -1 if they give none. */
int64_t tc_rank(void);

#endif
