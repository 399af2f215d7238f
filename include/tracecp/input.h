/* Finds and loads what the user names as INPUT. The kind of a file is told by its content. */
#ifndef TRACECP_INPUT_H
#define TRACECP_INPUT_H

#include "common/error.h"
#include "tracecp/trace.h"

/* One process in one file. */
struct tc_input {
    char *path;
    enum tc_source source;
    int64_t process; /* which one, where the file holds several */
};

struct tc_inputs {
    struct tc_input *at;
    size_t count;
};

/* What searching for an input and surveying it have shown. */
struct tc_input_facts {
    uint64_t bytes;   /* of its file; 0 for a pipe */
    bool is_optional; /* found in a folder or an archive, so the others can do without it */
    bool is_left_out;
    uint32_t processes_to_add; /* others that turned out to be in its file */
    int64_t rank;
    int64_t origin_ns;         /* of its clock, since the epoch; TC_NO_TIME if unknown */
    int64_t first_ns, last_ns; /* since the epoch; both 0 if unknown */
    uint64_t fingerprint;      /* the same for copies; 0 before the survey */
    uint32_t age;              /* how many runs came after its own */
};

/* A file that was passed over, and why. */
struct tc_input_note {
    char *text;
    bool is_missed; /* the answer may lack a process without it */
};

/* Inputs, with all that is known of them and of what was passed over. */
struct tc_catalog {
    struct tc_input *at;
    size_t count;
    struct tc_input_facts *facts; /* one for each */
    TC_ARRAY(struct tc_input_note) notes;
    uint32_t run_count; /* among the inputs that are kept; 0 or 1 unless there are several */
};

/*
 * Appends, in a fixed order, the processes in a file or under a folder. Finding none fails. It
 * reads what it must to do all the steps below, and says on stderr what it passes over.
 */
bool tc_inputs_find(struct tc_inputs *inputs, const char *path, struct tc_error *error);
void tc_inputs_free(struct tc_inputs *inputs);

/* From now on, of runs made one after another only the newest is kept. */
void tc_inputs_keep_latest(void);

/*
 * The same in steps, for those who load every input anyway: search, survey each, add the processes
 * that this shows and survey those, and settle.
 */
bool tc_catalog_search(struct tc_catalog *catalog, const char *path, struct tc_error *error);
/* As tc_input_load(), and fills in the input's facts. */
struct tc_trace *tc_catalog_survey(struct tc_catalog *catalog, size_t index,
                                   struct tc_error *error);
/* Likewise, as tc_input_open(). */
struct tc_events *tc_catalog_open(struct tc_catalog *catalog, size_t index, struct tc_error *error);
/* Leaves out an optional input that could not be surveyed. False if it cannot be left out. */
bool tc_catalog_pass_over(struct tc_catalog *catalog, size_t index, const struct tc_error *cause);
bool tc_catalog_add_processes(struct tc_catalog *catalog, struct tc_error *error);
/* Marks copies and unwanted runs as left out, and tells the notes. Fails if no input is left. */
bool tc_catalog_settle(struct tc_catalog *catalog, struct tc_error *error);
void tc_catalog_free(struct tc_catalog *catalog);

/* NULL on error. Several threads may each load an input at once. */
struct tc_trace *tc_input_load(const struct tc_input *input, struct tc_error *error);

/* Likewise, for tracecp/parts.h. Of a recording it reads only the index. */
struct tc_events *tc_input_open(const struct tc_input *input, struct tc_error *error);

#endif
