/*
 * Completes what NCCL says of a call with the caller's rank and the call's number. Both are kept
 * from the process's start, since a recording may begin later or lose its oldest part.
 */
#ifndef TRACECP_PRELOAD_NVTX_COMMUNICATORS_H
#define TRACECP_PRELOAD_NVTX_COMMUNICATORS_H

#include "preload/nvtx/payloads.h"

/* `name` is that of the range, or NULL at its end. */
void tc_follow_communicator(struct tc_payload *payload, const char *name);

#endif
