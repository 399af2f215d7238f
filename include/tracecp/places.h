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

/* A host site's place, or failing that its operator or range. */
struct tc_name tc_host_where(const struct tc_host_site *site, size_t width);
/* "computing", "waiting for the GIL". */
const char *tc_activity_label(enum tc_activity activity);

static inline const char *tc_host_what(const struct tc_host_site *site)
{
    if (site->is_idle)
        return "idle";
    return site->is_launching ? "launching" : tc_activity_label(site->activity);
}
/* "model.py:42 (aten::mm)", with the package's line if the user's only calls that. */
struct tc_name tc_launch_where(const struct tc_launch_site *site, size_t width);
/* A place with only the last folder of its file. */
struct tc_name tc_brief_place(const struct tc_place *place, size_t width);

static inline bool tc_is_place(const struct tc_place *place)
{
    return place->function || place->file || place->module;
}

/* The package's line where the user's is the whole program, as `engine.serve()` is. */
static inline const struct tc_place *tc_telling_place(const struct tc_host_site *site)
{
    return site->has_anchor && site->library.line ? &site->library : &site->place;
}

#endif
