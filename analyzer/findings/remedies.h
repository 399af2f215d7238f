/* The general advice for a wait that the user wrote, in the words of their language. */
#ifndef TRACECP_REMEDIES_H
#define TRACECP_REMEDIES_H

#include "tracecp/report.h"

struct tc_remedy {
    const char *in_cuda, *in_pytorch;
    const char *in_python;  /* with any other library; it names no calls */
    const char *experiment; /* follows "To confirm," */
};

const struct tc_remedy *tc_remedy_for(const struct tc_finding *finding);

/* Whether it reads back a size or an index, which the user avoids by another operation. */
bool tc_depends_on_shape(const struct tc_finding *finding);

#endif
