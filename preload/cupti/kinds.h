/* Which of CUPTI's activity records are switched on. */
#ifndef TRACECP_PRELOAD_CUPTI_KINDS_H
#define TRACECP_PRELOAD_CUPTI_KINDS_H

#include "common/cupti/find.h"

/* Devices, contexts and streams. Each is reported once, so these are on before a range too. */
void tc_enable_setup_kinds(const struct tc_cupti_library *library, bool driver_has_started);
void tc_disable_setup_kinds(const struct tc_cupti_library *library);

/* Both may be repeated. Gives CUPTI's result for kernels; the other kinds we can do without. */
int tc_enable_work_kinds(const struct tc_cupti_library *library);
/* Adds those of page faults to the kinds of work, for good. Returns CUPTI's result. */
int tc_enable_page_faults(const struct tc_cupti_library *library);
void tc_disable_work_kinds(const struct tc_cupti_library *library);

#endif
