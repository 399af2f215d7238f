#ifndef TRACECP_REPORT_TEXT_SECTIONS_H
#define TRACECP_REPORT_TEXT_SECTIONS_H

#include "common/sort.h"
#include "tracecp/report_parts.h"

void tc_print_findings(struct tc_page page, const struct tc_report *report);

#endif
