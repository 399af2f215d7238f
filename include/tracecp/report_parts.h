/* The pieces that the summary, the full text and the reports of whole jobs share. */
#ifndef TRACECP_REPORT_PARTS_H
#define TRACECP_REPORT_PARTS_H

#include "common/json_writer.h"
#include "common/page.h"
#include "tracecp/places.h"

const char *tc_category_label(enum tc_category category);
/* Says what the figures stand on: "simulated GPU", a device's name, or "host only". */
const char *tc_evidence_label(const struct tc_report *report);
/* "up to 12.0 ms (18%)", or "1.50 ms to 12.0 ms (2.3% to 18%)". */
struct tc_name tc_gain_text(int64_t gain_ns, int64_t low_ns, int64_t of_ns);

/* "up to 489 us (8.3%) of each step, 97.8 ms in all", or else as tc_gain_text(). */
struct tc_name tc_fix_gain_text(const struct tc_report *report, const struct tc_fix *fix);
/* The steady steps' verdict where they have one, and else the run's. */
const struct tc_verdict *tc_main_verdict(const struct tc_report *report);

/* As tc_fix_gain_text(), from the gains in the run and in all the steady steps. */
struct tc_name tc_host_gain_text(const struct tc_report *report, int64_t gain_ns,
                                 int64_t steps_gain_ns);
/* "train.py:20-31". */
struct tc_name tc_region_name(const struct tc_graph_region *region);

#define TC_MOST_RANKED 10

/* What is worth changing, of any kind, most valuable first. */
struct tc_ranking {
    struct tc_ranked {
        enum {
            TC_RANKED_FIX,
            TC_RANKED_STALL,
            TC_RANKED_HOST_SITE,
            TC_RANKED_REGION
        } kind;
        uint32_t index;   /* in the report's list of that kind */
        int64_t value_ns; /* its gain, in the steady steps if they have a verdict */
    } at[TC_MOST_RANKED];
    uint32_t count;
};

struct tc_ranking tc_rank_changes(const struct tc_report *report);

/* For a report with no fix that is worth it. */
struct tc_name tc_nothing_to_fix(const struct tc_report *report);

void tc_print_title(struct tc_page page, const struct tc_report *report);
void tc_print_verdict(struct tc_page page, const struct tc_report *report);
/* The notices that affect the answer, one of each kind. */
void tc_print_vital_notices(struct tc_page page, const struct tc_report *report);
void tc_print_stall(struct tc_page page, const char *lead, const struct tc_report *report,
                    const struct tc_stall *stall);
void tc_print_bar(struct tc_page page, const struct tc_report *report);
/* "train.py:42: scalar read-back (aten::item), 1,000 times", and the source line. */
void tc_print_site(struct tc_page page, const char *lead, const struct tc_finding *finding,
                   int64_t count);

void tc_print_source(struct tc_page page, int indent, enum tc_ink ink, const char *source);
/* "train.py:12: sleeping, in load", and the source line. */
void tc_print_host_site(struct tc_page page, const char *lead, const struct tc_host_site *site);
/* These two go on with the gain and the advice. */
void tc_print_host_fix(struct tc_page page, const char *lead, const struct tc_report *report,
                       const struct tc_host_site *site);
void tc_print_region(struct tc_page page, const char *lead, const struct tc_report *report);

/* The fields of report.json, into an object that the caller has opened. */
void tc_json_report_fields(struct tc_json *json, const struct tc_report *report);
/* The first findings, and their fixes. */
void tc_json_findings(struct tc_json *json, const struct tc_report *report, uint32_t most);
void tc_json_verdict(struct tc_json *json, const struct tc_verdict *verdict, int64_t net_ns);
void tc_json_steps(struct tc_json *json, const struct tc_steps *steps);
void tc_json_path_totals(struct tc_json *json, const struct tc_report *report);
void tc_json_place_fields(struct tc_json *json, const struct tc_place *place);
void tc_json_stalls(struct tc_json *json, const struct tc_report *report);
void tc_json_slowest_steps(struct tc_json *json, const struct tc_steps *steps);
void tc_json_what_ifs(struct tc_json *json, const char *key, const struct tc_report *report);
void tc_json_host_sites(struct tc_json *json, const struct tc_report *report);
void tc_json_launch_sites(struct tc_json *json, const struct tc_report *report);
void tc_json_graph_region(struct tc_json *json, const struct tc_report *report);
void tc_json_phases(struct tc_json *json, const struct tc_report *report);
void tc_json_ranking(struct tc_json *json, const struct tc_report *report);
/* Those fields of a host site that say what and where it is, and its advice. */
void tc_json_host_site_fields(struct tc_json *json, const struct tc_host_site *site);
/* Those fields of a finding that say what and where it is, and its advice. */
void tc_json_site_fields(struct tc_json *json, const struct tc_finding *finding);

#endif
