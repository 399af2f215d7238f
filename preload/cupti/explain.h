/* Tells the user why CUPTI gave less than it should, in CUPTI's own words where it has any. */
#ifndef TRACECP_PRELOAD_CUPTI_EXPLAIN_H
#define TRACECP_PRELOAD_CUPTI_EXPLAIN_H

#include "common/cupti/find.h"

#define TC_ANOTHER_CLIENT "another profiler, such as torch.profiler, took over CUPTI"

struct tc_explanation {
    char text[600];
};

/* Its name, its number and its usual cause. */
struct tc_explanation tc_describe_result(const struct tc_cupti_library *library, int result);
struct tc_explanation tc_describe_notification(const struct tc_cupti_library *library, uint32_t id,
                                               const struct tc_cupti_notification *notification);
/* For a finished kernel whose record did not come. */
struct tc_explanation tc_describe_silence(const struct tc_cupti_library *library);

/* These go into the report. */
void tc_explain_host_only(const char *reason);
void tc_pass_on_message(uint32_t id, const char *message);
void tc_explain_substitution(const struct tc_cupti_library *library);

#endif
