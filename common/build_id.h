#ifndef TRACECP_COMMON_BUILD_ID_H
#define TRACECP_COMMON_BUILD_ID_H

#include <stddef.h>
#include <stdint.h>

#define TC_BUILD_ID_SIZE 32 /* part of the recording format */

/* Copies the build id out of an ELF note segment, and gives its size: 0 if there is none. */
uint32_t tc_find_build_id(const void *notes, size_t size, size_t alignment,
                          uint8_t id[TC_BUILD_ID_SIZE]);

#endif
