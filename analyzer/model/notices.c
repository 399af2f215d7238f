#include "tracecp/notices.h"

#include <string.h>

enum weight {
    DETAIL,
    AFFECTS_ANSWER,
    EVIDENCE_MISSING
};

static const struct {
    const char *name;
    enum weight weight;
} notices[TC_NOTICE_COUNT] = {
#define TC_NOTICE(name, code, weight) {code, weight},
#include "tracecp/notices.def"
};

const char *tc_notice_name(enum tc_notice_code code)
{
    return notices[code].name;
}

enum tc_notice_code tc_notice_named(const char *name)
{
    for (enum tc_notice_code code = 0; name && code < TC_NOTICE_COUNT; code++)
        if (strcmp(notices[code].name, name) == 0)
            return code;
    return TC_NOTICE_COUNT;
}

bool tc_notice_affects_answer(enum tc_notice_code code)
{
    return notices[code].weight != DETAIL;
}

bool tc_notice_means_missing_evidence(enum tc_notice_code code)
{
    return notices[code].weight == EVIDENCE_MISSING;
}
