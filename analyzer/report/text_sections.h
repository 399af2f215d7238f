#ifndef TRACECP_REPORT_TEXT_SECTIONS_H
#define TRACECP_REPORT_TEXT_SECTIONS_H

#include "common/sort.h"
#include "tracecp/report_parts.h"

void tc_print_host_sites(struct tc_page page, const struct tc_report *report);
void tc_print_launch_sites(struct tc_page page, const struct tc_report *report);
void tc_print_phases(struct tc_page page, const struct tc_report *report);
void tc_print_findings(struct tc_page page, const struct tc_report *report);

#endif
