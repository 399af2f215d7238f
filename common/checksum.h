#ifndef TRACECP_COMMON_CHECKSUM_H
#define TRACECP_COMMON_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

/* CRC-32, as zlib's crc32() gives it. That library is not ours to load into a traced program. */
uint32_t tc_checksum(const void *bytes, size_t size);

#endif
