/* Gathers the blobs that some records refer to, directly or not, and writes them for a segment. */
#ifndef TRACECP_PRELOAD_RECORDER_USES_H
#define TRACECP_PRELOAD_RECORDER_USES_H

#include "preload/recorder/blobs.h"

/* A zeroed one is empty. */
struct tc_uses {
    struct tc_table keys;
    struct tc_bytes found; /* in an order in which none refers to a later one */
    bool out_of_memory;
};

void tc_forget_uses(struct tc_uses *uses);

void tc_use(struct tc_uses *uses, uint32_t type, uint32_t id);
void tc_use_contents_of(struct tc_uses *uses, const struct tc_blob *blob);
void tc_use_header(struct tc_uses *uses);

/* The names of ranges go to the second. */
void tc_use_record(struct tc_uses *uses, struct tc_uses *range_names,
                   const union tc_record *record);

/* Appends the blobs in their packed form, and the distinct frames of their stacks. */
bool tc_pack_uses(const struct tc_uses *uses, struct tc_bytes *blobs, struct tc_bytes *frames);

#endif
