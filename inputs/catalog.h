/* Adding to a catalog of inputs, and sorting it into runs. */
#ifndef TRACECP_INPUTS_CATALOG_H
#define TRACECP_INPUTS_CATALOG_H

#include "tracecp/input.h"

/* Both copy their text, and are false if memory is short. */
bool tc_catalog_append(struct tc_catalog *catalog, struct tc_input input,
                       struct tc_input_facts facts);
bool tc_catalog_note(struct tc_catalog *catalog, const char *text, bool is_missed);

/* The reason to give when nothing could be read, from the notes from `first` on; or NULL. */
const char *tc_catalog_best_note(const struct tc_catalog *catalog, uint32_t first);

/* From now on so many inputs are read at once. */
void tc_inputs_share_cores(size_t readers);
/* For each of them; at least 1. */
size_t tc_cores_for_an_input(void);

/* Sets each input's age, and the count of runs. False if memory is short. */
bool tc_catalog_find_runs(struct tc_catalog *catalog);

#endif
