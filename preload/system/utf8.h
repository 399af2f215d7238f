#ifndef TRACECP_PRELOAD_SYSTEM_UTF8_H
#define TRACECP_PRELOAD_SYSTEM_UTF8_H

#include <stddef.h>
#include <stdint.h>

/* Writes one to four bytes, and gives their number. */
static inline size_t tc_utf8_encode(uint32_t character, char *out)
{
    static const unsigned char first_byte[] = {0, 0xc0, 0xe0, 0xf0};
    uint32_t code = character <= 0x10ffff ? character : 0xfffd;
    size_t more = (size_t)(code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    for (size_t i = more; i > 0; i--, code >>= 6)
        out[i] = (char)(0x80 | (code & 0x3f));
    out[0] = (char)(first_byte[more] | code);
    return more + 1;
}

#endif
