/* Bulk data for the page: variable-length integers and texts, gzipped, as a base64 string. */
#ifndef TRACECP_HTML_PACKING_H
#define TRACECP_HTML_PACKING_H

#include "common/json_writer.h"
#include "common/pool.h"

struct tc_packet {
    struct tc_pool *pool;
    TC_ARRAY(uint8_t) bytes;
};

void tc_pack_unsigned(struct tc_packet *packet, uint64_t value);
void tc_pack_signed(struct tc_packet *packet, int64_t value);
/* TC_NONE becomes 0, and the others one more. */
void tc_pack_index(struct tc_packet *packet, uint32_t index);
/* Its length and at most `most` bytes, with invalid ones as \xNN. NULL is empty. */
void tc_pack_text(struct tc_packet *packet, const char *text, size_t most);
void tc_pack_packet(struct tc_packet *packet, const struct tc_packet *more);

/* Empties the packet, and returns the length of the string. */
size_t tc_json_packet(struct tc_json *json, const char *key, struct tc_packet *packet);

#endif
