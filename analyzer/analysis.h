#ifndef TRACECP_ANALYZER_ANALYSIS_H
#define TRACECP_ANALYZER_ANALYSIS_H

#include "analyzer/graph/replay.h"

struct tc_analysis {
    struct tc_pool pool;
    const struct tc_graph *graph;
    const struct tc_site_map *sites; /* of the report's findings */
    struct tc_report *report;
};

#endif
