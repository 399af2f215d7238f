/* Findings and places in the user's words. The results still need escaping. */
#ifndef TRACECP_PLACES_H
#define TRACECP_PLACES_H

#include "common/format.h"
#include "tracecp/report.h"

/* "train.py:42", "step() in train.py" or "solver+0x1a2b", in at most `width` bytes. */
struct tc_name tc_place_name(const struct tc_place *place, size_t width);
/* The finding's place, or failing that its range or its call. */
struct tc_name tc_where(const struct tc_finding *finding, size_t width);
/* "scalar read-back (aten::item)". */
struct tc_name tc_what(const struct tc_finding *finding);

static inline bool tc_is_place(const struct tc_place *place)
{
    return place->function || place->file || place->module;
}

#endif
