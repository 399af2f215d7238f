#include "cli/html/packing.h"

#include <isa-l/igzip_lib.h>

#include "common/escape.h"

#define LONGEST_TEXT 2000

static void pack_byte(struct tc_packet *packet, uint8_t byte)
{
    TC_APPEND(packet->pool, packet->bytes, byte);
}

void tc_pack_unsigned(struct tc_packet *packet, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        pack_byte(packet, (uint8_t)(value | 0x80));
    pack_byte(packet, (uint8_t)value);
}

void tc_pack_signed(struct tc_packet *packet, int64_t value)
{
    tc_pack_unsigned(packet, value < 0 ? ~((uint64_t)value << 1) : (uint64_t)value << 1);
}

void tc_pack_index(struct tc_packet *packet, uint32_t index)
{
    tc_pack_unsigned(packet, (uint32_t)(index + 1));
}

void tc_pack_text(struct tc_packet *packet, const char *text, size_t most)
{
    char valid[LONGEST_TEXT + 16];
    size_t length = 0;

    while (text && *text && length < TC_MIN(most, LONGEST_TEXT)) {
        uint32_t code;
        size_t size = tc_utf8_decode(text, &code);

        if (size == 0)
            length += (size_t)sprintf(valid + length, "\\x%02x", (unsigned char)*text++);
        for (; size > 0; size--)
            valid[length++] = *text++;
    }
    if (text && *text)
        length += (size_t)sprintf(valid + length, "...");
    tc_pack_unsigned(packet, length);
    for (size_t i = 0; i < length; i++)
        pack_byte(packet, (uint8_t)valid[i]);
}

void tc_pack_packet(struct tc_packet *packet, const struct tc_packet *more)
{
    for (uint32_t i = 0; i < more->bytes.count; i++)
        pack_byte(packet, more->bytes.at[i]);
}

static void put_base64(FILE *out, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

    for (size_t at = 0; at < size; at += 3) {
        size_t present = TC_MIN(size - at, 3);
        uint32_t group = 0;

        for (size_t i = 0; i < present; i++)
            group |= (uint32_t)bytes[at + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            putc_unlocked(i <= present ? digits[group >> (18 - 6 * i) & 63] : '=', out);
    }
}

size_t tc_json_packet(struct tc_json *json, const char *key, struct tc_packet *packet)
{
    struct tc_pool *pool = packet->pool;
    uint32_t room = packet->bytes.count + packet->bytes.count / 8 + 1024;
    struct isal_zstream *stream = TC_NEW(pool, struct isal_zstream, 1);
    uint8_t *gzipped = TC_NEW(pool, uint8_t, room);
    uint8_t *workspace = TC_NEW(pool, uint8_t, ISAL_DEF_LVL2_DEFAULT);

    isal_deflate_init(stream);
    stream->gzip_flag = IGZIP_GZIP;
    stream->level = 2;
    stream->level_buf = workspace;
    stream->level_buf_size = ISAL_DEF_LVL2_DEFAULT;
    stream->end_of_stream = 1;
    stream->next_in = packet->bytes.count ? packet->bytes.at : workspace;
    stream->avail_in = packet->bytes.count;
    stream->next_out = gzipped;
    stream->avail_out = room;
    if (isal_deflate(stream) != COMP_OK || stream->internal_state.state != ZSTATE_END)
        tc_pool_fail(pool);

    size_t size = stream->total_out;
    tc_json_raw(json, key, "\"");
    put_base64(json->out, gzipped, size);
    fputc('"', json->out);
    packet->bytes.count = 0;
    tc_pool_release(pool, workspace);
    tc_pool_release(pool, gzipped);
    tc_pool_release(pool, stream);
    return size / 3 * 4;
}
