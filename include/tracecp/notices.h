/* What a report says about its own evidence. The rows are in notices.def. */
#ifndef TRACECP_NOTICES_H
#define TRACECP_NOTICES_H

#include <stdbool.h>

enum tc_notice_code {
#define TC_NOTICE(name, code, weight) TC_NOTICE_##name,
#include "tracecp/notices.def"
#undef TC_NOTICE
    TC_NOTICE_COUNT
};

const char *tc_notice_name(enum tc_notice_code code);
/* TC_NOTICE_COUNT for NULL, and for a name that this release does not know. */
enum tc_notice_code tc_notice_named(const char *name);

/* Such a notice is on the first screen. */
bool tc_notice_affects_answer(enum tc_notice_code code);
/* With such a notice, waits may be missing or misjudged, and `check` does not decide. */
bool tc_notice_means_missing_evidence(enum tc_notice_code code);

#endif
