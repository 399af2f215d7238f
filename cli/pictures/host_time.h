/* The host's time between calls, named for timelines. */
#ifndef TRACECP_CLI_PICTURES_HOST_TIME_H
#define TRACECP_CLI_PICTURES_HOST_TIME_H

#include "cli/pictures/parts.h"

/* A thread stays at one site. Times are the analysis's. */
struct tc_host_stay {
    struct tc_interval time;
    const struct tc_host_site *site;
    uint32_t thread;
};

typedef TC_ARRAY(struct tc_host_stay) tc_host_stays;

/* The part's own, at sites that have a name, in order of their start. */
tc_host_stays tc_host_stays_of(const struct tc_shown_part *part, struct tc_pool *pool);

/* "train.py:42: sleeping". */
struct tc_name tc_host_site_label(const struct tc_host_site *site);

#endif
