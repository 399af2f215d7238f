#ifndef TRACECP_REPORT_TEXT_SECTIONS_H
#define TRACECP_REPORT_TEXT_SECTIONS_H

#include "analyzer/report/parts.h"
#include "common/sort.h"

void tc_print_findings(struct tc_page page, const struct tc_report *report);

#endif
