/* Reads, from NVTX's structured payloads, a range's name and what NCCL says of its calls. */
#ifndef TRACECP_PRELOAD_NVTX_PAYLOADS_H
#define TRACECP_PRELOAD_NVTX_PAYLOADS_H

#include "preload/nvtx/api.h"
#include "tracecp/recording.h"

/* Gives the schema's id, which is the caller's own if it chose one. */
uint64_t tc_payload_register(const char *domain,
                             const struct tc_nvtxPayloadSchemaAttr_t *attributes);

struct tc_payload {
    const char *message;                    /* NULL if there is none */
    struct tc_collective_record collective; /* of type 0 if there is none */
    int32_t device, device_count;           /* of a communicator's set-up; else -1 */
};

struct tc_payload tc_payload_read(const char *domain, const struct tc_nvtxPayloadData_t *data,
                                  size_t count);

#endif
