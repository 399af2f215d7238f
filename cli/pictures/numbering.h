/* Each part of a run has findings and host sites of its own. Pictures use those of the whole. */
#ifndef TRACECP_CLI_PICTURES_NUMBERING_H
#define TRACECP_CLI_PICTURES_NUMBERING_H

#include "cli/pictures/parts.h"

/* By index in the part's report: the index in the process's or the job's list, or TC_NONE. */
struct tc_numbering {
    uint32_t *findings, *host_sites;
};

struct tc_numbering tc_number_sites(const struct tc_shown_part *part, struct tc_pool *pool);

#endif
