/* NVTX ranges, recorded or, until there is a recording to put them in, remembered. */
#ifndef TRACECP_PRELOAD_NVTX_RANGES_H
#define TRACECP_PRELOAD_NVTX_RANGES_H

#include "preload/system/system.h"
#include "tracecp/recording.h"

/* A domain's name lasts for good, and its address tells domains apart. Any pointer may be NULL. */
void tc_nvtx_push(const char *domain, const char *name,
                  const struct tc_collective_record *collective);
void tc_nvtx_pop(const char *domain, const struct tc_collective_record *collective);
uint64_t tc_nvtx_start(const char *domain, const char *name);
void tc_nvtx_end(uint64_t id);
void tc_nvtx_name_thread(uint32_t thread, const char *name);

/* Start-up outside any recorded call. Before the recording, it matters only inside a range. */
void tc_note_start_up(const char *name, int64_t start_ns, int64_t end_ns);

/* What this thread did before the recording began, and is still in force. */
extern TC_THREAD_LOCAL bool tc_has_early_ranges;
void tc_record_early_ranges(void);

#endif
